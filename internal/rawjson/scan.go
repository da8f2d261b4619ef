package rawjson

import (
	"bytes"
	"slices"
)

// Scanner validates JSON and notes the children of the top value in one pass.
// It accepts what jsontext accepts with duplicate names allowed, to MaxDepth.
// The values that it returns stay good until Reset. The zero Scanner is ready.
type Scanner struct {
	members, elements []child

	peeked      Value
	whole, tail memory // of objects, and of the members added to them

	// The flags lie apart, or the compiler reads two at once, which stalls just after each was written.
	escaped bool
	deepest int
	spaced  bool
	closers [MaxDepth + 24]byte // the bracket that ends each open container
	broken  bool
}

// Reset frees the space of earlier values for reuse.
func (s *Scanner) Reset() {
	const keep = 1 << 16 // one giant message must not pin its index for good
	if cap(s.members)+cap(s.elements) > keep {
		s.members, s.elements = nil, nil
	}
	s.members, s.elements, s.deepest = s.members[:0], s.elements[:0], 0
	s.peeked.Data = nil
}

// Depth is the deepest nesting seen since Reset.
func (s *Scanner) Depth() int { return s.deepest }

// Multiline reports whether the last value scanned has a line break in it.
func (s *Scanner) Multiline() bool { return s.broken }

// Scan checks that data is one JSON value, and indexes it into v.
func (s *Scanner) Scan(v *Value, data []byte) error {
	d := Trim(data)
	s.escaped, s.spaced, s.broken = false, false, false
	first, deepest := len(s.members), s.deepest
	var end int
	if IsArray(d) {
		firstElement := len(s.elements)
		end, v.shape = s.array(d)
		v.children, v.inner = s.elements[firstElement:], s.members[first:]
	} else {
		end, v.shape = s.read(&s.whole, d, 0, 0)
		v.children, v.inner = s.members[first:], nil
	}
	v.Data, v.escaped, v.spaced, v.partial = d, s.escaped, s.spaced, false
	if end != len(d) {
		tooDeep := s.deepest > MaxDepth
		s.members, s.deepest = s.members[:first], deepest
		return explain(data, tooDeep)
	}
	return nil
}

// Read indexes text that is known to be valid.
func (s *Scanner) Read(valid []byte) (v Value) {
	if err := s.Scan(&v, valid); err != nil {
		return Value{Data: valid}
	}
	return v
}

// Peek is Read for a value that is needed only until the scanner is next used, so that it takes no lasting space.
func (s *Scanner) Peek(valid []byte) *Value {
	members, elements := len(s.members), len(s.elements)
	if s.Scan(&s.peeked, valid) != nil {
		s.peeked = Value{Data: valid}
	}
	s.members, s.elements = s.members[:members], s.elements[:elements]
	return &s.peeked
}

// Whole returns v with all its members located, as Peek does, also if it was stretched.
func (s *Scanner) Whole(v *Value) *Value {
	if v.partial {
		return s.Peek(v.Data)
	}
	return v
}

// Extend indexes data, which is valid and is the object base with zero or more
// members added at its end. Only the added text is read.
func (s *Scanner) Extend(v, base *Value, data []byte) {
	first := len(s.members)
	s.members = append(s.members, base.children...)
	s.escaped, s.spaced = base.escaped, base.spaced
	resume := 0
	if n := len(base.children); n > 0 {
		resume = int(base.children[n-1].end)
	}
	v.shape = base.shape
	if len(data) > len(base.Data) || base.partial {
		_, added := s.read(&s.tail, data, resume, 0)
		if v.shape = added; resume > 0 {
			v.shape = added.after(base.shape)
		}
	}
	v.Data, v.children, v.inner, v.escaped, v.spaced, v.partial = data, s.members[first:], nil, s.escaped, s.spaced, false
}

