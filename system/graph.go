package system

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/mailbox"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/lookup"
)

// graph is linked actors that start and stop together.
type graph struct {
	nodes   []*node
	heads   []*node // where input goes
	sources []*node
	gate    gate
	run     sourceRun

	// stopping ends when the sources are to stop; running, when work in flight is to be given up.
	stopping, running context.Context
	stop, abort       context.CancelCauseFunc

	spawned bool
	charged int // the bytes of a restricted spec
}

// node is one actor of a spec. Its workers are protoactor actors, each with a mailbox and scratch space of its own.
type node struct {
	*actors.Built
	name, kind string
	at         settings.Node
	graph      *graph
	next       []*node
	alone      [1]*node // the node itself, as a list of heads

	stats *stats
	// maps has the map actor for each need. Where it is nil, the map is found by
	// name each time, so that a spawned actor follows the reloads of the spec.
	maps    []*actors.Map
	workers []*worker
	idle    chan *worker

	ended     chan struct{} // of a source that was launched
	completed bool          // it ran to its end; read once ended is closed
}

type worker struct {
	box     *mailbox.Box
	job     *actors.Job
	outcome actors.Outcome
}

// receive does the job that has been sent. The job itself recovers from the panics of an actor's code.
func (w *worker) receive(c actor.Context) {
	if job, ok := c.Message().(*actors.Job); ok {
		w.outcome = job.Run()
	}
}

// errBroken is the outcome of a job whose mailbox had to restart its worker.
var errBroken = errors.New("its worker failed")

// work has an idle worker do a task. Nobody else sends to that worker, so it is done when Send returns.
func (n *node) work(task actors.Task) actors.Outcome {
	w := <-n.idle
	if latency := n.stats.latency; latency != nil {
		defer func(start time.Duration) { latency.Observe((now() - start).Seconds()) }(now())
	}
	w.job.Task, w.outcome.Err = task, errBroken
	w.box.Send(w.job)
	outcome := w.outcome
	w.outcome = actors.Outcome{}
	n.idle <- w
	return outcome
}

// start spawns the workers and private maps of g, whose nodes have their stats. Named maps are bound if they are in maps.
func (s *System) start(g *graph, maps map[string]*namedMap) {
	g.running, g.abort = context.WithCancelCause(s.running)
	g.stopping, g.stop = context.WithCancelCause(g.running)
	g.run.ended, g.run.failed = make(chan struct{}), make(chan struct{})
	for _, n := range g.nodes {
		if n.stats == nil {
			n.stats = new(stats)
		}
		n.maps = make([]*actors.Map, len(n.Needs))
		for i, need := range n.Needs {
			if need.Table != nil {
				n.maps[i] = actors.NewMap(s.host, actors.MapConfig{Name: n.name, Logger: quiet, Load: constant(need.Table)})
			} else if m := maps[need.Map]; m != nil {
				n.maps[i] = m.actor
			}
		}
		count := runtime.GOMAXPROCS(0) + 1 // one to spare for when another is preempted
		switch {
		case n.Sink != nil:
			count = 64 // they mostly wait
		case n.Process == nil:
			count = 0
		case n.Serial:
			count = 1
		}
		n.idle = make(chan *worker, count)
		for range count {
			w := &worker{job: actors.NewJob(n.Built, &n.stats.lookups)}
			w.box = s.host.Spawn(n.name, w.receive)
			n.workers = append(n.workers, w)
			n.idle <- w
		}
	}
}

func constant(t *lookup.Table) func(context.Context, *lookup.Table) (*lookup.Table, error) {
	return func(context.Context, *lookup.Table) (*lookup.Table, error) { return t, nil }
}

// close waits for the work inside g, then ends its actors. Its sources must have ended.
func (g *graph) close() error {
	g.gate.drain()
	g.abort(ErrClosed)
	var failures []error
	for _, n := range g.nodes {
		for _, w := range n.workers {
			w.box.Stop()
		}
		for i, need := range n.Needs {
			if need.Table != nil {
				n.maps[i].Stop()
			}
		}
		if n.Close != nil {
			if err := actors.Protect(n.Close); err != nil {
				failures = append(failures, fmt.Errorf("closing %s: %w", n.name, err))
			}
		}
	}
	return errors.Join(failures...)
}

// finish closes g once its sources, which have been told to stop, have ended.
func (g *graph) finish() error {
	<-g.run.ended
	return g.close()
}

// firstKey names the columns by which to find the header of a CSV that enters at nodes: the key
// of the first lookup from there on, or else fallback. A key that an actor makes on the way is no column.
func firstKey(nodes []*node, fallback []string) []string {
	key, passed := fallback, map[*node]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; len(n.Key()) > 0 {
			key = n.Key()
			break
		} else if !passed[n] {
			passed[n], queue = true, append(queue, n.next...)
		}
	}
	for n := range passed {
		if slices.ContainsFunc(key, n.Makes) {
			return nil
		}
	}
	return key
}
