// Package settings reads a spec into tagged structs, and collects every problem with its position.
package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/atoll/atoll/internal/rawjson"
)

// Problem is one fault in a spec.
type Problem struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Path leads to the value at fault, as in maps[0].definition[1].
	Path    string `json:"path"`
	Message string `json:"message"`

	offset int
}

func (p Problem) String() string {
	place := fmt.Sprintf("%s:%d:%d: ", cmp.Or(p.File, "spec"), p.Line, p.Column)
	if p.Path == "" {
		return place + p.Message
	}
	return place + p.Path + ": " + p.Message
}

// Document is the text of a spec and the problems found in it so far.
type Document struct {
	file     string
	text     []byte
	problems []Problem
}

// Node is a value in a document, or the place where an absent one would be.
type Node struct {
	// Raw is the value's JSON text, or nil if it is absent.
	Raw []byte

	doc    *Document
	path   string
	offset int
	filled bool // Raw took the place of a reference, so it is not in the document and is never evaluated
}

// Parse reads a spec, with or without a byte-order mark. The root is absent if the text is blank or not JSON.
func Parse(file string, text []byte) (*Document, Node) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	doc := &Document{file: file, text: text}
	root := Node{doc: doc}
	var v rawjson.Value
	if err == nil && len(rawjson.Trim(text)) > 0 {
		err = new(rawjson.Scanner).Scan(&v, text)
	}
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		root.offset, err = syntax.Offset, errors.New(syntax.Cause)
	}
	if err != nil {
		root.Failf("invalid JSON: %v", err)
	} else if v.Data != nil {
		root.Raw, root.offset = v.Data, rawjson.Offset(text, v.Data)
	}
	return doc, root
}

// Checkpoint returns a function that forgets the problems found from now on.
func (d *Document) Checkpoint() (rollBack func()) {
	n := len(d.problems)
	return func() { d.problems = d.problems[:n] }
}

// Problems lists the problems in the order of the text. Of several about one value it keeps the first, since the rest follow from it.
func (d *Document) Problems() []Problem {
	problems := slices.Clone(d.problems)
	slices.SortStableFunc(problems, func(a, b Problem) int { return a.offset - b.offset })
	seen := map[string]bool{}
	problems = slices.DeleteFunc(problems, func(p Problem) bool {
		repeated := seen[p.Path]
		seen[p.Path] = true
		return repeated
	})
	line, column, read := 1, 1, 0
	for i := range problems {
		p := &problems[i]
		passed := d.text[read:p.offset]
		if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
			line, column, passed = line+bytes.Count(passed, []byte("\n")), 1, passed[last+1:]
		}
		column, read = column+utf8.RuneCount(passed), p.offset
		p.File, p.Line, p.Column = d.file, line, column
	}
	return problems
}

// Failf reports a problem with this value.
func (n Node) Failf(format string, args ...any) {
	n.doc.problems = append(n.doc.problems, Problem{Path: n.path, Message: fmt.Sprintf(format, args...), offset: n.offset})
}

// Within returns this string node, placed at byte i of its text for Failf.
func (n Node) Within(i int) Node {
	if n.filled || !rawjson.IsString(n.Raw) {
		return n
	}
	at := 1
	for i > 0 && at < len(n.Raw)-1 {
		written := 1
		switch rest := n.Raw[at:]; {
		case rest[0] != '\\':
			i--
		case rest[1] != 'u':
			written, i = 2, i-1
		case rest[2]|0x20 == 'd' && rest[3] > '7': // a surrogate pair
			written, i = 12, i-4
		default:
			r, _ := strconv.ParseUint(string(rest[2:6]), 16, 16)
			written, i = 6, i-utf8.RuneLen(rune(r))
		}
		at += written
	}
	n.offset += at
	return n
}

// Present reports whether the spec gives this value, even as null.
func (n Node) Present() bool { return n.Raw != nil }

// Text is a string's decoded text, and any other value as written.
func (n Node) Text() string { return string(rawjson.Text(n.Raw)) }

// Filled returns this node with another value, which came from a reference.
func (n Node) Filled(raw []byte) Node {
	n.Raw, n.filled = raw, true
	return n
}

func (n Node) child(path string, raw []byte) Node {
	if !n.filled && raw != nil {
		n.offset = rawjson.Offset(n.doc.text, raw)
	}
	n.Raw, n.path = raw, path
	return n
}

var bareName = regexp.MustCompile(`^[\w$-]+$`)

func (n Node) member(name string, raw []byte) Node {
	switch {
	case !bareName.MatchString(name):
		return n.child(n.path+"["+strconv.Quote(name)+"]", raw)
	case n.path == "":
		return n.child(name, raw)
	}
	return n.child(n.path+"."+name, raw)
}

// Value returns the node's text with its children located.
func (n Node) Value() *rawjson.Value {
	v := new(rawjson.Scanner).Read(n.Raw)
	return &v
}

// Field returns the member with that name, which may be absent.
func (n Node) Field(name string) Node { return n.member(name, n.Value().Get(name)) }

// Child returns member or element i of v, which is n.Value().
func (n Node) Child(v *rawjson.Value, i int) Node {
	if v.IsObject() {
		return n.member(string(v.Name(i)), v.At(i))
	}
	return n.child(n.path+"["+strconv.Itoa(i)+"]", v.At(i))
}

// Members yields the members of an object. It reports a repeated name, and a value that is no object.
func (n Node) Members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		if !n.Expect(rawjson.IsObject, "an object") {
			return
		}
		v, seen := n.Value(), map[string]bool{}
		for i := range v.Len() {
			name, member := string(v.Name(i)), n.Child(v, i)
			if seen[name] {
				member.Failf("%q is given twice", name)
			} else if seen[name] = true; !yield(name, member) {
				return
			}
		}
	}
}

// Elements returns the elements of an array. It reports a value that is no array.
func (n Node) Elements() []Node {
	if !n.Expect(rawjson.IsArray, "a list") {
		return nil
	}
	v := n.Value()
	elements := make([]Node, v.Len())
	for i := range elements {
		elements[i] = n.Child(v, i)
	}
	return elements
}

// Expect reports whether the value is of a kind. It is a problem if it is present and is not.
func (n Node) Expect(is func([]byte) bool, kind string) bool {
	if n.Present() && !is(n.Raw) {
		n.Failf("must be %s, not %s", kind, rawjson.Kind(n.Raw))
	}
	return is(n.Raw)
}
