package actors_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/mailbox"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// clockedMap is a map on a fake clock, whose loads take a second. Load n gives a table of n rows.
type clockedMap struct {
	*actors.Map
	t       *testing.T
	loads   atomic.Int32
	failure atomic.Pointer[error]
}

func onFakeClock(t *testing.T, c actors.MapConfig, test func(m *clockedMap)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := &clockedMap{t: t}
		c.Name, c.Logger = "M", slog.New(slog.DiscardHandler)
		if c.Load == nil {
			c.Load = m.load
		}
		m.Map = actors.NewMap(mailbox.NewHost(), c)
		defer m.Stop()
		test(m)
	})
}

func (m *clockedMap) load(ctx context.Context, _ *lookup.Table) (*lookup.Table, error) {
	rows := int(m.loads.Add(1))
	if err := actors.Sleep(ctx, time.Second); err != nil {
		return nil, err
	}
	if err := m.failure.Load(); err != nil {
		return nil, *err
	}
	b := lookup.NewBuilder(lookup.Options{})
	part := b.Part("", 0)
	for i := range rows {
		_ = part.Put(fmt.Append(nil, i), &rawjson.Value{Data: []byte("1")}, i)
	}
	return b.BuildFrom(part)
}

// pass moves the fake clock on.
func (m *clockedMap) pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// gets asks for the table, and checks which load it is from and how long that took.
func (m *clockedMap) gets(load int, after time.Duration) {
	m.t.Helper()
	start := time.Now()
	if table, err := m.Table(m.t.Context()); err != nil || table.Len() != load || time.Since(start) != after {
		m.t.Errorf("got %v (%v) after %v; want load %d after %v", m.Status(), err, time.Since(start), load, after)
	}
}

func (m *clockedMap) fails(cause string) {
	m.t.Helper()
	_, err := m.Table(m.t.Context())
	if _, ok := errors.AsType[*actors.UnavailableError](err); !ok || !strings.Contains(err.Error(), cause) {
		m.t.Errorf("got %v, want unavailable for %q", err, cause)
	}
}

func (m *clockedMap) is(state actors.MapState, loads int32) {
	m.t.Helper()
	if got := m.Status().State; got != state || m.loads.Load() != loads {
		m.t.Errorf("it is %s after %d loads, want %s after %d", got, m.loads.Load(), state, loads)
	}
}

var errDown = errors.New("source is down")

func TestOneLoadServesAllWhoWaitHoweverShortTheExpiration(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Expiration: time.Millisecond}, func(m *clockedMap) {
		m.is(actors.Unloaded, 0)
		for load := 1; load <= 2; load++ {
			var waiters sync.WaitGroup
			for range 100 {
				waiters.Go(func() { m.gets(load, time.Second) })
			}
			waiters.Wait()
			m.pass(time.Millisecond)
			m.is(actors.Ready, int32(load))
		}
	})
}

func TestAgeCountsFromTheEndOfALoad(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Expiration: time.Minute}, func(m *clockedMap) {
		m.gets(1, time.Second)
		m.pass(time.Minute - 1)
		m.gets(1, 0)
		m.pass(time.Hour)
		m.is(actors.Ready, 1)
		m.gets(2, time.Second)
	})
}

func TestWithoutExpirationItLoadsOnce(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Preload: true}, func(m *clockedMap) {
		m.pass(0)
		m.is(actors.Loading, 1)
		m.pass(1000 * time.Hour)
		m.gets(1, 0)
	})
}

func TestBackgroundRefreshHoldsNobodyUp(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Expiration: time.Minute, Background: true}, func(m *clockedMap) {
		m.gets(1, time.Second)
		m.pass(time.Minute)
		m.gets(1, 0)
		m.gets(1, 0)
		m.pass(time.Second)
		m.gets(2, 0)
	})
}

func TestFailedFirstLoadIsTriedAgainByALaterAccess(t *testing.T) {
	onFakeClock(t, actors.MapConfig{}, func(m *clockedMap) {
		m.failure.Store(&errDown)
		m.fails("source is down")
		m.fails("source is down")
		m.pass(time.Hour)
		m.is(actors.Failed, 1)
		m.failure.Store(nil)
		m.gets(2, time.Second)
	})
}

func TestFailedRefreshKeepsTheValuesAndBacksOff(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Expiration: time.Minute, MaxStale: time.Hour}, func(m *clockedMap) {
		m.gets(1, time.Second)
		m.pass(time.Minute)
		m.failure.Store(&errDown)
		m.gets(1, time.Second)
		m.is(actors.Stale, 2)
		for range 600 {
			m.pass(time.Second)
			m.gets(1, 0)
		}
		if loads := m.loads.Load(); loads < 20 || loads > 35 {
			m.t.Errorf("%d loads in ten minutes; the pause should level off near half a minute", loads)
		}
		m.pass(time.Hour)
		m.fails("maxStale")
		m.failure.Store(nil)
		m.pass(time.Minute)
		m.gets(int(m.loads.Load()), 0)
		m.is(actors.Ready, m.loads.Load())
	})
}

func TestRefreshStartsAfterItIsAskedFor(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Preload: true}, func(m *clockedMap) {
		m.pass(time.Second / 2)
		if err := m.Refresh(m.t.Context()); err != nil {
			m.t.Error(err)
		}
		m.gets(2, 0)
		m.failure.Store(&errDown)
		if err := m.Refresh(m.t.Context()); !errors.Is(err, errDown) {
			m.t.Errorf("got %v", err)
		}
		m.gets(2, 0)
	})
}

func TestStuckOrPanickingLoadFails(t *testing.T) {
	onFakeClock(t, actors.MapConfig{Timeout: time.Second / 2}, func(m *clockedMap) { m.fails("timeout of 500ms") })
	panics := func(context.Context, *lookup.Table) (*lookup.Table, error) { panic("boom") }
	onFakeClock(t, actors.MapConfig{Load: panics}, func(m *clockedMap) { m.fails("boom") })
}

func TestStopReleasesThoseWhoWait(t *testing.T) {
	onFakeClock(t, actors.MapConfig{}, func(m *clockedMap) {
		time.AfterFunc(time.Millisecond, m.Stop)
		m.fails("stopped")
		m.fails("stopped")
	})
}
