package template

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
)

// Run evaluates the references of a Set over a run of messages. One goroutine uses it at a time.
type Run struct {
	set      *Set
	tables   []*lookup.Table
	messages []rawjson.Value
	limit    int

	// Subscripts on maps are looked up for a window of messages at once, as the lookup actor does.
	from, to int
	results  []lookup.Result // window results for each probe
	keys     [][]byte
	matcher  lookup.Matcher
	scanner  rawjson.Scanner
}

const window = 32

// Start begins a run in which no result may pass limit bytes.
func (r *Run) Start(s *Set, tables []*lookup.Table, messages []rawjson.Value, limit int) {
	r.Stop()
	r.set, r.tables, r.messages, r.limit = s, tables, messages, limit
}

// Stop lets go of the messages and tables.
func (r *Run) Stop() {
	clear(r.results)
	clear(r.keys)
	r.scanner.Reset()
	r.tables, r.messages, r.results, r.keys, r.from, r.to = nil, nil, r.results[:0], r.keys[:0], 0, 0
}

// Value returns the JSON text that ref gives for message i, or nil if there is none.
func (r *Run) Value(ref *Ref, i int) ([]byte, error) {
	value, steps := ref.constant, ref.steps
	switch ref.root {
	case theMessage:
		if value = r.messages[i].Data; len(steps) > 0 && steps[0].by == nil {
			value, steps = r.scanner.Find(&r.messages[i], steps[0].path), steps[1:]
		}
	case mapEntry:
		if i < r.from || i >= r.to {
			r.lookAhead(i)
		}
		value = r.results[ref.index*(r.to-r.from)+i-r.from].Row.JSON
	case wholeMap:
		if t := r.tables[ref.index]; t.Bytes() > 2*int64(r.limit)+int64(32*t.Len()) {
			return nil, fmt.Errorf("with all of the map %q, %w", ref.name, batch.TooLargeError{Limit: r.limit})
		}
		return r.tables[ref.index].Object(), nil
	case aConstant:
	}
	for k := 0; k < len(steps) && value != nil; k++ {
		if steps[k].by == nil {
			value = r.scanner.FindIn(value, steps[k].path)
			continue
		}
		key, err := r.Value(steps[k].by, i)
		if err != nil {
			return nil, err
		}
		value = r.pick(value, key)
	}
	return value, nil
}

// pick takes the child of value that key names. As in a map, a number is tried as written, then in plain form.
func (r *Run) pick(value, key []byte) []byte {
	if rawjson.IsNull(key) || rawjson.IsObject(key) {
		return nil
	}
	name := string(rawjson.Text(key))
	if rawjson.IsArray(key) {
		list := new(rawjson.Scanner).Read(key)
		parts := make([][]byte, list.Len())
		for i := range parts {
			parts[i] = list.At(i)
		}
		if name = string(lookup.AppendText(nil, parts)); len(parts) < 2 {
			return nil
		}
	}
	position, err := strconv.Atoi(name)
	found := r.scanner.FindIn(value, rawjson.Path{{Name: name, Index: position, IsIndex: err == nil && position >= 0}})
	if found == nil && rawjson.IsNumber(key) && !rawjson.IsPlain(key) {
		if plain, ok := rawjson.AppendPlain(nil, key); ok {
			return r.pick(value, plain)
		}
	}
	return found
}

func (r *Run) lookAhead(from int) {
	r.from, r.to = from, min(from+window, len(r.messages))
	n := r.to - r.from
	r.results = slices.Grow(r.results[:0], n*len(r.set.probes))[:n*len(r.set.probes)]
	for k, p := range r.set.probes {
		table := r.tables[p.table]
		clear(r.keys)
		r.keys = r.keys[:0]
		r.scanner.Reset()
		for i := r.from; i < r.to; i++ {
			key, _ := r.Value(p.key, i) // only a whole map can fail, and an object is no key
			r.keys = table.Keys().AppendParts(r.keys, key, &r.scanner)
		}
		r.matcher.Match(table, lookup.Exact, r.keys, r.results[k*n:][:n])
	}
}

// Append appends t, filled in for message i.
func (r *Run) Append(dst []byte, t *Template, i int) ([]byte, error) {
	start := len(dst)
	for k := range t.pieces {
		p := &t.pieces[k]
		if dst = append(dst, p.literal...); p.ref == nil {
			break
		}
		value, err := r.Value(p.ref, i)
		if err != nil {
			return dst, err
		}
		if len(dst)-start+len(value) > r.limit {
			return dst, batch.TooLargeError{Limit: r.limit}
		}
		dst = appendValue(dst, value, p.inText)
	}
	return dst, nil
}

// AppendText appends t, filled in for message i. If check is set, it must accept the text of each reference.
func (r *Run) AppendText(dst []byte, t *Text, i int, check func(text []byte) error) ([]byte, error) {
	for _, p := range t.pieces {
		if dst = append(dst, p.literal...); p.ref == nil {
			break
		}
		value, err := r.Value(p.ref, i)
		if err == nil && check != nil {
			err = check(textOf(value))
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, textOf(value)...)
	}
	return dst, nil
}
