package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
)

// sourceRun is the running of one graph's sources.
type sourceRun struct {
	ended  chan struct{} // closed once they all have
	failed chan struct{} // closed once one has, and err says why
	err    error
	once   sync.Once
}

func (r *sourceRun) failure() error {
	select {
	case <-r.failed:
		return r.err
	default:
		return nil
	}
}

// launch runs the finite sources of g in order, and the endless ones beside them, until they end or g
// stops. Each takes over from the source of its name among earlier, so a stuck one holds up no other.
func (s *System) launch(g *graph, earlier map[string]*node) {
	run := func(n *node) {
		defer close(n.ended)
		if n.takeOver(earlier[n.name]); n.completed || g.stopping.Err() != nil || !n.Endless && g.run.failure() != nil {
			return
		}
		if err := s.secrets.Error(s.keepRunning(n)); err != nil {
			s.logger.Error("a source has failed", "actor", n.name, "error", err)
			g.run.once.Do(func() {
				g.run.err = err
				close(g.run.failed)
			})
		}
	}
	var running sync.WaitGroup
	for _, n := range g.sources {
		if n.ended = make(chan struct{}); n.Endless {
			running.Go(func() { run(n) })
		}
	}
	go func() {
		for _, n := range g.sources {
			if !n.Endless {
				run(n)
			}
		}
		running.Wait()
		close(g.run.ended)
	}()
}

// takeOver waits until an earlier source has ended or has been given up on. If that was the same and ran to its end, n need not run.
func (n *node) takeOver(earlier *node) {
	if earlier == nil || earlier.ended == nil {
		return
	}
	select {
	case <-earlier.ended:
	case <-earlier.graph.running.Done():
	}
	select {
	case <-earlier.ended:
		n.completed = earlier.completed && bytes.Equal(rawjson.AppendCompact(nil, n.at.Raw), rawjson.AppendCompact(nil, earlier.at.Raw))
	default:
	}
}

// keepRunning runs a source once or, if it is endless and the system patient, again after each failure.
func (s *System) keepRunning(n *node) error {
	g := n.graph
	for failures := 1; ; failures++ {
		c := course{sys: s, ctx: g.running, to: s.output}
		if n.Endless || s.patient {
			c.patience = g.stopping
		}
		stream := newStream(c, into(n), firstKey(n.next, nil))
		stream.source = n
		switch err := stream.pour(g.stopping, n.Source); {
		case errors.Is(err, errGaveUp):
			s.logger.Warn("stopped with messages that were not acknowledged", "actor", n.name, "error", err)
			return nil
		case err == nil || g.stopping.Err() != nil && stream.healthy.Err() == nil:
			n.completed = g.stopping.Err() == nil
			return nil
		case n.Endless && s.patient:
			if stream.Connected(err); actors.Sleep(g.stopping, actors.Backoff(failures)) != nil {
				return nil
			}
		case stream.healthy.Err() != nil: // a failure from further on names its cause already
			return err
		default:
			return fmt.Errorf("%s: %w", n.name, err)
		}
	}
}

// Start runs the sources of the spec in the background. After a reload, those of the new spec
// take over, except one that is unchanged and has run to its end.
func (s *System) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started && !s.closed {
		s.started = true
		s.launch(s.state.Load().graph, nil)
	}
}

// Stop stops the sources of the spec for good. Their messages in flight finish, and the actors take others as before.
func (s *System) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.state.Load().graph.stop(ErrClosed)
}

// Wait waits, after Start, until the sources have ended and their messages have gone through, or until one fails.
func (s *System) Wait(ctx context.Context) error {
	for {
		g := s.state.Load().graph
		select {
		case <-g.run.ended:
		case <-g.run.failed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if g == s.state.Load().graph {
			return g.run.failure()
		}
	}
}
