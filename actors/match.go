package actors

import (
	"fmt"
	"slices"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// keyPath is where a row has its key: the top-level field called name or, failing that, the path that name spells.
type keyPath struct {
	name string
	path rawjson.Path
}

// newKeyPath takes a name that is no path, such as "Price [EUR]", as only a field's name.
func newKeyPath(name string) keyPath {
	path, err := rawjson.ParsePath(name)
	if err != nil || len(path) == 1 && path[0].Name == name {
		path = nil
	}
	return keyPath{name, path}
}

func (k *keyPath) find(row *rawjson.Value, s *rawjson.Scanner) []byte {
	if raw := row.Get(k.name); raw != nil || k.path == nil || !row.IsObject() {
		return raw
	}
	return s.Find(row, k.path)
}

// column is the top-level field that a flat record would have the key in.
func (k *keyPath) column() string {
	if len(k.path) == 1 {
		return k.path[0].Name
	}
	return k.name
}

// matching is how an actor finds the table's row for each of its own. Every actor that looks up uses it.
type matching struct {
	how  lookup.Match
	keys []keyPath
	// whole, if set, gives the key in place of keys.
	whole func(row *rawjson.Value) []byte
}

// window holds the answers for a run of rows, which are looked up together because that is faster.
type window struct {
	from, to int
	parts    int
	keys     [][]byte
	results  []lookup.Result
	rows     []rawjson.Value
}

const windowSize = 64

func (w *window) reset() {
	clear(w.keys)
	clear(w.results)
	clear(w.rows)
	w.from, w.to, w.keys, w.results, w.rows = 0, 0, w.keys[:0], w.results[:0], w.rows[:0]
}

func (m *matching) fill(j *Job, w *window, t *lookup.Table, rows []rawjson.Value) {
	clear(w.keys)
	clear(w.results)
	w.keys, w.parts = w.keys[:0], t.Keys().Parts()
	for i := range rows {
		if m.whole != nil {
			w.keys = append(w.keys, m.whole(&rows[i]))
		}
		for k := range m.keys {
			w.keys = append(w.keys, m.keys[k].find(&rows[i], &j.scanner))
		}
	}
	w.results = slices.Grow(w.results[:0], len(rows))[:len(rows)]
	j.matcher.Match(t, m.how, w.keys, w.results)
}

// match is the answer for one row.
type match struct {
	lookup.Result
	key [][]byte // the parts of the row's key, as slices of it
}

// take counts and returns the answer for row i.
func (w *window) take(j *Job, i int, to *match) {
	i -= w.from
	to.Result, to.key = w.results[i], w.keys[i*w.parts:(i+1)*w.parts]
	j.tally.add(to.Outcome, to.key, j.lookups)
}

// message looks up message i of the job in t, which must be the same for all its messages.
func (m *matching) message(j *Job, t *lookup.Table, i int) *match {
	w := &j.messages
	if i >= w.to {
		w.from, w.to = i, min(i+windowSize, len(j.values))
		m.fill(j, w, t, j.values[w.from:w.to])
	}
	w.take(j, i, &j.match)
	return &j.match
}

// elements appends an array with what each makes of every element of list. An element may come to nothing.
func (m *matching) elements(j *Job, dst []byte, t *lookup.Table, list *rawjson.Value,
	each func(dst []byte, row *rawjson.Value, found *match) ([]byte, error),
) ([]byte, error) {
	w := &j.rows
	w.reset()
	return eachElement(j, dst, list, func(dst []byte, i int) ([]byte, error) {
		if i >= w.to {
			w.from, w.to, w.rows = i, min(i+windowSize, list.Len()), w.rows[:0]
			for k := w.from; k < w.to; k++ {
				w.rows = append(w.rows, list.Elem(k))
			}
			m.fill(j, w, t, w.rows)
		}
		w.take(j, i, &j.match)
		return each(dst, &w.rows[i-w.from], &j.match)
	})
}

// eachElement appends to the job's output an array with what each makes of every element of list.
func eachElement(j *Job, dst []byte, list *rawjson.Value, each func(dst []byte, i int) ([]byte, error)) ([]byte, error) {
	dst = append(dst, '[')
	for i := range list.Len() {
		before := len(dst)
		dst = rawjson.Separate(dst)
		start := len(dst)
		var err error
		if dst, err = each(dst, i); err != nil {
			return dst, fmt.Errorf("element [%d]: %w", i, err)
		}
		if len(dst) == start {
			dst = dst[:before]
		}
		if err := j.fits(dst); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}
