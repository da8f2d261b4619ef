package system

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/spec"
)

// graph builds and links actors. Those of a pipeline have names of their own, apart from the system's.
func (c *compiler) graph(d spec.Graph, scope *actors.Scope, inPipeline bool) *graph {
	g := &graph{}
	others := c.others
	if inPipeline {
		others = nil
	}
	byName := map[string]*node{}
	for _, at := range d.Actors {
		n := c.node(at, scope)
		n.graph, n.alone[0], g.nodes = g, n, append(g.nodes, n)
		switch {
		case n.name == "":
			continue
		case len(n.name) > 100 || strings.Trim(n.name, ".") == "" || strings.ContainsFunc(n.name, func(r rune) bool { return r == '/' || unicode.IsControl(r) }):
			at.Field("name").Failf("a name has at most 100 bytes, more than dots, and no / or control character")
		case byName[n.name] != nil:
			at.Field("name").Failf("another actor is called %q", n.name)
		case others[n.name] != nil:
			at.Field("name").Failf("an actor called %q is already running", n.name)
			if c.kind == nil {
				c.kind = ErrNameTaken
			}
		}
		byName[n.name] = n
	}
	taken := map[string]int{}
	for _, n := range g.nodes {
		for n.name == "" {
			name := n.kind
			if taken[n.kind]++; taken[n.kind] > 1 {
				name = fmt.Sprintf("%s-%d", n.kind, taken[n.kind])
			}
			if name != "" && byName[name] == nil && others[name] == nil {
				n.name, byName[name] = name, n
			}
		}
		if inPipeline && n.Endless {
			n.at.Failf("a pipeline that fills a map must end, and this %s does not", n.kind)
		}
	}
	if d.Links == nil {
		chain(g.nodes)
	}
	for _, at := range d.Links {
		c.link(at, byName, others)
	}
	g.findHeads()
	return g
}

func (c *compiler) node(at settings.Node, scope *actors.Scope) *node {
	var d spec.Actor
	settings.Decoder{}.Decode(at, &d)
	n := &node{name: d.Name, kind: d.Type, at: at, Built: new(actors.Built)}
	t, known := c.sys.types[d.Type]
	switch {
	case d.Type == "":
	case !known:
		at.Field("type").Failf("%s", settings.Unknown("actor type", d.Type, slices.Collect(maps.Keys(c.sys.types))))
	case t.IO && c.restricted:
		at.Field("type").Failf("%v", c.forbid(fmt.Sprintf("a spec sent to a server may only compute, and %q is a source or a sink", d.Type)))
	default:
		n.Built = t.Build(d.Params, scope)
		if c.restricted && (n.Source != nil || n.Sink != nil) {
			at.Field("type").Failf("%v", c.forbid("a spec sent to a server may hold no source or sink"))
		}
	}
	if c.sys.noSinks {
		n.Sink = nil
	}
	return n
}

// chain links each actor to the next. The sources at its head all feed the first other actor.
func chain(nodes []*node) {
	first := slices.IndexFunc(nodes, func(n *node) bool { return n.Source == nil })
	for i, n := range nodes {
		switch next := max(i+1, first); {
		case first < 0:
		case n.Source != nil && i > first:
			n.at.Failf("a source takes no input: list it at the head of the chain, or give links")
		case next < len(nodes):
			n.next = []*node{nodes[next]}
		}
	}
}

func (c *compiler) link(at settings.Node, byName, others map[string]*node) {
	var d spec.Link
	settings.Decoder{}.Decode(at, &d)
	find := func(field, name string) *node {
		switch {
		case byName[name] != nil || name == "":
		case others[name] != nil:
			at.Field(field).Failf("%v", c.forbid(fmt.Sprintf("%q is not in this spec, and a link joins only actors that are", name)))
		default:
			at.Field(field).Failf("%s", settings.Unknown("actor", name, slices.Collect(maps.Keys(byName))))
		}
		return byName[name]
	}
	from, to := find("from", d.From), find("to", d.To)
	switch {
	case from == nil || to == nil:
	case to.Source != nil:
		at.Field("to").Failf("%q is a source, and takes no input", to.name)
	case slices.Contains(from.next, to):
		at.Failf("this link is given twice")
	default:
		if way := to.wayTo(from, map[*node]bool{}); way != nil {
			at.Failf("this link closes a cycle: %s -> %s", from.name, strings.Join(way, " -> "))
		} else {
			from.next = append(from.next, to)
		}
	}
}

// wayTo returns the names on a path from n to goal, or nil.
func (n *node) wayTo(goal *node, seen map[*node]bool) []string {
	if n == goal {
		return []string{n.name}
	}
	seen[n] = true
	for _, next := range n.next {
		if seen[next] {
			continue
		}
		if way := next.wayTo(goal, seen); way != nil {
			return append([]string{n.name}, way...)
		}
	}
	return nil
}

func (g *graph) findHeads() {
	fed := map[*node]bool{}
	for _, n := range g.nodes {
		for _, next := range n.next {
			fed[next] = true
		}
	}
	for _, n := range g.nodes {
		if n.Source != nil {
			g.sources = append(g.sources, n)
		} else if !fed[n] {
			g.heads = append(g.heads, n)
		}
	}
}
