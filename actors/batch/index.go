package batch

import (
	"slices"

	"github.com/atoll/atoll/internal/rawjson"
)

// Check validates the messages of a source's batch. Those that are not JSON or
// are larger than limit move to Faults; the rest then take one line each.
// The runtime calls it when the batch enters; a second call costs nothing.
func (b *Batch) Check(limit int) {
	if b.indexed {
		return
	}
	b.values = slices.Grow(b.values[:0], len(b.spans))[:len(b.spans)]
	kept := 0
	for _, s := range b.spans {
		data := b.Data[s.start:s.end]
		var err error
		if len(data) > limit {
			err = TooLargeError{limit}
		} else {
			err = b.scan(&b.values[kept], data)
		}
		if err != nil {
			b.Faults = append(b.Faults, Fault{s.from, data, err})
			continue
		}
		b.spans[kept] = s
		kept++
	}
	b.spans, b.values, b.indexed, b.depth = b.spans[:kept], b.values[:kept], true, b.scanner.Depth()
}

func (b *Batch) scan(v *rawjson.Value, data []byte) error {
	err := b.scanner.Scan(v, data)
	if err == nil && b.scanner.Multiline() {
		return b.scanner.Scan(v, rawjson.AppendCompact(make([]byte, 0, len(data)), v.Data))
	}
	return err
}

// Values returns the messages of a checked or derived batch with their fields located.
func (b *Batch) Values() []rawjson.Value { return b.Locate(nil) }

// Locate is Values for a reader of only some top-level names, or with nil of all.
// Members that earlier actors added under other names may be left out, so a chain need not read them.
func (b *Batch) Locate(names *rawjson.NameSet) []rawjson.Value {
	if b.indexed {
		return b.values
	}
	skip := names != nil
	for from := b; skip && !from.indexed; from = from.parent {
		skip = from.added != nil && from.added.Apart(names)
	}
	b.values = slices.Grow(b.values[:0], len(b.spans))[:len(b.spans)]
	for i := range b.spans {
		s := &b.spans[i]
		switch v, data := &b.values[i], b.Data[s.start:s.end]; {
		case !s.extends || b.parent.values == nil:
			_ = b.scanner.Scan(v, data) // it is valid
		case skip && b.parent.values[s.from].Len() > 0:
			v.Stretch(&b.parent.values[s.from], data)
		default:
			b.scanner.Extend(v, &b.parent.values[s.from], data)
		}
	}
	b.indexed = !skip
	return b.values
}

// Depth is a bound on the nesting of the messages of a checked or derived batch.
func (b *Batch) Depth() int { return b.depth }

// Derive returns an empty batch for what an actor makes of b's messages, nested
// no deeper than depth. If added is set, it has every name that the actor adds when
// it extends a message. The batch must be released before b is.
func (b *Batch) Derive(depth int, added *rawjson.NameSet) *Batch {
	out := New()
	out.Source, out.Envelopes, out.parent, out.depth, out.added = b.Source, b.Envelopes, b, depth, added
	if n := len(b.Data); cap(out.Data) < n { // in one step, since append would take twenty
		out.Data = make([]byte, 0, n+min(n, 2*Size))
	}
	out.spans = slices.Grow(out.spans, min(len(b.spans), maxCount))
	return out
}

// Shed frees the messages of a derived batch. It then serves only to trace the origins of those made from it.
func (b *Batch) Shed() { b.Data, b.values, b.scanner = nil, nil, rawjson.Scanner{} }

// Put takes data, which is a derived batch's Data with one valid message on one
// line appended, as made from message i of the parent. With extends, the message
// is the parent's object with nothing changed but members added at its end.
func (b *Batch) Put(data []byte, i int, extends bool) {
	b.spans = append(b.spans, span{len(b.Data), len(data), i, extends})
	b.Data = append(data, '\n')
}

// Truncate drops all but the first n messages of a derived batch.
func (b *Batch) Truncate(n int) {
	if n < len(b.spans) {
		b.Data, b.spans = b.Data[:b.spans[n].start], b.spans[:n]
	}
}
