package actors

import (
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/template"
	"github.com/atoll/atoll/lookup"
)

var lookupType = Type{
	Name:     "lookup",
	Doc:      "Looks a message's key up in a table, and emits what its function says.",
	Settings: func() Settings { return new(lookupSettings) },
}

type lookupSettings struct {
	Key        settings.Names `json:"key" required:"true" doc:"Path of the key in the message, or a list of paths for a composite key. A top-level field of exactly that name comes first."`
	Function   string         `json:"function" required:"true" enum:"enrich,filter,map,check,exclude" doc:"What to emit: the message with the row added (enrich), only messages that hit (filter), the row (map, check), or only messages that miss (exclude)."`
	Map        string         `json:"map" doc:"Name of the map to look in."`
	Lookup     Value          `json:"lookup" kind:"object" doc:"In place of map, a table given here as {key: value}."`
	Match      string         `json:"match" enum:"exact,startswith,cidr" default:"exact" doc:"The same key, the longest key that the message's starts with, or the narrowest network that holds its address."`
	Default    Value          `json:"default" doc:"A template that takes the row's place on a miss."`
	Fields     Value          `json:"fields" kind:"object,list" doc:"The columns to take: a list, or {\"newName\": \"column\"}. Without it, enrich takes all but the primary key."`
	Target     string         `json:"target" doc:"For enrich, the path to merge into; it is created if absent."`
	Prefix     string         `json:"prefix" doc:"For enrich, text to put before each added name."`
	OnMiss     string         `json:"onMiss" enum:"continue,reject" default:"continue" doc:"With reject, a miss is a rejected message."`
	IgnoreCase bool           `json:"ignoreCase" doc:"For a table in place, compare keys under Unicode case folding."`
	Conflicts
}

type function uint8

const (
	enrich function = iota
	filter
	mapToRow
	exclude
)

var functions = map[string]function{"enrich": enrich, "filter": filter, "map": mapToRow, "check": mapToRow, "exclude": exclude}

type lookupActor struct {
	matching
	enriching
	slot       int
	function   function
	fallback   *template.Template
	rejectMiss bool
}

func (s *lookupSettings) Build(env *Env) Actor {
	a := &lookupActor{function: functions[s.Function], rejectMiss: s.OnMiss == "reject"}
	var columns []string
	for _, name := range s.Key {
		a.keys = append(a.keys, newKeyPath(name))
		columns = append(columns, a.keys[len(a.keys)-1].column())
	}
	if s.Match == "startswith" || s.Match == "cidr" {
		a.how = lookup.Prefix
	}
	s.buildMerge(env, a)
	s.buildTable(env, a)
	if s.Default.Present() {
		a.fallback = env.refs.Compile(s.Default)
		if s.Function == "enrich" && s.Target == "" && !a.fallback.MayBeObject() {
			env.Problem("default", `must be an object for enrich to merge it; or set "target"`)
		}
		if a.rejectMiss {
			env.Problem("default", `is never used, since onMiss is "reject"`)
		}
	}
	s.refuseUnused(env)
	planned := func(tables []*lookup.Table) *plan { return a.planFor(tables[a.slot], a.keys) }
	return Actor{Process: a.process, keyColumns: columns, plan: planned, trusted: true}
}

func (s *lookupSettings) buildMerge(env *Env, a *lookupActor) {
	a.overwrite = s.OnConflict == "overwrite"
	if s.Prefix != "" {
		quoted := rawjson.AppendString(nil, s.Prefix)
		a.prefix = quoted[1 : len(quoted)-1]
	}
	switch fields := env.Fixed(s.Fields); {
	case !s.Fields.Present() || !fields.Present():
	case fields.Value().Len() == 0:
		fields.Failf(`must be a list of columns, or {"newName": "column"}, and not empty`)
	case rawjson.IsObject(fields.Raw):
		for name, column := range fields.Members() {
			if column.Expect(rawjson.IsString, "the name of a column") {
				a.take(name, column.Text())
			}
		}
	default:
		for _, column := range fields.Elements() {
			if column.Expect(rawjson.IsString, "the name of a column") {
				a.take(column.Text(), column.Text())
			}
		}
	}
	if s.Target == "" {
		return
	}
	target, err := rawjson.ParsePath(s.Target)
	if err != nil {
		env.Problem("target", "%v", err)
	}
	a.mergeInto(target)
	env.nest = len(a.target)
	for _, key := range a.keys {
		for _, path := range []rawjson.Path{key.path, {{Name: key.name}}} {
			if len(path) > 0 && len(path) <= len(a.target) && slices.Equal(path, a.target[:len(path)]) {
				env.Problem("target", "would change the key %q; choose another field", key.name)
			}
		}
	}
}

