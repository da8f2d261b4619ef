package system

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// runSources runs the finite sources of g in order, and the endless ones beside them, until they end or g stops. A failure stops them all.
func (s *System) runSources(g *graph) error {
	group, ctx := errgroup.WithContext(g.stopping)
	run := func(n *node) error {
		c := course{sys: s, ctx: g.running, to: s.output}
		if n.Endless {
			c.patience = ctx
		}
		stream := newStream(c, into(n), firstKey(n.next))
		stream.source = n
		switch err := stream.pour(ctx, n.Source); {
		case errors.Is(err, errGaveUp):
			s.logger.Warn("stopped with messages that were not acknowledged", "actor", n.name, "error", err)
		case err != nil && (ctx.Err() == nil || stream.healthy.Err() != nil):
			return s.secrets.Error(blame(n, stream, err))
		}
		return nil
	}
	group.Go(func() error {
		for _, n := range g.sources {
			if !n.Endless && ctx.Err() == nil {
				if err := run(n); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for _, n := range g.sources {
		if n.Endless {
			group.Go(func() error { return run(n) })
		}
	}
	return group.Wait()
}

// blame names the source in an error of its own. One from further on names its cause already.
func blame(source *node, s *stream, err error) error {
	if s.healthy.Err() != nil {
		return err
	}
	return fmt.Errorf("%s: %w", source.name, err)
}

// Start runs the sources of the spec in the background. After a reload, those of the new spec take over.
func (s *System) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.started && !s.closed {
		s.started = true
		s.launch(s.state.Load().generation, nil)
	}
}

// launch runs the sources of gen, once those of the generation before it have ended.
func (s *System) launch(gen, before *generation) {
	go func() {
		if before != nil {
			<-before.sourcesDone
		}
		if gen.graph.stopping.Err() == nil {
			gen.sourcesErr = s.runSources(gen.graph)
		}
		if gen.sourcesErr != nil {
			s.logger.Error("the sources have stopped", "error", gen.sourcesErr)
		}
		close(gen.sourcesDone)
	}()
}

// Wait waits, after Start, until the sources have ended and their messages have gone through. It returns the first failure.
func (s *System) Wait(ctx context.Context) error {
	for {
		gen := s.state.Load().generation
		select {
		case <-gen.sourcesDone:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if gen == s.state.Load().generation {
			return gen.sourcesErr
		}
	}
}
