// Package system runs specs: it checks them, spawns their maps and actors, and carries messages through.
//
// Make one with New, get an Actor from Spawn or by name, and Ask it; the examples show how.
// A System and its Actors are safe for use by many goroutines.
package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/mailbox"
	"github.com/atoll/atoll/internal/secret"
)

// System is a running spec, and the actors spawned beside it.
type System struct {
	file             string
	logger           *slog.Logger
	types            map[string]actors.Type
	output           Output
	maxMessage       int
	noSinks, patient bool

	host     *mailbox.Host
	secrets  secret.Set
	metrics  *metrics
	inFlight load
	running  context.Context // ends when Close gives up waiting
	abort    context.CancelCauseFunc

	state            atomic.Pointer[state]
	reloading        sync.Mutex
	mu               sync.Mutex // held to change state, and for what follows
	started, stopped bool
	closed           bool
	tellers          map[string]*teller
	leaving          sync.WaitGroup // graphs that are draining
	failures         []error        // what Close is to report
	finished         chan struct{}
}

// state is the maps and actors that run now. It never changes: a change replaces it.
type state struct {
	*generation
	spawned []*graph
	nodes   map[string]*node
}

// generation is one version of the system's own spec.
type generation struct {
	name  string
	graph *graph
	maps  map[string]*namedMap
	order []*namedMap

	before  <-chan struct{} // closed once the generation before has retired
	retired chan struct{}
}

var quiet = slog.New(slog.DiscardHandler)

// New checks spec, which may be empty, and spawns its maps and actors. Maps with preload start
// loading; sources wait for Start. A bad spec gives a *SpecError. ctx is only for this call.
func New(ctx context.Context, spec []byte, opts ...Option) (*System, error) {
	s, registry, err := configure(opts)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	gen, err := s.newCompiler(s.file, spec, nil).generation()
	if err != nil {
		return nil, err
	}
	s.state.Store(&state{generation: &generation{graph: &graph{}}})
	if s.metrics, err = newMetrics(s, registry); err != nil {
		return nil, err
	}
	s.host = mailbox.NewHost()
	s.running, s.abort = context.WithCancelCause(context.WithoutCancel(ctx))
	for _, m := range gen.order {
		m.start(s)
	}
	s.publish(gen, nil)
	return s, nil
}

// Check reports what New would find wrong with spec, and starts nothing.
func Check(spec []byte, opts ...Option) error {
	s, _, err := configure(opts)
	if err == nil {
		_, err = s.newCompiler(s.file, spec, nil).generation()
	}
	return err
}

func configure(opts []Option) (*System, prometheus.Registerer, error) {
	o := options{logger: slog.Default(), types: actors.Builtin(), maxMessage: batch.MaxMessage}
	for _, set := range opts {
		set(&o)
	}
	if o.maxMessage < 1 || o.maxMessage > 1<<30 {
		return nil, nil, fmt.Errorf("the limit on a message must be between 1 byte and 1 GiB, not %d bytes", o.maxMessage)
	}
	s := &System{file: o.file, maxMessage: o.maxMessage, noSinks: o.noSinks, patient: o.patient, output: o.output.oneAtATime(),
		types: map[string]actors.Type{}, tellers: map[string]*teller{}, finished: make(chan struct{})}
	s.logger = s.secrets.Logger(o.logger)
	for _, t := range o.types {
		if _, twice := s.types[t.Name]; twice {
			return nil, nil, fmt.Errorf("there are two actor types called %q", t.Name)
		}
		s.types[t.Name] = t
	}
	return s, o.registry, nil
}

// oneAtATime makes an Output safe for several origins to share.
func (o Output) oneAtATime() Output {
	var mu sync.Mutex
	return Output{locked(&mu, o.Write), locked(&mu, o.Reject)}
}

func locked[T any](mu *sync.Mutex, f func(T) error) func(T) error {
	if f == nil {
		return nil
	}
	return func(v T) error {
		mu.Lock()
		defer mu.Unlock()
		return f(v)
	}
}

// publish starts what is new among gen and spawned, and makes them the running state. The caller holds s.mu.
func (s *System) publish(gen *generation, spawned []*graph) {
	old := s.state.Load()
	next := &state{generation: gen, spawned: spawned, nodes: map[string]*node{}}
	for _, g := range next.graphs() {
		for _, n := range g.nodes {
			if next.nodes[n.name] = n; old.nodes[n.name] != nil {
				n.adopt(old.nodes[n.name].stats) // counters go on across a reload
			} else {
				n.adopt(s.metrics.newStats(n))
			}
		}
		if g.running == nil && g.spawned {
			s.start(g, nil)
		} else if g.running == nil {
			s.start(g, gen.maps)
		}
	}
	s.state.Store(next)
	for name := range old.nodes {
		if next.nodes[name] == nil {
			s.metrics.forget(name)
			delete(s.tellers, name)
		}
	}
}

// adopt gives stats to a node that has not started.
func (n *node) adopt(stats *stats) {
	if n.stats == nil {
		n.stats = stats
	}
}

func (st *state) graphs() []*graph { return append([]*graph{st.graph}, st.spawned...) }

// Close stops the sources, takes no new messages, lets those in flight finish,
// and ends every actor. If ctx ends first, it gives up on them and says so.
func (s *System) Close(ctx context.Context) error {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		go s.shutDown()
	}
	s.mu.Unlock()
	select {
	case <-s.finished:
		return s.secrets.Error(errors.Join(s.failures...))
	case <-ctx.Done():
		s.abort(ErrClosed)
		return fmt.Errorf("gave up on the messages in flight: %w", context.Cause(ctx))
	}
}

func (s *System) shutDown() {
	st := s.state.Load()
	for _, g := range st.graphs() {
		g.stop(ErrClosed)
	}
	for _, g := range st.spawned {
		s.noteFailure(g.finish())
	}
	s.leaving.Wait() // removed graphs may still be reading the maps
	if !s.started {
		close(st.graph.run.ended)
	}
	s.retire(st.generation, nil)
	s.abort(ErrClosed)
	s.metrics.unregister()
	close(s.finished)
}

// noteFailure logs a failure that no caller hears of, and keeps the first few for Close.
func (s *System) noteFailure(err error) {
	if err != nil {
		s.logger.Error("work failed in the background", "error", err)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failures = append(s.failures[:min(len(s.failures), 9)], err)
	}
}
