package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// Role is the part that an actor plays in its graph.
type Role string

// The roles of actors.
const (
	Compute       Role = "compute"
	Source        Role = "source"
	EndlessSource Role = "endless source"
	Sink          Role = "sink"
)

// ActorStatus describes a running actor.
type ActorStatus struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Role    Role   `json:"role"`
	Spawned bool   `json:"spawned"`
	// Links names the actors that it emits to, and Maps the named maps that it reads.
	Links []string `json:"links"`
	Maps  []string `json:"maps"`
	// In, Out and Rejected count messages.
	In       uint64 `json:"in"`
	Out      uint64 `json:"out"`
	Rejected uint64 `json:"rejected"`
	// Connected says whether a source or sink can reach the other end, once that is known.
	Connected *bool `json:"connected,omitzero"`
	// Lookups is set for an actor that looks up.
	Lookups *actors.LookupCounts `json:"lookups,omitzero"`
	// Spec returns the actor's spec as written, without its secrets.
	Spec func() jsontext.Value `json:"-"`
}

// MapStatus describes a named map.
type MapStatus struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Group       string   `json:"group"`
	Tags        []string `json:"tags"`
	SourceType  string   `json:"sourceType"`
	PrimaryKey  []string `json:"primaryKey"`
	Preload     bool     `json:"preload"`
	actors.MapStatus
	// Spec returns the map's settings as written, without its secrets or the rows of its definition.
	Spec func() jsontext.Value `json:"-"`
}

// Name is the name that the spec gives itself, if any.
func (s *System) Name() string { return s.state.Load().name }

// Output is what WithOutput set, made safe to share with other calls such as Feed.
func (s *System) Output() Output { return s.output }

// Logger is the system's logger, which hides the secrets of its specs.
func (s *System) Logger() *slog.Logger { return s.logger }

// MaxMessage is the limit on the bytes of one message.
func (s *System) MaxMessage() int { return s.maxMessage }

// Files lists the files that the spec's sources and maps read.
func (s *System) Files() (files []string) {
	st := s.state.Load()
	for _, m := range st.order {
		files = append(files, m.files...)
	}
	for _, n := range st.graph.sources {
		files = append(files, n.Files...)
	}
	return files
}

// Actors describes the actors of the spec, in its order, and then the spawned ones.
func (s *System) Actors() []ActorStatus {
	all := []ActorStatus{}
	for _, g := range s.state.Load().graphs() {
		for _, n := range g.nodes {
			all = append(all, s.describe(n))
		}
	}
	return all
}

func (s *System) describe(n *node) ActorStatus {
	a := ActorStatus{Name: n.name, Type: n.kind, Role: Compute, Spawned: n.graph.spawned, Links: []string{}, Maps: []string{},
		In: n.stats.in.Load(), Out: n.stats.out.Load(), Rejected: n.stats.rejected.Load(), Connected: n.stats.up.Load(),
		Spec: func() jsontext.Value { return s.secrets.AppendSpec(nil, n.at.Raw) }}
	switch {
	case n.Endless:
		a.Role = EndlessSource
	case n.Source != nil:
		a.Role = Source
	case n.Process == nil:
		a.Role = Sink
	}
	for _, next := range n.next {
		a.Links = append(a.Links, next.name)
	}
	for _, need := range n.Needs {
		if need.Map != "" {
			a.Maps = append(a.Maps, need.Map)
		}
	}
	if n.LooksUp() {
		a.Lookups = new(n.stats.lookups.Counts())
	}
	return a
}

// Maps describes the named maps, in the order of the spec. It loads nothing.
func (s *System) Maps() []MapStatus {
	all := []MapStatus{}
	for _, m := range s.state.Load().order {
		all = append(all, MapStatus{Name: m.Name, Description: m.Description, Group: m.Group, Tags: m.Tags, SourceType: m.SourceType,
			PrimaryKey: m.PrimaryKey, Preload: m.Preload, MapStatus: m.actor.Status(), Spec: m.settings})
	}
	return all
}

func (m *namedMap) settings() jsontext.Value {
	v, out := m.at.Value(), []byte{'{'}
	for i := range v.Len() {
		if string(v.Name(i)) != "definition" {
			out = append(rawjson.Separate(out), v.Member(i)...)
		}
	}
	return m.sys.secrets.AppendSpec(nil, append(out, '}'))
}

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
	select {
	case <-gen.sourcesDone:
		if gen.sourcesErr != nil {
			return gen.sourcesErr
		}
	default:
	}
	for _, m := range gen.order {
		if state := m.actor.Status().State; m.Preload && state != actors.Ready && state != actors.Stale {
			return fmt.Errorf("map %q is %s", m.Name, state)
		}
	}
	return nil
}
