package lookup

import "encoding/binary"

// Row is what a table holds under one key. It must not be changed.
type Row struct {
	// JSON is the row as compact text: an object, or any value if it was stored with Put.
	JSON []byte

	cutFrom, cutTo uint32
}

// WithoutKey returns the two pieces that together are the row's members less
// those of its primary key. It fails if the fields of a composite key lie apart.
func (r *Row) WithoutKey() (before, after []byte, ok bool) {
	if r.cutFrom == 0 {
		return nil, nil, false
	}
	return r.JSON[1:r.cutFrom], r.JSON[r.cutTo : len(r.JSON)-1], true
}

// ref is the place of a record in an arena: its chunk, then its offset.
type ref uint64

const (
	offsetBits = 20
	refBits    = 40
	refMask    = 1<<refBits - 1
	maxOffset  = 1<<offsetBits - 1
)

// arena holds records in chunks that have no pointers, so the collector never reads them.
type arena [][]byte

func (a arena) at(r ref) record { return a[r&refMask>>offsetBits][r&maxOffset:] }

// each calls f on every record, in the order of the source.
func (a arena) each(f func(ref)) {
	for c, chunk := range a {
		for at := 0; at < len(chunk); at += record(chunk[at:]).size() {
			f(ref(c)<<offsetBits | ref(at))
		}
	}
}

// record starts with a header and goes on with the row's JSON. The key is a
// range of that text if it stands there in its index form; else it follows.
type record []byte

// header is stored after the row's length, as five bytes in all or, after the byte wide, as five 32-bit numbers.
type header struct{ keyFrom, keyTo, cutFrom, cutTo uint32 }

const wide = 0xFF

func (h header) append(dst []byte, rowLen uint32) []byte {
	if max(rowLen, h.keyTo) < wide {
		return append(dst, byte(rowLen), byte(h.keyFrom), byte(h.keyTo), byte(h.cutFrom), byte(h.cutTo))
	}
	dst = append(dst, wide)
	for _, n := range [...]uint32{rowLen, h.keyFrom, h.keyTo, h.cutFrom, h.cutTo} {
		dst = binary.LittleEndian.AppendUint32(dst, n)
	}
	return dst
}

func (r record) word(i int) uint32 { return binary.LittleEndian.Uint32(r[1+4*i:]) }

func (r record) key() []byte {
	if r[0] != wide {
		return r[5:][r[1]:r[2]]
	}
	return r[21:][r.word(1):r.word(2)]
}

func (r record) row() Row {
	if n := r[0]; n != wide {
		return Row{r[5:][:n:n], uint32(r[3]), uint32(r[4])}
	}
	n := r.word(0)
	return Row{r[21:][:n:n], r.word(3), r.word(4)}
}

func (r record) size() int {
	if r[0] != wide {
		return 5 + int(max(r[0], r[2]))
	}
	return 21 + int(max(r.word(0), r.word(2)))
}
