package rawjson

// NameSet is a set of member names that is quick to say no. The zero set is empty.
type NameSet struct {
	filter [16]uint64
	names  map[string]struct{}
}

func signature(name []byte) uint {
	n := len(name)
	if n == 0 {
		return 0
	}
	return uint((uint32(n) | uint32(name[0])<<8 | uint32(name[n/2])<<16 | uint32(name[n-1])<<24) * 0x9E3779B1 >> 22)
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
func (s *NameSet) Meets(v *Value) bool {
	for i := range v.children {
		name := v.Data[v.children[i].from:v.children[i].to]
		if v.escaped {
			name = v.Name(i)
		}
		if bit := signature(name); s.filter[bit/64%16]&(1<<(bit%64)) != 0 {
			if _, ok := s.names[string(name)]; ok {
				return true
			}
		}
	}
	return false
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
