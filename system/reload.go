package system

import (
	"context"
	"errors"
	"maps"
	"time"
)

// drainLimit is how long the sources of a replaced spec get to finish what they have in flight.
const drainLimit = 30 * time.Second

// Reload switches to a new version of the spec, and loses no message: what is in flight
// finishes on the old one. Maps that did not change keep their values, and spawned actors stay.
// A bad spec changes nothing, and nor does one with a new preload map that fails to load.
func (s *System) Reload(ctx context.Context, spec []byte) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	old := s.state.Load()
	gen, err := s.newCompiler(s.file, spec, old.spawnedNodes()).generation()
	if err != nil {
		return err
	}
	var fresh []*namedMap
	for i, m := range gen.order {
		if kept := old.maps[m.Name]; kept != nil && kept.identity == m.identity {
			gen.order[i], gen.maps[m.Name] = kept, kept
		} else {
			m.start(s)
			fresh = append(fresh, m)
		}
	}
	if err = preload(ctx, fresh); err == nil {
		err = s.switchTo(gen)
	}
	if err != nil {
		for _, m := range fresh {
			s.noteFailure(m.stop())
		}
	}
	return err
}

func (st *state) spawnedNodes() map[string]*node {
	nodes := maps.Clone(st.nodes)
	maps.DeleteFunc(nodes, func(_ string, n *node) bool { return !n.graph.spawned })
	return nodes
}

func (s *System) switchTo(gen *generation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	st := s.state.Load()
	for _, n := range gen.graph.nodes {
		if other := st.nodes[n.name]; other != nil && other.graph.spawned {
			return errors.Join(ErrNameTaken, errors.New(n.name+" was spawned during the reload"))
		}
	}
	old := st.generation
	gen.before = old.retired
	s.publish(gen, st.spawned)
	old.graph.stop(errors.New("the spec was reloaded"))
	if s.stopped {
		gen.graph.stop(ErrClosed)
	}
	if s.started {
		s.launch(gen.graph, st.nodes)
	} else {
		close(old.graph.run.ended)
	}
	go s.retire(old, gen)
	return nil
}

// retire drains a generation whose sources have been told to stop, and stops the maps that next does not keep.
func (s *System) retire(gen, next *generation) {
	if next != nil {
		defer time.AfterFunc(drainLimit, func() { gen.graph.abort(errors.New("the spec was reloaded")) }).Stop()
	}
	s.noteFailure(gen.graph.finish())
	if gen.before != nil {
		<-gen.before // its messages may still be reading a map that it handed on
	}
	for name, m := range gen.maps {
		if next == nil || next.maps[name] != m {
			s.noteFailure(m.stop())
		}
	}
	close(gen.retired)
}
