package system

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/spec"
	"github.com/atoll/atoll/internal/template"
	"github.com/atoll/atoll/lookup"
)

// compiler checks one spec whole, and builds its maps and graph without starting them.
type compiler struct {
	sys  *System
	doc  *settings.Document
	root settings.Node

	restricted bool
	others     map[string]*node // the running actors, whose names are taken
	maps       map[string]*namedMap
	pipelines  map[string]*pipeline
	kind       error // what else the problems amount to
}

func (s *System) newCompiler(file string, text []byte, others map[string]*node) *compiler {
	c := &compiler{sys: s, others: others, maps: map[string]*namedMap{}, pipelines: map[string]*pipeline{}}
	c.doc, c.root = settings.Parse(file, text)
	return c
}

// document reads a spec of any of the three shapes.
func (c *compiler) document() (d spec.Document) {
	switch has := func(field string) bool { return c.root.Field(field).Present() }; {
	case rawjson.IsArray(c.root.Raw):
		d.Actors = c.root.Elements()
	case has("type") || has("params") || has("config"):
		d.Actors = []settings.Node{c.root}
	case c.root.Expect(rawjson.IsObject, "an actor, a list of actors or a document"):
		settings.Decoder{}.Decode(c.root, &d)
	}
	return d
}

// generation compiles the system's own spec.
func (c *compiler) generation() (*generation, error) {
	d := c.document()
	gen := &generation{name: d.Name, maps: c.maps, retired: make(chan struct{})}
	for _, n := range d.Pipelines {
		c.declarePipeline(n)
	}
	for _, n := range d.Maps {
		if m := c.namedMap(n); m != nil {
			gen.order = append(gen.order, m)
		}
	}
	c.checkUnusedPipelines()
	gen.graph = c.graph(d.Graph, c.scope(nil), false)
	return gen, c.err()
}

// spawned compiles actors that join a running system.
func (c *compiler) spawned(d spec.Document) (*graph, error) {
	for _, field := range []string{"maps", "pipelines"} {
		if n := c.root.Field(field); len(d.Maps)+len(d.Pipelines) > 0 && n.Present() {
			n.Failf("%v", c.forbid("only the system's own spec can declare "+field+`; a table in place ("lookup") works here`))
		}
	}
	if len(d.Actors) == 0 {
		c.root.Failf("there is no actor to spawn")
	}
	return c.graph(d.Graph, c.scope(nil), false), c.err()
}

func (c *compiler) forbid(why string) error {
	c.kind = ErrForbidden
	return errors.New(why)
}

func (c *compiler) err() error {
	problems := c.doc.Problems()
	if len(problems) == 0 {
		return nil
	}
	for i := range problems {
		problems[i].Message = c.sys.secrets.Text(problems[i].Message)
	}
	return &SpecError{problems, c.kind}
}

// scope is what the actors of the main graph can refer to or, with parameters, those of a pipeline.
func (c *compiler) scope(parameters func(name string) ([]byte, error)) *actors.Scope {
	scope := &actors.Scope{
		Dir: filepath.Dir(c.sys.file), Logger: c.sys.logger, Env: c.env, Parameter: parameters,
		Secret: func(text string) { c.sys.secrets.Add(text, "***") },
		Map: func(name string) (*lookup.Keys, *lookup.Table, error) {
			m, known := c.maps[name]
			switch {
			case parameters != nil:
				return nil, nil, fmt.Errorf("a pipeline that fills a map cannot refer to the map %q, or to any other", name)
			case !known:
				return nil, nil, errors.New(settings.Unknown("map", name, slices.Collect(maps.Keys(c.maps))))
			}
			return &m.options.Keys, m.static, nil
		},
	}
	if parameters == nil {
		scope.Parameter = func(name string) ([]byte, error) {
			return nil, fmt.Errorf("there is no parameter %q: only the actors of a pipeline have parameters", name)
		}
	}
	return scope
}

func (c *compiler) env(name string) ([]byte, error) {
	if c.restricted {
		return nil, c.forbid("a spec sent to a server cannot read the environment")
	}
	value, set := os.LookupEnv(name)
	if !set {
		return nil, fmt.Errorf("the environment variable %s is not set", name)
	}
	if !utf8.ValidString(value) {
		return nil, fmt.Errorf("the environment variable %s is not UTF-8", name)
	}
	c.sys.secrets.Add(value, "{{Env."+name+"}}")
	return rawjson.AppendString(nil, value), nil
}

// fixed fills in the {{Env.…}} of a value outside any actor.
func (c *compiler) fixed(n settings.Node) settings.Node {
	set := template.Set{Env: c.env, Parameter: c.scope(nil).Parameter, Map: func(string) (int, error) { return 0, nil }}
	return set.Fixed(n)
}
