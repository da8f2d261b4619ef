// Package rawjson validates, reads and splices JSON text without decoding it,
// so that whatever is not changed keeps its exact bytes.
package rawjson

import "bytes"

// MaxDepth is the deepest nesting that a value may have.
const MaxDepth = 1000

// Value is valid JSON text with the places of its direct children.
type Value struct {
	// Data has no white space around it.
	Data []byte

	children []child
	inner    []child // of an array: the members of its objects
	shape    *shape  // of an object, or of all the elements of an array; nil if not known
	escaped  bool    // some member name holds an escape
	spaced   bool
	partial  bool // members at the end are not among the children
}

// child is a member of an object, whose name lies at Data[from:to], or an
// element of an array, whose own members are inner[from:to].
type child struct {
	from, to   uint32
	start, end uint32
}

// IsObject reports whether v is an object.
func (v *Value) IsObject() bool { return IsObject(v.Data) }

// IsArray reports whether v is an array.
func (v *Value) IsArray() bool { return IsArray(v.Data) }

// Spaced reports whether v may have white space between its tokens.
func (v *Value) Spaced() bool { return v.spaced }

// Len is the number of members or elements.
func (v *Value) Len() int { return len(v.children) }

// At returns the text of member value or element i.
func (v *Value) At(i int) []byte {
	c := &v.children[i]
	return v.Data[c.start:c.end]
}

// Name returns the decoded name of member i.
func (v *Value) Name(i int) []byte {
	c := &v.children[i]
	if v.escaped {
		return Text(v.Data[c.from-1 : c.to+1])
	}
	return v.Data[c.from:c.to]
}

// Member returns member i as written: name, colon and value.
func (v *Value) Member(i int) []byte {
	c := &v.children[i]
	return v.Data[c.from-1 : c.end]
}

// Elem returns element i of an array. The members of an object come with it;
// the elements of an inner array do not, so scan that to read it.
func (v *Value) Elem(i int) Value {
	c := &v.children[i]
	return Value{Data: v.Data[c.start:c.end], children: v.inner[c.from:c.to], shape: v.shape, escaped: v.escaped, spaced: v.spaced}
}

// Index returns the position of the last member with that name, or -1.
func (v *Value) Index(name string) int {
	if !v.IsObject() {
		return -1
	}
	if v.shape == nil {
		return v.search(name)
	}
	if known := v.shape; known.sought != name || name == "" {
		known.sought, known.found = name, v.search(name)
	}
	return v.shape.found
}

// SameNames reports whether the objects are known to have the same names in the same order. A false says nothing.
func (v *Value) SameNames(other *Value) bool { return v.shape != nil && v.shape == other.shape }

func (v *Value) search(name string) int {
	for i := len(v.children) - 1; i >= 0; i-- {
		if c := &v.children[i]; (int(c.to-c.from) == len(name) || v.escaped) && string(v.Name(i)) == name {
			return i
		}
	}
	return -1
}

// Get returns the value of the last member with that name, or nil.
func (v *Value) Get(name string) []byte {
	if i := v.Index(name); i >= 0 {
		return v.At(i)
	}
	return nil
}

// Stretch makes v the object data, which is base with members added at its end, without locating those.
// It serves whoever reads and adds only other names. base must have a member.
func (v *Value) Stretch(base *Value, data []byte) {
	*v = *base
	v.Data, v.partial = data, base.partial || len(data) > len(base.Data)
}

// Offset returns where part, which must be a slice of whole, starts in it.
func Offset(whole, part []byte) int { return cap(whole) - cap(part) }

// IsObject reports whether valid JSON text is an object.
func IsObject(raw []byte) bool { return at(raw, 0) == '{' }

// IsArray reports whether valid JSON text is an array.
func IsArray(raw []byte) bool { return at(raw, 0) == '[' }

// IsString reports whether valid JSON text is a string.
func IsString(raw []byte) bool { return at(raw, 0) == '"' }

// IsNumber reports whether valid JSON text is a number.
func IsNumber(raw []byte) bool { return at(raw, 0) == '-' || isDigit(at(raw, 0)) }

// IsNull reports whether valid JSON text is null or absent.
func IsNull(raw []byte) bool { return len(raw) == 0 || raw[0] == 'n' }

// Kind names the type of valid JSON text for an error message: "an object".
func Kind(raw []byte) string {
	switch {
	case IsObject(raw):
		return "an object"
	case IsArray(raw):
		return "an array"
	case IsString(raw):
		return "a string"
	case IsNumber(raw):
		return "a number"
	case IsNull(raw):
		return "null"
	}
	return "a boolean"
}

// Inside returns what stands between the braces of an object.
func Inside(object []byte) []byte { return bytes.TrimSpace(object[1 : len(object)-1]) }
