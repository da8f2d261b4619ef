package system

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/spec"
	"github.com/atoll/atoll/lookup"
)

// pipeline is a named pipeline. It is built once for each map that it fills, with that map's parameters.
type pipeline struct {
	spec.Pipeline
	at   settings.Node
	used bool
}

func (c *compiler) declarePipeline(at settings.Node) {
	p := &pipeline{at: at}
	settings.Decoder{}.Decode(at, &p.Pipeline)
	if len(p.Actors) == 0 {
		at.Field("actors").Failf("a pipeline needs at least one actor")
	}
	if c.pipelines[p.Name] != nil {
		at.Field("name").Failf("another pipeline is called %q", p.Name)
	} else if p.Name != "" {
		c.pipelines[p.Name] = p
	}
}

// checkUnusedPipelines checks them with their defaults. With a required parameter, there is nothing to check by.
func (c *compiler) checkUnusedPipelines() {
	for _, p := range c.pipelines {
		if !p.used {
			c.backing(p.Graph, c.parameters(p.Parameters))
		}
	}
}

func (c *compiler) parameters(at settings.Node) map[string][]byte {
	values := map[string][]byte{}
	for name, value := range at.Members() {
		values[name] = c.fixed(value).Raw
	}
	return values
}

// backing builds a pipeline. If it uses a parameter that has no value, its problems are dropped, since they may follow from that.
func (c *compiler) backing(d spec.Graph, parameters map[string][]byte) *graph {
	rollBack, unset := c.doc.Checkpoint(), false
	g := c.graph(d, c.scope(func(name string) ([]byte, error) {
		value, declared := parameters[name]
		if !declared {
			return nil, errors.New(settings.Unknown("parameter", name, slices.Collect(maps.Keys(parameters))))
		}
		unset = unset || rawjson.IsNull(value)
		return value, nil
	}), true)
	if unset {
		rollBack()
	}
	return g
}

var mapName = regexp.MustCompile(`^[\p{L}\p{N}_-]+$`)

func (c *compiler) namedMap(at settings.Node) *namedMap {
	m := &namedMap{at: at, identity: string(rawjson.AppendCompact(nil, at.Raw))}
	settings.Decoder{Fill: c.fixed}.Decode(at, &m.Map)
	m.options = lookup.Options{
		Keys:           lookup.Keys{Fields: m.PrimaryKey, IgnoreCase: m.IgnoreCase, CIDR: m.KeyType == "cidr"},
		OnDuplicate:    map[string]lookup.OnDuplicate{"first": lookup.KeepFirst, "last": lookup.KeepLast}[m.OnDuplicate],
		SkipMissingKey: m.OnMissingKey == "skip",
		MaxBytes:       int64(m.MaxBytes),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(m.PrimaryKey))); len(distinct) < len(m.PrimaryKey) || len(distinct) > lookup.MaxKeyParts {
		at.Field("primaryKey").Failf("must name at most %d fields, each once", lookup.MaxKeyParts)
	}
	refuse := func(fields ...string) {
		for _, field := range fields {
			if value := at.Field(field); !rawjson.IsNull(value.Raw) && !slices.Contains([]string{"false", "wait", "{}"}, value.Text()) && !isZero(value) {
				value.Failf("%q has no meaning for a %s map", field, m.SourceType)
			}
		}
	}
	switch m.SourceType {
	case "static":
		refuse("pipeline", "parameters", "expiration", "refresh", "watch", "maxStale")
		c.staticRows(m)
	case "dynamic":
		refuse("definition")
		c.dynamicRows(m)
	}
	switch {
	case m.Name == "":
		return nil
	case !mapName.MatchString(m.Name):
		at.Field("name").Failf("a map's name has only letters, digits, _ and -")
	case c.maps[m.Name] != nil:
		at.Field("name").Failf("another map is called %q", m.Name)
		return nil
	}
	c.maps[m.Name] = m
	return m
}

func isZero(duration settings.Node) bool {
	d, ok := settings.ParseDuration(duration.Text())
	return ok && d == 0
}

func (c *compiler) staticRows(m *namedMap) {
	var scanner rawjson.Scanner
	rows := scanner.Read(m.Definition.Raw)
	if !rows.IsArray() || rows.Len() == 0 {
		m.Definition.Failf("a static map needs a definition: a list of at least one row")
		return
	}
	if len(m.PrimaryKey) == 0 || slices.Contains(m.PrimaryKey, "") {
		return
	}
	builder := lookup.NewBuilder(m.options)
	part, whole := builder.Part("", scanner.Depth()), true
	for i := range rows.Len() {
		row := rows.Elem(i)
		if err := part.Add(&row, i+1); err != nil {
			m.Definition.Child(&rows, i).Failf("%v", err)
			whole = false
		}
	}
	table, err := builder.BuildFrom(part)
	if err == nil && whole {
		m.static, err = table, m.checkRows(table, nil)
	}
	if twice, ok := errors.AsType[*lookup.DuplicateError](err); ok {
		m.Definition.Child(&rows, twice.Places[1].Line-1).Failf("%v", err)
	} else if err != nil {
		m.Definition.Failf("%v", err)
	}
}

func (c *compiler) dynamicRows(m *namedMap) {
	var d spec.Graph
	parameters := c.parameters(m.Parameters)
	switch p := c.pipelines[m.Pipeline.Text()]; {
	case rawjson.IsArray(m.Pipeline.Raw) && m.Pipeline.Value().Len() > 0:
		d.Actors = m.Pipeline.Elements()
	case !rawjson.IsString(m.Pipeline.Raw):
		m.Pipeline.Failf("a dynamic map needs a pipeline: the name of one, or a list of actors")
		return
	case p == nil:
		m.Pipeline.Failf("%s", settings.Unknown("pipeline", m.Pipeline.Text(), slices.Collect(maps.Keys(c.pipelines))))
		return
	default:
		defaults := c.parameters(p.Parameters)
		for name := range parameters {
			if _, declared := defaults[name]; !declared {
				m.Parameters.Field(name).Failf("%s", settings.Unknown("parameter", name, slices.Collect(maps.Keys(defaults))))
			}
		}
		maps.Copy(defaults, parameters)
		d, parameters, p.used = p.Graph, defaults, true
		m.identity += string(rawjson.AppendCompact(nil, p.at.Raw))
	}
	m.backing = c.backing(d, parameters)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if rawjson.IsNull(parameters[name]) {
			m.Parameters.Field(name).Failf("the pipeline's parameter %q needs a value", name)
		}
	}
	if last := m.backing.nodes; len(last) > 0 && !slices.ContainsFunc(last, func(n *node) bool { return n.Sink == nil && len(n.next) == 0 }) {
		m.Pipeline.Failf("the pipeline ends in a sink, so no row would reach the map")
	}
	for _, source := range m.backing.sources {
		m.files = append(m.files, source.Files...)
	}
	if m.Watch && len(m.files) == 0 && len(c.doc.Problems()) == 0 {
		m.at.Field("watch").Failf(`the pipeline reads no file to watch; "expiration" refreshes any map`)
	}
}
