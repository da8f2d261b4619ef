package actors

import (
	"slices"
	"sync/atomic"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// Conflicts is the setting of every actor that merges a table's fields into a message.
type Conflicts struct {
	OnConflict string `json:"onConflict" enum:"keep,overwrite" default:"keep" doc:"Whose value stays when message and row share a field: the message's (keep, which still fills a null) or the row's (overwrite). Objects merge field by field."`
}

// enriching is how an actor merges a table's row into one of its own. Every actor that enriches uses it.
type enriching struct {
	fields    map[string][][]byte // for each column to take, its new names with their colons; nil for all
	columns   []string
	prefix    []byte // as it stands in a JSON string
	target    rawjson.Path
	opening   []byte // the text that creates the target in a message, if it can be created
	overwrite bool

	plan atomic.Pointer[plan]
}

// plan is what an actor does with the top-level names of a message, for a table with these columns.
type plan struct {
	columns []string
	added   rawjson.NameSet // a message that has none of these needs no merge
	touched rawjson.NameSet // those, and the ones that lead to its key
}

func (e *enriching) take(name, column string) {
	if e.fields == nil {
		e.fields = map[string][][]byte{}
	}
	if written := rawjson.AppendName(nil, name); !slices.ContainsFunc(e.fields[column], func(had []byte) bool { return string(had) == string(written) }) {
		e.fields[column], e.columns = append(e.fields[column], written), append(e.columns, column)
	}
}

func (e *enriching) mergeInto(target rawjson.Path) {
	e.target = target
	if nested, err := rawjson.Nest(nil, target, nil); err == nil && len(target) > 0 {
		e.opening = append([]byte{','}, nested[1:len(nested)-len(target)]...)
	}
}

func (e *enriching) planFor(t *lookup.Table, keys []keyPath) *plan {
	columns := t.Columns()
	p := e.plan.Load()
	if p != nil && len(p.columns) == len(columns) && (len(columns) == 0 || &p.columns[0] == &columns[0]) {
		return p
	}
	p = &plan{columns: columns}
	for _, name := range e.names(t) {
		p.added.Add(name)
		p.touched.Add(name)
	}
	for _, key := range keys {
		if p.touched.Add(key.name); key.path != nil {
			p.touched.Add(key.path[0].Name)
		}
	}
	e.plan.Store(p)
	return p
}

// names returns every top-level name that a row of t may add.
func (e *enriching) names(t *lookup.Table) (names []string) {
	if e.target != nil {
		return []string{e.target[0].Name}
	}
	prefix := string(rawjson.Text(slices.Concat([]byte(`"`), e.prefix, []byte(`"`))))
	for _, column := range t.Columns() {
		if e.fields == nil && !slices.Contains(t.Keys().Fields, column) {
			names = append(names, prefix+column)
		}
		for _, name := range e.fields[column] {
			names = append(names, prefix+string(rawjson.Text(name[:len(name)-1])))
		}
	}
	return names
}

// project appends the members to take from an object of a table, under their new names
// and each after a comma. Without fields, that is all of them but the ones in omit.
func (e *enriching) project(j *Job, dst, object []byte, omit []string) []byte {
	row := j.scanner.Peek(object)
	if e.fields != nil {
		for i := range row.Len() {
			for _, name := range e.fields[string(row.Name(i))] {
				dst = append(append(append(append(dst, ',', '"'), e.prefix...), name[1:]...), row.At(i)...)
			}
		}
		return dst
	}
	omitted := make([]int, 0, lookup.MaxKeyParts)
	for _, field := range omit {
		omitted = append(omitted, row.Index(field))
	}
	for i := range row.Len() {
		if !slices.Contains(omitted, i) {
			dst = append(append(append(dst, ',', '"'), e.prefix...), row.Member(i)[1:]...)
		}
	}
	return dst
}

// enclose makes an object of the members from start on, each of which comes after a comma.
func enclose(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, '{', '}')
	}
	dst[start] = '{'
	return append(dst, '}')
}

// appendRow appends the members that a row of t adds, each after a comma.
func (e *enriching) appendRow(j *Job, dst []byte, t *lookup.Table, row *lookup.Row) []byte {
	before, after, whole := row.WithoutKey()
	switch {
	case !whole || e.fields != nil || e.prefix != nil:
		return e.project(j, dst, row.JSON, t.Keys().Fields)
	case len(before) > 0:
		return append(append(append(dst, ','), before...), after...)
	case len(after) > 0:
		return append(append(dst, ','), after...)
	}
	return dst
}

// addRow appends the object base with a row of t merged in, by the job's plan. It reports whether that only added members at the end.
func (e *enriching) addRow(j *Job, dst []byte, base *rawjson.Value, t *lookup.Table, found *match) ([]byte, bool, error) {
	if !rawjson.IsObject(found.Row.JSON) {
		return e.merge(j, dst, base, found.Row.JSON, found.key)
	}
	if e.target == nil && !j.plan.added.Meets(base) { // base has its key, so it is not empty and a comma is due
		return append(e.appendRow(j, append(dst, base.Data[:len(base.Data)-1]...), t, &found.Row), '}'), true, nil
	}
	if e.opening != nil && !j.plan.added.Meets(base) {
		dst = append(append(dst, base.Data[:len(base.Data)-1]...), e.opening...)
		dst = enclose(e.appendRow(j, dst, t, &found.Row), len(dst))
		for range e.target {
			dst = append(dst, '}')
		}
		return dst, true, nil
	}
	j.buffers[0] = enclose(e.appendRow(j, j.buffers[0][:0], t, &found.Row), 0)
	return e.merge(j, dst, base, j.buffers[0], found.key)
}

// merge appends the object base with add merged in at the target. The slices of base in key never change.
func (e *enriching) merge(j *Job, dst []byte, base *rawjson.Value, add []byte, key [][]byte) (out []byte, extends bool, err error) {
	j.merger.Overwrite, j.merger.Protect, j.merger.Conflict = e.overwrite, key, j.tally.conflict
	out, err = j.merger.Merge(dst, base, e.target, add)
	return out, e.target != nil && base.Index(e.target[0].Name) < 0, err
}
