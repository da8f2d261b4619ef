package lookup

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/atoll/atoll/internal/rawjson"
)

// Part is a run of rows being packed for a Builder. Parts can be filled on several goroutines.
type Part struct {
	options *Options
	origin  origin
	chunks  arena
	open    []byte // the chunk being filled
	columns columnSet
	depth   int
	line    int

	shape   []string      // the field names of the last row, which the next one mostly shares
	last    rawjson.Value // a row of that shape
	keyAt   []int         // where the key's fields are in that shape, or -1
	scanner rawjson.Scanner
	tidied  rawjson.Value
	key     []byte
	scratch [2][]byte
}

// origin says where the rows of a part came from, for error messages.
type origin struct {
	source string
	rows   int
	steps  []byte // from each row's line to the next, as varints
}

type columnSet struct {
	names []string
	seen  map[string]bool
}

func (c *columnSet) add(names []string) {
	for _, name := range names {
		if !c.seen[name] {
			if c.seen == nil {
				c.seen = map[string]bool{}
			}
			c.seen[name], c.names = true, append(c.names, name)
		}
	}
}

var parts = sync.Pool{New: func() any { return new(Part) }}

// Part starts a run of rows from the named source, nested no deeper than depth.
// Unlike the rest of a Builder, it may be called from any goroutine.
func (b *Builder) Part(source string, depth int) *Part {
	p := parts.Get().(*Part)
	*p = Part{options: &b.options, origin: origin{source: source}, depth: depth, open: p.open[:0]}
	return p
}

// Add stores a row under the key that it holds. Errors do not say where the row is: the caller knows.
func (p *Part) Add(row *rawjson.Value, line int) error {
	if !row.IsObject() {
		return fmt.Errorf("a row must be an object, not %s: %s", rawjson.Kind(row.Data), rawjson.Excerpt(row.Data))
	}
	row = p.tidy(row)
	keys := &p.options.Keys
	p.key = p.key[:0]
	for part, i := range p.keyAt {
		var raw []byte
		if i >= 0 {
			raw = row.At(i)
		}
		if rawjson.IsNull(raw) || string(raw) == `""` {
			if p.options.SkipMissingKey {
				return nil
			}
			return fmt.Errorf(`the row has no value for the primary key %q (onMissingKey "skip" leaves such rows out): %s`,
				keys.Fields[part], rawjson.Excerpt(row.Data))
		}
		if err := p.addKeyPart(raw, part); err != nil {
			return fmt.Errorf("the primary key %q %w", keys.Fields[part], err)
		}
	}
	h := p.cut(row)
	if raw := row.At(p.keyAt[0]); bytes.HasPrefix(raw[1:], p.key) {
		h.keyFrom = uint32(rawjson.Offset(row.Data, raw)) + 1
	} else if bytes.Equal(raw, p.key) {
		h.keyFrom = uint32(rawjson.Offset(row.Data, raw))
	}
	p.pack(h, row.Data, line)
	return nil
}

// Put stores any JSON value under key, which is JSON too, in a table whose Keys name no fields.
func (p *Part) Put(key []byte, value *rawjson.Value, line int) error {
	p.key = p.key[:0]
	if err := p.addKeyPart(key, 0); err != nil {
		return fmt.Errorf("the key %w", err)
	}
	p.pack(header{cutFrom: 1, cutTo: 1}, p.tidy(value).Data, line)
	return nil
}

func (p *Part) addKeyPart(raw []byte, part int) error {
	if !IsKey(raw) {
		return fmt.Errorf("is %s; a key must be text, a number or a boolean", rawjson.Kind(raw))
	}
	text, ok := plainText(raw)
	if !ok {
		return fmt.Errorf("is %s, whose exponent is past the limit of %d", rawjson.Excerpt(raw), rawjson.MaxExponent)
	}
	if p.key, ok = p.options.Keys.appendPart(p.key, text, part); !ok {
		return fmt.Errorf("is %s, which is not an IP address or network", rawjson.Excerpt(raw))
	}
	return nil
}

// tidy returns a value without white space or repeated names, and makes its shape the current one.
func (p *Part) tidy(v *rawjson.Value) *rawjson.Value {
	if v.Spaced() {
		p.scratch[0] = rawjson.AppendCompact(p.scratch[0][:0], v.Data)
		v = p.reread(p.scratch[0])
	}
	if !v.IsObject() || v.SameNames(&p.last) {
		return v
	}
	if p.last = *v; p.hasShape(v) {
		return v
	}
	if p.scratch[1] = rawjson.AppendDistinct(p.scratch[1][:0], v); len(p.scratch[1]) < len(v.Data) {
		v, p.last = p.reread(p.scratch[1]), rawjson.Value{}
	}
	p.shape, p.keyAt = make([]string, v.Len()), p.keyAt[:0]
	for i := range p.shape {
		p.shape[i] = string(v.Name(i))
	}
	for _, field := range p.options.Keys.Fields {
		p.keyAt = append(p.keyAt, slices.Index(p.shape, field))
	}
	p.columns.add(p.shape)
	return v
}

func (p *Part) reread(valid []byte) *rawjson.Value {
	p.scanner.Reset()
	p.tidied = p.scanner.Read(valid)
	return &p.tidied
}

func (p *Part) hasShape(v *rawjson.Value) bool {
	if p.shape == nil || v.Len() != len(p.shape) {
		return false
	}
	for i, name := range p.shape {
		if string(v.Name(i)) != name {
			return false
		}
	}
	return true
}

// cut marks the text to leave out for a row without its key: the key's members and one comma.
func (p *Part) cut(row *rawjson.Value) header {
	first, last := slices.Min(p.keyAt), slices.Max(p.keyAt)
	if last-first >= len(p.keyAt) {
		return header{}
	}
	from := rawjson.Offset(row.Data, row.Member(first))
	to := rawjson.Offset(row.Data, row.At(last)) + len(row.At(last))
	if first > 0 {
		from--
	} else if last < row.Len()-1 {
		to++
	}
	return header{cutFrom: uint32(from), cutTo: uint32(to)}
}

// pack appends a record. A zero h.keyFrom means that p.key is not in the row's text.
func (p *Part) pack(h header, row []byte, line int) {
	if len(p.open) > maxOffset {
		p.chunks, p.open = append(p.chunks, bytes.Clone(p.open)), p.open[:0]
	}
	if cap(p.open)-len(p.open) < 2*len(row) && cap(p.open) < maxOffset { // append would grow it in many small steps
		p.open = slices.Grow(p.open, 3*len(p.open))
	}
	var key []byte
	if h.keyFrom == 0 {
		h.keyFrom, key = uint32(len(row)), p.key
	}
	h.keyTo = h.keyFrom + uint32(len(p.key))
	p.open = append(append(h.append(p.open, uint32(len(row))), row...), key...)
	p.origin.rows++
	p.origin.steps, p.line = binary.AppendVarint(p.origin.steps, int64(line-p.line)), line
}
