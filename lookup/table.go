// Package lookup holds immutable tables of JSON rows, and matches keys against
// them exactly or by longest prefix. It knows nothing of actors.
//
// Rows lie packed in an arena. Pages of a few thousand keys with a common prefix
// point into it, and a go-memdb database indexes the pages by that prefix.
package lookup

import (
	"sync"
	"sync/atomic"

	"github.com/atoll/atoll/internal/rawjson"
)

// Table is one version of a map. It never changes, and any number of goroutines may read it.
type Table struct {
	keys    Keys
	arena   arena
	index   *index
	pages   []*page
	columns columnSet
	rows    int
	bytes   int64
	depth   int

	sorted     func() []ref
	object     func() []byte
	lastSearch atomic.Pointer[search]
}

// Keys says how the table's keys are formed.
func (t *Table) Keys() *Keys { return &t.keys }

// Len is the number of rows.
func (t *Table) Len() int { return t.rows }

// Bytes is the memory that the rows and their index take.
func (t *Table) Bytes() int64 { return t.bytes }

// Depth is a bound on the nesting of a row.
func (t *Table) Depth() int { return t.depth }

// Columns lists every field that some row has, in first-seen order. It must not be changed.
func (t *Table) Columns() []string { return t.columns.names }

// HasColumn reports whether some row has that field.
func (t *Table) HasColumn(name string) bool { return t.columns.seen[name] }

// Get returns the row under a key as users write it; see AppendText.
func (t *Table) Get(key string) (Row, bool) {
	var found [1]Result
	new(Matcher).Match(t, Exact, t.keys.AppendParts(nil, rawjson.AppendString(nil, key), new(rawjson.Scanner)), found[:])
	return found[0].Row, found[0].Outcome == Hit
}

// Object returns the whole table as one JSON object, by key. It is built once, and must not be changed.
func (t *Table) Object() []byte { return t.object() }

func (t *Table) initViews() {
	t.sorted = sync.OnceValue(t.sort)
	t.object = sync.OnceValue(func() []byte {
		var s rawjson.Scanner
		out := append(make([]byte, 0, t.bytes), '{')
		for _, r := range t.sorted() {
			out = append(rawjson.AppendName(out, t.keys.textOf(t.arena.at(r), &s)), t.arena.at(r).row().JSON...)
		}
		return append(out, '}')
	})
}
