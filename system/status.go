package system

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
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
	// Files are those that a source reads or a sink writes.
	Files []string `json:"-"`
	// Key names the fields that a lookup takes its key from.
	Key []string `json:"-"`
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
	a := ActorStatus{Name: n.name, Type: n.kind, Role: Compute, Key: n.Key(), Files: n.Files, Spawned: n.graph.spawned, Links: []string{}, Maps: []string{},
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
