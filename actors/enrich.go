package actors

import (
	"slices"
	"sync/atomic"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// Conflicts is the setting of every actor that merges a table's fields into a message.
type Conflicts struct {
	OnConflict string `json:"onConflict" enum:"keep,overwrite" default:"keep" doc:"For a field that the message already has: keep the message's value (a null is filled), or overwrite it. Objects merge field by field."`
}

// enriching is how an actor merges a table's row into one of its own. Every actor that enriches uses it.
type enriching struct {
	fields    map[string][][]byte // for each column to take, its new names with their colons; nil for all
	columns   []string
	prefix    []byte // as it stands in a JSON string
	target    rawjson.Path
	overwrite bool

	plan atomic.Pointer[plan]
}

// plan is the names that rows with these columns may add.
type plan struct {
	columns []string
	names   rawjson.NameSet
}

func (e *enriching) take(name, column string) {
	if e.fields == nil {
		e.fields = map[string][][]byte{}
	}
	if written := rawjson.AppendName(nil, name); !slices.ContainsFunc(e.fields[column], func(had []byte) bool { return string(had) == string(written) }) {
		e.fields[column], e.columns = append(e.fields[column], written), append(e.columns, column)
	}
}

// names returns every top-level name that a row of t may add. A message that has none needs no merge.
func (e *enriching) names(t *lookup.Table) *rawjson.NameSet {
	columns := t.Columns()
	p := e.plan.Load()
	if p != nil && len(p.columns) == len(columns) && (len(columns) == 0 || &p.columns[0] == &columns[0]) {
		return &p.names
	}
	p = &plan{columns: columns}
	prefix := string(rawjson.Text(slices.Concat([]byte(`"`), e.prefix, []byte(`"`))))
	for _, column := range columns {
		if e.fields == nil && !slices.Contains(t.Keys().Fields, column) {
			p.names.Add(prefix + column)
		}
		for _, name := range e.fields[column] {
			p.names.Add(prefix + string(rawjson.Text(name[:len(name)-1])))
		}
	}
	e.plan.Store(p)
	return &p.names
}

// project appends the members to take from an object of a table, under their new names.
// Without fields, that is all of them but the ones in omit.
func (e *enriching) project(j *Job, dst, object []byte, omit []string) []byte {
	row := j.scanner.Peek(object)
	for i := range row.Len() {
		if e.fields != nil {
			for _, name := range e.fields[string(row.Name(i))] {
				dst = append(e.appendPrefixed(dst, name), row.At(i)...)
			}
		} else if !slices.ContainsFunc(omit, func(field string) bool { return field == string(row.Name(i)) }) {
			dst = e.appendPrefixed(dst, row.Member(i))
		}
	}
	return dst
}

// appendPrefixed appends text that starts with a quoted name, after a comma if one is due.
func (e *enriching) appendPrefixed(dst, named []byte) []byte {
	return append(append(append(rawjson.Separate(dst), '"'), e.prefix...), named[1:]...)
}

// addRow appends the object base with a row of t merged in. It reports whether that only added members at the end.
func (e *enriching) addRow(j *Job, dst []byte, base *rawjson.Value, t *lookup.Table, found *match) ([]byte, bool, error) {
	if !rawjson.IsObject(found.Row.JSON) {
		return e.merge(j, dst, base, found.Row.JSON, found.key)
	}
	if j.added == nil {
		j.added = e.names(t)
	}
	direct := e.target == nil && !j.added.Meets(base)
	before, after, whole := found.Row.WithoutKey()
	whole = whole && e.fields == nil && e.prefix == nil
	if direct && whole {
		dst = append(dst, base.Data[:len(base.Data)-1]...)
		if len(before)+len(after) > 0 {
			dst = append(append(append(dst, ','), before...), after...) // base has its key, so a comma is due
		}
		return append(dst, '}'), true, nil
	}
	patch := append(j.buffers[0][:0], '{')
	if whole {
		patch = append(append(patch, before...), after...)
	} else {
		patch = e.project(j, patch, found.Row.JSON, t.Keys().Fields)
	}
	j.buffers[0] = append(patch, '}')
	if direct {
		return rawjson.AppendMembers(dst, base, patch[1:]), true, nil
	}
	return e.merge(j, dst, base, j.buffers[0], found.key)
}

// merge appends the object base with add merged in at the target. The slices of base in key never change.
func (e *enriching) merge(j *Job, dst []byte, base *rawjson.Value, add []byte, key [][]byte) (out []byte, extends bool, err error) {
	j.merger.Overwrite, j.merger.Protect, j.merger.Conflict = e.overwrite, key, j.tally.conflict
	out, err = j.merger.Merge(dst, base, e.target, add)
	return out, e.target != nil && base.Index(e.target[0].Name) < 0, err
}
