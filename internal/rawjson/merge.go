package rawjson

import (
	"cmp"
	"fmt"
	"slices"
)

// Merger splices one value into another. Bytes that it need not change stay as
// they are, new members come last, and objects merge member by member.
type Merger struct {
	// Overwrite lets an added value replace one that is there. Without it only a null is filled.
	Overwrite bool
	// Protect holds slices of the base that never change.
	Protect [][]byte
	// Descend, if set, says at which dotted paths two objects merge; elsewhere they conflict as wholes.
	Descend func(path []byte) bool
	// Conflict, if set, hears the dotted path of each place where two values differed.
	Conflict func(path []byte)

	scanner Scanner
	path    []byte
	unread  error // what is added may be nested too deep
	created []byte
	pairs   []pair
}

// pair is a member of the base and the added member of the same name. New members have a base past the end.
type pair struct{ base, add int }

// AppendMembers appends the object base with members, which is what stands between
// an object's braces, added at its end. No name may be in both.
func AppendMembers(dst []byte, base *Value, members []byte) []byte {
	dst = append(dst, base.Data[:len(base.Data)-1]...)
	if base.Len() > 0 && len(members) > 0 {
		dst = append(dst, ',')
	}
	return append(append(dst, members...), '}')
}

// Merge appends base with the valid text add merged in at path. Objects that
// the path lacks are created; an element that it lacks is an error.
func (m *Merger) Merge(dst []byte, base *Value, path Path, add []byte) ([]byte, error) {
	m.scanner.Reset()
	m.path, m.pairs = m.path[:0], m.pairs[:0]
	var err error
	if m.unread = nil; len(path) == 0 {
		dst = m.objects(dst, base, add)
	} else {
		dst, err = m.into(dst, base, path, add)
	}
	if m.unread != nil {
		err = fmt.Errorf("the result is %w", m.unread)
	}
	return dst, err
}

func (m *Merger) into(dst []byte, base *Value, path Path, add []byte) ([]byte, error) {
	i := path[0].child(base)
	if i < 0 {
		created, err := Nest(m.created[:0], path, add)
		m.created = created
		switch {
		case err != nil:
			return dst, err
		case base.IsObject():
			return AppendMembers(dst, base, Inside(created)), nil
		}
		return m.values(dst, base.Data, created), nil
	}
	c := base.children[i]
	m.enter([]byte(path[0].Name))
	dst = append(dst, base.Data[:c.start]...)
	var err error
	if len(path) == 1 {
		dst = m.values(dst, base.At(i), add)
	} else {
		inner := m.scanner.Read(base.At(i))
		dst, err = m.into(dst, &inner, path[1:], add)
	}
	return append(dst, base.Data[c.end:]...), err
}

// Nest appends value inside the objects that path names.
func Nest(dst []byte, path Path, value []byte) ([]byte, error) {
	for _, step := range path {
		if step.IsIndex {
			return dst, fmt.Errorf("the message has no element [%d] to merge into", step.Index)
		}
		dst = AppendName(append(dst, '{'), step.Name)
	}
	dst = append(dst, value...)
	for range path {
		dst = append(dst, '}')
	}
	return dst, nil
}

// values appends what stands where old and add meet.
func (m *Merger) values(dst, old, add []byte) []byte {
	holds, is := m.protects(old)
	switch {
	case !is && IsObject(old) && IsObject(add) && (m.Descend == nil || m.Descend(m.path)):
		base := m.scanner.Read(old)
		return m.objects(dst, &base, add)
	case !is && IsNull(old):
		return append(dst, add...)
	}
	if m.Conflict != nil && !Equal(old, add) {
		m.Conflict(m.path)
	}
	if m.Overwrite && !holds {
		return append(dst, add...)
	}
	return append(dst, old...)
}

func (m *Merger) objects(dst []byte, base *Value, object []byte) []byte {
	var add Value
	if m.unread = cmp.Or(m.scanner.Scan(&add, object), m.unread); m.unread != nil {
		return dst
	}
	inBase, inAdd := newFinder(base, add.Len()), newFinder(&add, add.Len())
	first := len(m.pairs)
	for j := range add.children {
		if name := add.Name(j); inAdd.last(name) == j {
			i := inBase.last(name)
			if i < 0 {
				i = base.Len() + j
			}
			m.pairs = append(m.pairs, pair{i, j})
		}
	}
	pairs := m.pairs[first:]
	slices.SortFunc(pairs, func(a, b pair) int { return a.base - b.base })

	copied, outer := 0, len(m.path)
	for ; len(pairs) > 0 && pairs[0].base < base.Len(); pairs = pairs[1:] {
		c := base.children[pairs[0].base]
		m.enter(add.Name(pairs[0].add))
		dst = m.values(append(dst, base.Data[copied:c.start]...), base.Data[c.start:c.end], add.At(pairs[0].add))
		copied, m.path = int(c.end), m.path[:outer]
	}
	dst = append(dst, base.Data[copied:len(base.Data)-1]...)
	for n, p := range pairs {
		if n > 0 || base.Len() > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, add.Member(p.add)...)
	}
	m.pairs = m.pairs[:first]
	return append(dst, '}')
}

func (m *Merger) enter(name []byte) {
	if len(m.path) > 0 {
		m.path = append(m.path, '.')
	}
	m.path = append(m.path, name...)
}

// protects reports whether a slice of the base holds a protected one, and whether it is one.
func (m *Merger) protects(old []byte) (holds, is bool) {
	for _, kept := range m.Protect {
		if at := Offset(old, kept); len(kept) > 0 && at >= 0 && at < len(old) {
			holds, is = true, is || at == 0
		}
	}
	return holds, is
}