func (s *lookupSettings) buildTable(env *Env, a *lookupActor) {
	env.oneOf("lookup", "map")
	a.slot = -1
	if s.Lookup.Present() {
		why := ""
		if s.Fields.Present() {
			why = `so it has no "fields" to take`
		} else if s.Function == "enrich" && s.Target == "" {
			why = `so enrich needs a "target" to put it under`
		}
		a.slot = env.useTable(s.Lookup, lookup.Keys{IgnoreCase: s.IgnoreCase, CIDR: s.Match == "cidr"}, why)
	} else if s.Map != "" {
		if a.slot = env.useMap(s.Map); a.slot >= 0 && s.IgnoreCase && !env.needs[a.slot].keys.IgnoreCase {
			env.Problem("ignoreCase", "is for a table in place; set it on the map %q", s.Map)
		}
	}
	if a.slot < 0 {
		return
	}
	env.useColumns(a.slot, "fields", a.columns)
	switch keys := &env.needs[a.slot].keys; {
	case len(s.Key) > 0 && len(s.Key) != keys.Parts():
		env.Problem("key", "has %d part(s), but the table's key has %d (a composite key needs a named map with a list as its primaryKey)", len(s.Key), keys.Parts())
	case s.Match == "cidr" && !keys.CIDR:
		env.Problem("match", `"cidr" needs the map %q to have keyType "cidr"`, s.Map)
	case s.Match == "startswith" && keys.CIDR:
		env.Problem("match", `the keys of the map %q are networks; use "cidr"`, s.Map)
	}
}

// refuseUnused reports the params that the function would silently ignore.
func (s *lookupSettings) refuseUnused(env *Env) {
	mapping := []string{"target", "prefix", "onConflict"}
	unused := map[string][]string{
		"map": mapping, "check": mapping,
		"filter":  append([]string{"fields"}, mapping...),
		"exclude": append([]string{"fields", "default"}, mapping...),
	}[s.Function]
	for _, field := range unused {
		if env.Param(field).Present() && (field != "onConflict" || s.OnConflict != "keep") {
			env.Problem(field, "%q has no meaning for the function %q", field, s.Function)
		}
	}
	if s.Function == "exclude" && s.OnMiss == "reject" {
		env.Problem("onMiss", `with the function "exclude", "reject" would let nothing through`)
	}
}

func (a *lookupActor) process(j *Job, i int) error {
	message, table := &j.values[i], j.Tables[a.slot]
	if message.IsArray() {
		out, err := a.elements(j, j.out.Data, table, message, func(dst []byte, row *rawjson.Value, found *match) ([]byte, error) {
			dst, _, err := a.apply(j, dst, row, found, -1)
			return dst, err
		})
		if err != nil {
			return err
		}
		return j.put(i, out, false)
	}
	out, extends, err := a.apply(j, j.out.Data, message, a.message(j, table, i), i)
	if err != nil || len(out) == len(j.out.Data) {
		return err
	}
	return j.put(i, out, extends)
}

// apply appends what the function makes of one row, which is message i or, with -1, an element.
func (a *lookupActor) apply(j *Job, dst []byte, row *rawjson.Value, found *match, i int) (out []byte, extends bool, err error) {
	hit := found.Outcome == lookup.Hit
	switch {
	case hit && a.function == enrich:
		return a.addRow(j, dst, row, j.Tables[a.slot], found)
	case hit && a.function == mapToRow && a.fields != nil:
		return enclose(a.project(j, dst, found.Row.JSON, nil), len(dst)), false, nil
	case hit && a.function == mapToRow:
		return append(dst, found.Row.JSON...), false, nil
	case hit && a.function == exclude:
		return dst, false, nil
	case hit:
	case a.rejectMiss:
		return dst, false, a.missError(found)
	case a.fallback != nil && (a.function != enrich || row.IsObject()):
		return a.useDefault(j, dst, row, found, i)
	case a.function == filter || a.function == mapToRow:
		return dst, false, nil
	}
	return append(dst, row.Data...), row.IsObject(), nil
}

func (a *lookupActor) missError(found *match) error {
	if found.Outcome == lookup.NoKey {
		key := slices.IndexFunc(found.key, func(part []byte) bool { return !lookup.IsKey(part) })
		return fmt.Errorf(`the message has no key at %q (onMiss is "reject")`, a.keys[key].name)
	}
	return fmt.Errorf(`the key %q is not in the table (onMiss is "reject")`, rawjson.Excerpt(lookup.AppendText(nil, found.key)))
}

func (a *lookupActor) useDefault(j *Job, dst []byte, row *rawjson.Value, found *match, i int) (out []byte, extends bool, err error) {
	if i < 0 {
		j.element[0], i = *row, 0
		if row.IsArray() {
			j.element[0] = *j.scanner.Peek(row.Data)
		}
		j.refs.Start(j.actor.refs, j.Tables, j.element[:], j.MaxMessage)
		defer j.refs.Start(j.actor.refs, j.Tables, j.values, j.MaxMessage)
	}
	if a.function != enrich {
		out, err = j.refs.Append(dst, a.fallback, i)
		return out, false, err
	}
	if j.buffers[0], err = j.refs.Append(j.buffers[0][:0], a.fallback, i); err != nil {
		return dst, false, err
	}
	add := j.buffers[0]
	switch {
	case rawjson.IsObject(add) && a.prefix != nil:
		j.buffers[1] = enclose((&enriching{prefix: a.prefix}).project(j, j.buffers[1][:0], add, nil), 0)
		add = j.buffers[1]
	case a.target == nil && rawjson.IsNull(add):
		add = []byte("{}")
	case a.target == nil && !rawjson.IsObject(add):
		return dst, false, errors.New("the default is " + rawjson.Kind(add) + `, so enrich needs a "target" to put it under`)
	}
	return a.merge(j, dst, j.scanner.Whole(row), add, found.key) // a default's names are not in the plan
}
