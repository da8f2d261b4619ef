package lookup

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/atoll/atoll/internal/rawjson"
)

// OnDuplicate says what two different rows under one key lead to.
type OnDuplicate uint8

// The choices for OnDuplicate.
const (
	Fail OnDuplicate = iota
	KeepFirst
	KeepLast
)

// Options are the rules for filling a table.
type Options struct {
	Keys        Keys
	OnDuplicate OnDuplicate
	// SkipMissingKey leaves out rows whose key is absent, null or "", which are otherwise errors.
	SkipMissingKey bool
	// MaxBytes, if above zero, limits the table's size.
	MaxBytes int64
}

// Builder collects the parts of a table, in order, and then indexes them.
type Builder struct {
	options Options
	arena   arena
	origins []origin
	columns columnSet
	rows    int
	bytes   int64
	depth   int
}

// NewBuilder starts an empty table.
func NewBuilder(o Options) *Builder { return &Builder{options: o} }

// Join adds a part after those joined before, and uses it up.
func (b *Builder) Join(p *Part) error {
	for _, records := range append(p.chunks, p.open) {
		b.store(records)
	}
	b.origins = append(b.origins, p.origin)
	b.columns.add(p.columns.names)
	b.rows, b.depth = b.rows+p.origin.rows, max(b.depth, p.depth)
	*p = Part{open: p.open}
	parts.Put(p)

	if limit := b.options.MaxBytes; limit > 0 && b.bytes+8*int64(slotsFor(b.rows)) > limit {
		return fmt.Errorf("the table passed maxBytes (%d) at row %d", limit, b.rows)
	}
	if len(b.arena) > refMask>>offsetBits {
		return fmt.Errorf("the table is too large to index at row %d", b.rows)
	}
	return nil
}

// store copies records into the arena, first into what the last chunk has left.
func (b *Builder) store(records []byte) {
	const least = 16 << 10 // a trickle of small parts shares chunks, since a ref has room for only so many
	b.bytes += int64(len(records))
	if last := len(b.arena) - 1; last >= 0 {
		chunk, n := b.arena[last], 0
		for n < len(records) && len(chunk)+n <= maxOffset && len(chunk)+n+record(records[n:]).size() <= cap(chunk) {
			n += record(records[n:]).size()
		}
		b.arena[last], records = append(chunk, records[:n]...), records[n:]
	}
	if len(records) >= least || len(b.arena) == 0 && len(records) > 0 {
		b.arena = append(b.arena, bytes.Clone(records))
	} else if len(records) > 0 {
		b.arena = append(b.arena, append(make([]byte, 0, least), records...))
	}
}

// Build indexes the rows, on all cores. It uses up the builder.
func (b *Builder) Build() (*Table, error) {
	pages, rows, clash := paginate(b.arena, b.rows, b.options.OnDuplicate)
	if clash != nil {
		return nil, b.duplicate(*clash)
	}
	if rows < b.rows*3/4 {
		return b.repack(pages, rows).Build()
	}
	index, err := newIndex(pages)
	if err != nil {
		return nil, err
	}
	t := &Table{keys: b.options.Keys, arena: b.arena, index: index, pages: pages,
		columns: b.columns, rows: rows, bytes: b.bytes, depth: b.depth}
	for _, p := range pages {
		t.bytes += 8 * int64(len(p.slots))
	}
	t.initViews()
	return t, nil
}

// BuildFrom joins a last part and builds the table.
func (b *Builder) BuildFrom(p *Part) (*Table, error) {
	if err := b.Join(p); err != nil {
		return nil, err
	}
	return b.Build()
}

// repack returns a builder of only the rows that the pages kept.
func (b *Builder) repack(pages []*page, rows int) *Builder {
	live := &Builder{options: b.options, columns: b.columns, rows: rows, depth: b.depth}
	for r := range refs(pages) {
		record := b.arena.at(r)
		live.store(record[:record.size()])
	}
	return live
}

// Place says where a row came from.
type Place struct {
	Source string
	Line   int
}

func (p Place) String() string {
	if p.Source == "" {
		return fmt.Sprintf("row %d", p.Line)
	}
	return fmt.Sprintf("%s:%d", p.Source, p.Line)
}

// DuplicateError says that two different rows have the same key.
type DuplicateError struct {
	Key    string
	Places [2]Place
	Rows   [2]string // shortened if long
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf(`the key %q has two different rows, %s %s and %s %s (onDuplicate "first" or "last" picks one)`,
		e.Key, e.Places[0], e.Rows[0], e.Places[1], e.Rows[1])
}

func (b *Builder) duplicate(clash [2]ref) error {
	e := &DuplicateError{Key: b.options.Keys.textOf(b.arena.at(clash[0]), new(rawjson.Scanner))}
	for i, r := range clash {
		before := 0
		b.arena.each(func(other ref) {
			if other < r {
				before++
			}
		})
		e.Places[i], e.Rows[i] = b.place(before), rawjson.Excerpt(b.arena.at(r).row().JSON)
	}
	return e
}

// place finds where the row with that many before it came from.
func (b *Builder) place(before int) Place {
	origins := b.origins
	for ; before >= origins[0].rows; origins = origins[1:] {
		before -= origins[0].rows
	}
	at, steps := Place{Source: origins[0].source}, origins[0].steps
	for range before + 1 {
		step, n := binary.Varint(steps)
		at.Line, steps = at.Line+int(step), steps[n:]
	}
	return at
}
