package rawjson

import (
	"bytes"
	"slices"
)

// layout is an object with holes for its strings, numbers and literals. The objects of a
// stream mostly share one. Text that has the same bytes between valid scalars is valid too,
// and checking that is some three times quicker than walking it.
type layout struct {
	gaps    []gap // with a scalar between each two
	members []place
	shape   shape

	depth           int
	escaped, spaced bool
}

// gap is the text between two scalars.
type gap struct {
	text        []byte
	words, mask [2]uint64 // its first 16 bytes
	at          uint32    // where it was last found
}

// place is a member, by offsets from the gap that its name is in and the one that it ends in.
type place struct {
	child
	first, last *gap
}

// shape stands for the names of an object, and remembers what was last asked about them.
type shape struct {
	sought string
	found  int
	set    *NameSet
	meets  bool

	before, joined *shape
}

// after returns the shape of an object with the names of before, and then these.
func (s *shape) after(before *shape) *shape {
	if s == nil || before == nil {
		return nil
	}
	if s.before != before {
		s.before, s.joined = before, new(shape)
	}
	return s.joined
}

// memory is the layout that a scanner expects.
type memory struct {
	layout *layout
	misses uint // in a row
}

// read is walk, by way of the expected layout if the text has it. Then it also returns the shape.
//
// A few misses in a row make it learn anew. After many, it seldom tries, so a stream with no pattern pays little.
func (s *Scanner) read(m *memory, d []byte, start, floor int) (end int, known *shape) {
	if !IsObject(d) {
		return s.walk(d, start, floor), nil
	}
	if l := m.layout; l != nil && (m.misses < 16 || m.misses%16 == 0) {
		if end = l.follow(d, start); end >= 0 {
			s.members = l.appendMembers(s.members)
			s.deepest, s.escaped, s.spaced, m.misses = max(s.deepest, floor+l.depth), s.escaped || l.escaped, s.spaced || l.spaced, 0
			return end, &l.shape
		}
	}
	first := len(s.members)
	end = s.walk(d, start, floor)
	if m.misses++; end >= 0 && (m.misses == 4 || m.misses%64 == 0) {
		m.layout = learn(d[:end], start, s.members[first:])
	}
	return end, nil
}

// follow returns the end of the text from i on if that has this layout, or -1.
func (l *layout) follow(d []byte, i int) int {
	for k := 0; ; {
		g := &l.gaps[k]
		if g.at = uint32(i); len(g.text) <= 16 && i+16 <= len(d) {
			if (word(d, i)^g.words[0])&g.mask[0]|(word(d, i+8)^g.words[1])&g.mask[1] != 0 {
				return -1
			}
		} else if !bytes.HasPrefix(d[i:], g.text) {
			return -1
		}
		i += len(g.text)
		if k++; k == len(l.gaps) {
			return i
		}
		if at(d, i) == '"' { // the usual string, without a call
			if end := plain(d, i+1); at(d, end) == '"' {
				i = end + 1
				continue
			}
		}
		if i = scalar(d, i); i < 0 {
			return -1
		}
	}
}

// appendMembers appends the members of the text that was last followed.
func (l *layout) appendMembers(dst []child) []child {
	first := len(dst)
	if cap(dst)-first < len(l.members) {
		dst = slices.Grow(dst, len(l.members)+min(3*first, 1<<16))
	}
	dst = dst[:first+len(l.members)]
	for i, added := 0, dst[first:]; i < len(added); i++ {
		p := &l.members[i]
		at := p.first.at
		added[i] = child{at + p.from, at + p.to, at + p.start, p.last.at + p.end}
	}
	return dst
}

// learn returns the layout of the valid object d from start on, or nil if that is too large or spans lines.
func learn(d []byte, start int, members []child) *layout {
	const maxGaps, maxText, maxDepth = 1024, 32 << 10, 64
	l, depth, size := &layout{depth: min(start, 1)}, min(start, 1), 0
	add := func(from, to int) {
		g := gap{text: bytes.Clone(d[from:min(to, from+maxText+1)]), at: uint32(from)}
		for i, c := range g.text[:min(len(g.text), 16)] {
			g.words[i/8], g.mask[i/8] = g.words[i/8]|uint64(c)<<(i%8*8), g.mask[i/8]|0xFF<<(i%8*8)
		}
		l.gaps, size = append(l.gaps, g), size+to-from
	}
	from := start
	for i := start; i < len(d) && len(l.gaps) <= maxGaps; i++ {
		switch d[i] {
		case '\n', '\r':
			return nil
		case '{', '[':
			depth++
			l.depth = max(l.depth, depth)
		case '}', ']':
			depth--
		case ' ', '\t':
			l.spaced = true
		case ',', ':':
		default:
			end := scalar(d, i)
			if at(Trim(d[end:]), 0) != ':' {
				add(from, i)
				from = end
			} else if bytes.IndexByte(d[i:end], '\\') >= 0 {
				l.escaped = true
			}
			i = end - 1
		}
	}
	if add(from, len(d)); len(l.gaps) > maxGaps || size > maxText || l.depth > maxDepth {
		return nil
	}
	k := 0
	reach := func(offset uint32) *gap {
		for k+1 < len(l.gaps) && l.gaps[k+1].at <= offset {
			k++
		}
		return &l.gaps[k]
	}
	for _, c := range members {
		first, last := reach(c.from), reach(c.end)
		l.members = append(l.members, place{child{c.from - first.at, c.to - first.at, c.start - first.at, c.end - last.at}, first, last})
	}
	return l
}