// array reads a top-level array, noting each element and its members. It returns the shape that all its elements share, if any.
func (s *Scanner) array(d []byte) (end int, shared *shape) {
	s.deepest = max(s.deepest, 1)
	first, count := len(s.members), 0
	i := s.space(d, 1)
	if at(d, i) == ']' {
		return i + 1, nil
	}
	for {
		from := len(s.members) - first
		n, shape := s.read(&s.whole, d[i:], 0, 1)
		if n < 0 {
			return -1, nil
		}
		if count++; count > 1 && shape != shared {
			shape = nil
		}
		shared = shape
		if count == manyChildren {
			s.members, s.elements = reserve(s.members, from, i, len(d)), reserve(s.elements, count, i, len(d))
		}
		s.elements = append(s.elements, child{uint32(from), uint32(len(s.members) - first), uint32(i), uint32(i + n)})
		i = s.space(d, i+n)
		switch at(d, i) {
		case ',':
			i = s.space(d, i+1)
		case ']':
			return i + 1, shared
		default:
			return -1, nil
		}
	}
}

const manyChildren = 1 << 14

// reserve makes room for the children of a giant value at once, going by the count
// in the part that was read. Growing by append would take several times the memory.
func reserve(children []child, count, read, total int) []child {
	return slices.Grow(children, int(1.1*float64(count)*float64(total-read)/float64(read)))
}

// walk reads the value at the start of d, which lies inside floor containers,
// and returns its end, or -1. If the value is an object, it notes the members.
// A start above 0 resumes after the member of that object which ends there.
func (s *Scanner) walk(d []byte, start, floor int) int {
	i, depth, top := start, floor, -1
	var name, count int
	if IsObject(d) {
		top = floor + 1
	}
	if start > 0 {
		depth = top
		s.closers[depth] = '}'
		goto next
	}

value:
	if c := at(d, i); c|0x20 != '{' { // nor [
		if i = scalar(d, i); i < 0 {
			return -1
		}
	} else {
		if depth++; depth > s.deepest {
			if s.deepest = depth; depth > MaxDepth {
				return -1
			}
		}
		s.closers[depth] = c + 2 // the closing bracket in ASCII
		if i++; at(d, i) <= ' ' {
			i = s.space(d, i)
		}
		switch first := at(d, i); {
		case first == c+2:
			i++
			depth--
		case c == '{':
			goto member
		case isDigit(first) || first == '-':
			end := leadingNumbers(d, i)
			s.spaced = s.spaced || bytes.IndexByte(d[i:end], ' ') >= 0
			i = s.space(d, end)
			fallthrough
		default:
			goto value
		}
	}

ended:
	if depth == floor {
		return i
	}
	if depth == top {
		s.members[len(s.members)-1].end = uint32(i)
	}

next:
	if at(d, i) <= ' ' {
		i = s.space(d, i)
	}
	if c := at(d, i); c != ',' {
		if c != s.closers[depth] {
			return -1
		}
		i++
		depth--
		goto ended
	}
	if i++; at(d, i) <= ' ' {
		i = s.space(d, i)
	}
	if s.closers[depth] == ']' {
		goto value
	}

member:
	if at(d, i) != '"' {
		return -1
	}
	name = i + 1
	if i = plain(d, name); at(d, i) != '"' {
		if i = restOfString(d, i); i < 0 {
			return -1
		}
		s.escaped = s.escaped || depth == top && bytes.IndexByte(d[name:i], '\\') >= 0
	}
	{
		nameEnd := i
		if i++; at(d, i) != ':' {
			if i = s.space(d, i); at(d, i) != ':' {
				return -1
			}
		}
		if i++; at(d, i) <= ' ' {
			i = s.space(d, i)
		}
		if depth == top {
			if count++; count == manyChildren && floor == 0 {
				s.members = reserve(s.members, count, i, len(d))
			}
			s.members = append(s.members, child{from: uint32(name), to: uint32(nameEnd), start: uint32(i)})
		}
	}
	goto value
}

// space skips white space, and notes what kind it met.
func (s *Scanner) space(d []byte, i int) int {
	for ; i < len(d); i++ {
		if c := d[i]; c == '\n' || c == '\r' {
			s.broken = true
		} else if c != ' ' && c != '\t' {
			break
		}
		s.spaced = true
	}
	return i
}
