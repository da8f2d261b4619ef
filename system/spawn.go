package system

import (
	"context"
	"fmt"
	"slices"
)

// The limits on what restricted specs hold together.
const (
	MaxRestrictedActors = 256
	MaxRestrictedBytes  = 16 << 20
)

const maxRestrictedLinks = 4 * MaxRestrictedActors // in one spec

// Spawn starts one actor, a list of them or {"actors", "links"}, and returns the first that is listed.
// They may read any map of the system. Sources among them start at once. A bad spec gives a *SpecError.
func (s *System) Spawn(spec []byte) (*Actor, error) { return s.spawn(spec, false) }

// SpawnRestricted is Spawn for a spec from someone who may not reach beyond the system: one with a source,
// a sink or {{Env.…}} gives ErrForbidden. Past MaxRestrictedActors or MaxRestrictedBytes it gives ErrTooMany.
func (s *System) SpawnRestricted(spec []byte) (*Actor, error) { return s.spawn(spec, true) }

func (s *System) spawn(spec []byte, restricted bool) (*Actor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	st := s.state.Load()
	c := s.newCompiler("", spec, st.nodes)
	c.maps, c.restricted = st.maps, restricted
	d := c.document()
	if restricted {
		if err := st.checkRoom(len(d.Actors), len(spec)); err != nil {
			return nil, err
		}
		if len(d.Links) > maxRestrictedLinks {
			return nil, fmt.Errorf("%w: a spec has at most %d links", ErrTooMany, maxRestrictedLinks)
		}
	}
	g, err := c.spawned(d)
	if err != nil {
		return nil, err
	}
	if g.spawned = true; restricted {
		g.charged = len(spec)
	}
	s.publish(st.generation, append(slices.Clone(st.spawned), g))
	s.launch(g, nil)
	return &Actor{sys: s, name: g.nodes[0].name, graph: g.names()}, nil
}

func (st *state) checkRoom(count, bytes int) error {
	for _, g := range st.spawned {
		if g.charged > 0 {
			count, bytes = count+len(g.nodes), bytes+g.charged
		}
	}
	if count > MaxRestrictedActors || bytes > MaxRestrictedBytes {
		return fmt.Errorf("%w: the limit is %d actors and %d MiB of specs, so remove some first", ErrTooMany, MaxRestrictedActors, MaxRestrictedBytes>>20)
	}
	return nil
}

func (g *graph) names() []string {
	names := make([]string, len(g.nodes))
	for i, n := range g.nodes {
		names[i] = n.name
	}
	return names
}

// Remove ends a spawned actor and those spawned with it, once their messages are through.
// If ctx ends first, the actors are gone all the same, and finish in the background.
func (s *System) Remove(ctx context.Context, name string) error {
	n, err := s.state.Load().node(name)
	if err != nil {
		return err
	}
	g := n.graph
	if !g.spawned {
		return fmt.Errorf("%w: %q belongs to the system's own spec; change that and reload", ErrForbidden, name)
	}
	closed := make(chan error, 1)
	if err := s.withdraw(g, func() { closed <- g.finish() }); err != nil {
		return err
	}
	select {
	case err := <-closed:
		return s.secrets.Error(err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// withdraw takes a spawned graph out of the running state, and drains it in the background.
func (s *System) withdraw(g *graph, drain func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.state.Load()
	if s.closed {
		return ErrClosed
	} else if !slices.Contains(st.spawned, g) {
		return fmt.Errorf("actor %q: %w", g.nodes[0].name, ErrNotFound)
	}
	s.publish(st.generation, slices.DeleteFunc(slices.Clone(st.spawned), func(other *graph) bool { return other == g }))
	g.stop(ErrNotFound)
	s.leaving.Go(drain)
	return nil
}
