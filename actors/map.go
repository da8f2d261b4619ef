package actors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/atoll/atoll/internal/mailbox"
	"github.com/atoll/atoll/internal/watch"
	"github.com/atoll/atoll/lookup"
)

// MapConfig says how a map is filled and how long its values last.
type MapConfig struct {
	Name string
	// Load builds a new table, or returns ErrUnchanged. It is given the present one, or nil.
	// One load runs at a time, outside the map's mailbox.
	Load func(ctx context.Context, present *lookup.Table) (*lookup.Table, error)
	// Changed, if set, is polled, and starts a load when it reports true.
	Changed func() bool
	// Expiration is how long values stay valid after a load ends; zero is for ever.
	Expiration time.Duration
	// Background serves expired values while the load runs.
	Background bool
	// Preload loads at the start, and keeps trying until that succeeds.
	Preload bool
	// Timeout, if above zero, limits one load.
	Timeout time.Duration
	// MaxStale, if above zero, is the age at which values are refused after a failed refresh.
	MaxStale time.Duration
	Logger   *slog.Logger
}

// MapState is where a map is in its life.
type MapState string

// The states of a map. A map that has values is Ready or Stale, also while it refreshes.
const (
	Unloaded MapState = "unloaded"
	Loading  MapState = "loading"
	Ready    MapState = "ready"
	Stale    MapState = "stale"  // the last refresh failed, and older values are served
	Failed   MapState = "failed" // there are no values that may be served
)

// MapStatus is a reading of a map's state.
type MapStatus struct {
	State      MapState  `json:"state"`
	Refreshing bool      `json:"refreshing"`
	Rows       int       `json:"rows"`
	Bytes      int64     `json:"bytes"`
	LoadedAt   time.Time `json:"loadedAt,omitzero"`
	LastError  string    `json:"lastError,omitzero"`
	// Loads and FailedLoads count the loads that ended well and badly.
	Loads       uint64 `json:"loads"`
	FailedLoads uint64 `json:"failedLoads"`
	// LoadSeconds is how long the last load took.
	LoadSeconds float64 `json:"loadSeconds"`
}

// UnavailableError says that a map or a sink cannot serve now. It is never a miss, and trying later may work.
type UnavailableError struct {
	// What is the map or the actor, as in `map "Assets"`.
	What string
	Err  error
}

func (e *UnavailableError) Error() string { return fmt.Sprintf("%s: %v", e.What, e.Err) }
func (e *UnavailableError) Unwrap() error { return e.Err }

// ErrStopped is the cause for which a stopped map is unavailable.
var ErrStopped = errors.New("it has been stopped")

// Map is the handle of a map actor, which alone loads, expires and swaps its table.
type Map struct {
	box *mailbox.Box
	// senders is held to send and taken to stop, so that no question is lost in a dead mailbox.
	senders sync.RWMutex
	stopped bool
	cancel  context.CancelFunc
	name    string

	questions sync.Pool
}

// The messages of a map actor.
type (
	question struct {
		refresh bool
		answer  chan answer // has room for the answer, so the actor never waits
	}
	// answer is a result, or the load to wait for. So the actor keeps nothing for those who wait, or who give up.
	answer struct {
		result
		pending *pendingLoad
	}
	result struct {
		table *lookup.Table
		err   error
	}
	loaded struct {
		result
		took time.Duration
	}
	statusQuestion chan MapStatus
	retry          struct{}
	changed        struct{}
	stop           struct{}
)

// pendingLoad is a load that runs or is about to. Its results are set before done is closed.
type pendingLoad struct {
	done   chan struct{}
	own    error
	served result // after a failure, the older table if there is one
}

// NewMap spawns a map actor.
func NewMap(host *mailbox.Host, c MapConfig) *Map {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Map{cancel: cancel, name: c.Name}
	owner := &mapOwner{MapConfig: c, handle: m, ctx: ctx}
	m.box = host.Spawn("map-"+c.Name, func(c actor.Context) { owner.receive(c.Message()) })
	if c.Preload {
		m.send(retry{})
	}
	if c.Changed != nil {
		go m.watch(ctx, c.Changed)
	}
	return m
}

func (m *Map) watch(ctx context.Context, hasChanged func() bool) {
	for Sleep(ctx, watch.Interval) == nil {
		if hasChanged() {
			m.send(changed{})
		}
	}
}

func (m *Map) send(message any) bool {
	m.senders.RLock()
	defer m.senders.RUnlock()
	if !m.stopped {
		m.box.Send(message)
	}
	return !m.stopped
}

func (m *Map) ask(ctx context.Context, refresh bool) (*lookup.Table, error) {
	q, reused := m.questions.Get().(*question)
	if !reused {
		q = &question{answer: make(chan answer, 1)}
	}
	if q.refresh = refresh; !m.send(q) {
		return nil, m.unavailable(ErrStopped)
	}
	a := <-q.answer
	if m.questions.Put(q); a.pending == nil {
		return a.table, m.unavailable(a.err)
	}
	select {
	case <-a.pending.done:
	case <-ctx.Done():
		return nil, m.unavailable(fmt.Errorf("gave up waiting for it to load: %w", context.Cause(ctx)))
	}
	if refresh {
		return nil, m.unavailable(a.pending.own)
	}
	return a.pending.served.table, m.unavailable(a.pending.served.err)
}

func (m *Map) unavailable(err error) error {
	if err == nil {
		return nil
	}
	return &UnavailableError{fmt.Sprintf("map %q", m.name), err}
}

// Table asks for the current table, and waits if it must be loaded first. An error is an *UnavailableError.
func (m *Map) Table(ctx context.Context) (*lookup.Table, error) { return m.ask(ctx, false) }

// Refresh runs a load that starts after this call, and returns its result.
func (m *Map) Refresh(ctx context.Context) error {
	_, err := m.ask(ctx, true)
	return err
}

// Status reads the map's state, and loads nothing.
func (m *Map) Status() MapStatus {
	q := make(statusQuestion, 1)
	if !m.send(q) {
		return MapStatus{State: Unloaded}
	}
	return <-q
}

// Stop cancels a running load, fails those who wait for it, and ends the actor. It may be called again.
func (m *Map) Stop() {
	m.senders.Lock()
	defer m.senders.Unlock()
	if !m.stopped {
		m.stopped = true
		m.cancel()
		m.box.Send(stop{})
		m.box.Stop()
	}
}
