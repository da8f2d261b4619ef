package rawjson

import "encoding/binary"

// NameSet is a set of member names that is quick to say no. The zero set is empty.
type NameSet struct {
	filter [64]uint64
	names  map[string]struct{}
}

// signature picks one of the filter's bits by a name's length and its first and last four bytes.
func signature(name []byte) uint64 {
	n := len(name)
	x := uint64(n)
	if n >= 4 {
		x += uint64(binary.LittleEndian.Uint32(name))<<32 | uint64(binary.LittleEndian.Uint32(name[n-4:]))
	} else if n > 0 {
		x += uint64(name[0])<<8 | uint64(name[n-1])<<16
	}
	return x * 0x9E3779B97F4A7C15 >> 52
}

// Add puts name in the set.
func (s *NameSet) Add(name string) {
	if s.names == nil {
		s.names = map[string]struct{}{}
	}
	bit := signature([]byte(name))
	s.filter[bit/64] |= 1 << (bit % 64)
	s.names[name] = struct{}{}
}

// Meets reports whether the object v has a member whose name is in the set.
// The set must not change after that.
func (s *NameSet) Meets(v *Value) bool {
	if v.shape == nil {
		return s.meets(v)
	}
	if known := v.shape; known.set != s {
		known.set, known.meets = s, s.meets(v)
	}
	return v.shape.meets
}

func (s *NameSet) meets(v *Value) bool {
	if v.escaped {
		for i := range v.children {
			if s.Has(string(v.Name(i))) {
				return true
			}
		}
		return false
	}
	data := v.Data
	for _, c := range v.children {
		if bit := signature(data[c.from:c.to]); s.filter[bit/64]&(1<<(bit%64)) != 0 && s.Has(string(data[c.from:c.to])) {
			return true
		}
	}
	return false
}

// Apart reports whether the sets surely have no name in common. A false says nothing.
func (s *NameSet) Apart(other *NameSet) bool {
	var common uint64
	for i := range s.filter {
		common |= s.filter[i] & other.filter[i]
	}
	return common == 0
}

// Has reports whether name is in the set.
func (s *NameSet) Has(name string) bool {
	_, ok := s.names[name]
	return ok
}

// finder finds the members of one object by name, through a map if the object is
// wide, so that matching two objects never takes quadratic time.
type finder struct {
	v      *Value
	byName map[string]int
}

func newFinder(v *Value, searches int) finder {
	f := finder{v: v}
	if min(v.Len(), searches) > 24 {
		f.byName = make(map[string]int, v.Len())
		for i := range v.children {
			f.byName[string(v.Name(i))] = i + 1
		}
	}
	return f
}

func (f finder) last(name []byte) int {
	if f.byName != nil {
		return f.byName[string(name)] - 1
	}
	for i := f.v.Len() - 1; i >= 0; i-- {
		if c := &f.v.children[i]; (int(c.to-c.from) == len(name) || f.v.escaped) && string(f.v.Name(i)) == string(name) {
			return i
		}
	}
	return -1
}

// AppendDistinct appends the object v with only the last member of each name.
func AppendDistinct(dst []byte, v *Value) []byte {
	dst = append(dst, '{')
	names := newFinder(v, v.Len())
	for i := range v.children {
		if names.last(v.Name(i)) == i {
			dst = append(Separate(dst), v.Member(i)...)
		}
	}
	return append(dst, '}')
}
