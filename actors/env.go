package actors

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/template"
	"github.com/atoll/atoll/lookup"
)

// Scope is what the actors of one graph can refer to. Package system fills it in.
type Scope struct {
	// Dir is the folder that relative paths start from.
	Dir    string
	Logger *slog.Logger
	// Env and Parameter return the JSON value of {{Env.name}} and {{Parameter.name}}.
	Env, Parameter func(name string) ([]byte, error)
	// Map describes a named map: its keys and, if it is static, its table.
	Map func(name string) (*lookup.Keys, *lookup.Table, error)
	// Secret hears each text that must never be shown.
	Secret func(text string)
}

// Env is what Build works with.
type Env struct {
	params Value
	scope  *Scope
	refs   *template.Set
	needs  []Need
	nest   int
}

// Need is a map that an actor reads. The actor is run with a table for each, in order.
type Need struct {
	// Map is the name of the map, or empty for a Table in place.
	Map   string
	Table *lookup.Table

	keys    lookup.Keys
	columns []string
}

// Check reports why a version of the map cannot serve the actor.
func (n *Need) Check(t *lookup.Table) error {
	if keys := t.Keys(); keys.Parts() != n.keys.Parts() || keys.CIDR != n.keys.CIDR {
		return errors.New("the kind of key has changed since the actor was spawned")
	}
	return checkColumns(t, n.columns)
}

func checkColumns(t *lookup.Table, columns []string) error {
	for _, column := range columns {
		if t.Len() > 0 && !t.HasColumn(column) {
			return fmt.Errorf("no row of the table has this field: %s", settings.Unknown("column", column, t.Columns()))
		}
	}
	return nil
}

// Built is an actor that is ready to run.
type Built struct {
	Actor
	Needs []Need

	refs *template.Set
	nest int // the most levels that the actor adds to the nesting of what it reads
}

// LooksUp reports whether the actor counts hits and misses.
func (b *Built) LooksUp() bool { return b.keyColumns != nil }

// Key names the fields that a lookup takes its key from, if it has any.
func (b *Built) Key() []string { return b.keyColumns }

// Makes reports whether the actor sets a field without reading it, so that its input need not have it.
func (b *Built) Makes(field string) bool {
	return b.sets != nil && b.sets(field) && !b.refs.Reads(field)
}

// Build reads params into the type's settings, and builds the actor. Problems are reported on params.
func (t Type) Build(params Value, scope *Scope) *Built {
	env := &Env{params: params, scope: scope}
	env.refs = &template.Set{Env: scope.Env, Parameter: scope.Parameter, Map: env.named}
	s := t.Settings()
	settings.Decoder{Fill: env.refs.Fixed, Secret: scope.Secret}.Decode(params, s)
	actor := s.Build(env)
	var scanner rawjson.Scanner
	scanner.Read(params.Raw)
	return &Built{Actor: actor, Needs: env.needs, refs: env.refs, nest: scanner.Depth() + env.nest}
}

// Problem reports a fault in one of the actor's params or, with an empty field, in the params as a whole.
func (e *Env) Problem(field, format string, args ...any) { e.Param(field).Failf(format, args...) }

// Param returns one of the actor's params as written or, with an empty field, all of them.
func (e *Env) Param(field string) Value {
	if field == "" {
		return e.params
	}
	return e.params.Field(field)
}

// Path resolves a path in the spec against the spec's folder.
func (e *Env) Path(path string) string {
	if filepath.IsAbs(path) || e.scope.Dir == "" || e.scope.Dir == "." {
		return path
	}
	return filepath.Join(e.scope.Dir, path)
}

// Logger is the system's logger, which hides secrets.
func (e *Env) Logger() *slog.Logger { return e.scope.Logger }

// Secret keeps text out of every log, error and status.
func (e *Env) Secret(text string) { e.scope.Secret(text) }

// Text is a string with references, to be filled in for each message; see Job.AppendText.
type Text = template.Text

// Text compiles a setting as a Text.
func (e *Env) Text(v Value) *Text { return e.refs.CompileText(v) }

// FixedText fills in the {{Env.…}} and {{Parameter.…}} of a string. Each value
// passes through escape, which is also given the text before it.
func (e *Env) FixedText(v Value, escape func(before, value string) (string, error)) string {
	return e.refs.FixedText(v, escape)
}

// Fixed fills in the {{Env.…}} and {{Parameter.…}} of any value. After a problem the result is absent.
func (e *Env) Fixed(v Value) Value { return e.refs.Fixed(v) }

// named returns the position of a named map among the actor's tables.
func (e *Env) named(name string) (int, error) {
	if i := slices.IndexFunc(e.needs, func(n Need) bool { return n.Map == name }); i >= 0 {
		return i, nil
	}
	keys, _, err := e.scope.Map(name)
	if err != nil {
		return 0, err
	}
	e.needs = append(e.needs, Need{Map: name, keys: *keys})
	return len(e.needs) - 1, nil
}

// useMap returns the position of the map that the param "map" names, or -1 after a problem.
func (e *Env) useMap(name string) int {
	slot, err := e.named(name)
	if err != nil {
		e.Problem("map", "%v", err)
		return -1
	}
	return slot
}

// useTable returns the position of a table in place, {key: value}, or -1 after a problem.
// If whyObjects is set, each value must be an object for that reason.
func (e *Env) useTable(v Value, keys lookup.Keys, whyObjects string) int {
	if !v.Expect(rawjson.IsObject, "an object of keys and values") {
		return -1
	}
	var scanner rawjson.Scanner
	all := scanner.Read(v.Raw)
	builder := lookup.NewBuilder(lookup.Options{Keys: keys})
	part := builder.Part("", scanner.Depth())
	for i := range all.Len() {
		if whyObjects != "" && !rawjson.IsObject(all.At(i)) {
			v.Child(&all, i).Failf("this value is %s, %s", rawjson.Kind(all.At(i)), whyObjects)
			whyObjects = "" // once says it
		}
		value := scanner.Read(all.At(i))
		if err := part.Put(rawjson.AppendString(nil, all.Name(i)), &value, i+1); err != nil {
			v.Child(&all, i).Failf("%v", err)
		}
	}
	table, err := builder.BuildFrom(part)
	if twice, ok := errors.AsType[*lookup.DuplicateError](err); ok {
		v.Child(&all, twice.Places[1].Line-1).Failf("the key %q already has another value, %s", all.Name(twice.Places[0].Line-1), twice.Rows[0])
		return -1
	} else if err != nil {
		v.Failf("%v", err)
		return -1
	}
	e.needs = append(e.needs, Need{Table: table, keys: keys})
	return len(e.needs) - 1
}

// useColumns makes it an error for the table to lack one of the columns, now if the table is known.
func (e *Env) useColumns(slot int, field string, columns []string) {
	if slot < 0 {
		return
	}
	need := &e.needs[slot]
	need.columns = append(need.columns, columns...)
	table := need.Table
	if table == nil {
		_, table, _ = e.scope.Map(need.Map)
	}
	if table != nil {
		if err := checkColumns(table, columns); err != nil {
			e.Problem(field, "%v", err)
		}
	}
}

// oneOf reports a problem unless exactly one of the params is given.
func (e *Env) oneOf(fields ...string) {
	given := slices.DeleteFunc(slices.Clone(fields), func(f string) bool { return rawjson.IsNull(e.Param(f).Raw) })
	if len(given) == 0 {
		e.Problem(fields[0], "one of %s is required", strings.Join(fields, ", "))
	} else if len(given) > 1 {
		e.Problem(given[1], "%q and %q cannot both be given", given[0], given[1])
	}
}
