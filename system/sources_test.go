package system_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

func counting(count *atomic.Int64) system.Option {
	return system.WithOutput(system.Output{Write: func(b *batch.Batch) error {
		count.Add(int64(b.Len()))
		return nil
	}})
}

func TestReloadThatMendsAMapFreesToldMessages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got collected
		sys := start(t, over(of("json", `"template":5`), `"preload":false`), system.WithOutput(got.output()))
		for _, message := range []string{"1", "2"} {
			must(t, actor(t, sys, "L").Tell(t.Context(), []byte(message)))
			<-time.After(time.Minute)
		}
		must(t, sys.Reload(t.Context(), []byte(over(of("json", `"template":{"k":1}`), `"preload":false`))))
		must(t, actor(t, sys, "L").Tell(t.Context(), []byte("3")))
		synctest.Wait()
		if must(t, sys.Close(t.Context())); strings.Join(got.lines, "") != "1\n2\n3\n" {
			t.Errorf("got %q", got.lines)
		}
	})
}

func TestAcceptedMessagesOutliveTheirActor(t *testing.T) {
	var accepted, out atomic.Int64
	echo := []byte(`{"name":"E","type":"json","params":{"template":1}}`)
	sys := start(t, "", counting(&out))
	for round := range 100 {
		var teller sync.WaitGroup
		tell := func() {
			a := actor(t, sys, "E")
			teller.Go(func() {
				for range 500 {
					if a.Tell(t.Context(), []byte("1")) == nil {
						accepted.Add(1)
					}
				}
			})
			must(t, a.Tell(t.Context(), []byte("1")))
			accepted.Add(1)
		}
		if round%2 == 0 {
			_, err := sys.Spawn(echo)
			must(t, err)
			tell()
			must(t, sys.Remove(t.Context(), "E"))
		} else {
			must(t, sys.Reload(t.Context(), echo))
			tell()
			must(t, sys.Reload(t.Context(), nil))
		}
		teller.Wait()
	}
	if must(t, sys.Close(t.Context())); out.Load() != accepted.Load() {
		t.Errorf("%d of %d came out", out.Load(), accepted.Load())
	}
}

func TestSourcesHandOverOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out atomic.Int64
		slow := actors.Rows("rows", func(ctx context.Context, _ func([]byte) error) error { return actors.Sleep(ctx, time.Hour) })
		spec := strings.Replace(overRows(`"timeout":0`), `"actors":[`, `"links":[{"from":"stuck","to":"L"}],"actors":[
			{"name":"stuck","type":"generator","params":{"format":1,"timer":{"rate":1}}},
			{"name":"free","type":"generator","params":{"format":1,"timer":{"rate":1}}},
			{"name":"once","type":"generator","params":{"format":1,"timer":{"times":100}}},`, 1)
		sys := start(t, spec, system.WithTypes(slow), counting(&out))
		sys.Start()
		<-time.After(time.Second / 2)
		must(t, sys.Reload(t.Context(), []byte(spec)))
		<-time.After(9*time.Second + time.Second/2)
		if out.Load() != 100+1+10 {
			t.Errorf("%d came out, want the finite source's once and one a second", out.Load())
		}
	})
}

func TestPatientSystemStartsAFailedSourceAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		flaky := system.WithTypes(customType("flaky", actors.Actor{Endless: true, Source: func(ctx context.Context, _ actors.Inlet) error {
			if runs.Add(1) < 4 {
				return errors.New("not yet")
			}
			<-ctx.Done()
			return nil
		}}))
		impatient := start(t, `{"type":"flaky"}`, flaky)
		impatient.Start()
		failsWith(t, impatient.Wait(t.Context()), "flaky: not yet")

		sys := start(t, `{"type":"flaky"}`, flaky, system.WithPatience())
		sys.Start()
		<-time.After(time.Minute)
		sys.Stop()
		if must(t, sys.Wait(t.Context())); runs.Load() != 4 {
			t.Errorf("it ran %d times", runs.Load())
		}
	})
}
