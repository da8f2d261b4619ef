package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/lookup"
)

// withMap calls f on the map with that name, and again if a reload stops that map meanwhile.
func (s *System) withMap(name string, f func(*namedMap) error) error {
	for {
		gen := s.state.Load().generation
		m := gen.maps[name]
		if m == nil {
			return fmt.Errorf("map %q: %w", name, ErrNotFound)
		}
		if err := f(m); !errors.Is(err, actors.ErrStopped) || gen == s.state.Load().generation {
			return err
		}
	}
}

// Table returns the current version of a map. It counts as an access, so it may wait for a load.
func (s *System) Table(ctx context.Context, name string) (table *lookup.Table, err error) {
	err = s.withMap(name, func(m *namedMap) (err error) {
		table, err = m.actor.Table(ctx)
		return err
	})
	return table, err
}

// Refresh loads a map now, and returns the result. If that fails, the map keeps the values that it had.
func (s *System) Refresh(ctx context.Context, name string) error {
	return s.withMap(name, func(m *namedMap) error { return m.actor.Refresh(ctx) })
}

// Load waits for a map, and checks that it has the columns that actors take from it.
func (s *System) Load(ctx context.Context, name string) (*lookup.Table, error) {
	table, err := s.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, n := range s.state.Load().graph.nodes {
		for i := range n.Needs {
			if need := &n.Needs[i]; need.Map == name {
				err = cmp.Or(err, n.check(need, table))
			}
		}
	}
	return table, s.secrets.Error(err)
}

func preload(ctx context.Context, maps []*namedMap) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range maps {
		if m.Preload {
			group.Go(func() error {
				_, err := m.actor.Table(ctx)
				return err
			})
		}
	}
	return group.Wait()
}

// Ready says why the system should get no traffic, if so: a map with preload has no values to serve, or a source has failed.
func (s *System) Ready() error {
	gen := s.state.Load().generation
	if err := gen.graph.run.failure(); err != nil {
		return err
	}
	for _, m := range gen.order {
		if state := m.actor.Status().State; m.Preload && state != actors.Ready && state != actors.Stale {
			return fmt.Errorf("map %q is %s", m.Name, state)
		}
	}
	return nil
}
