package template

import (
	"strings"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
)

// Template is a JSON value with references to fill in.
type Template struct{ pieces []piece }

// Text is a string with references to write into it.
type Text struct{ pieces []piece }

// piece is literal bytes, followed by a reference unless it is the last.
type piece struct {
	literal []byte
	ref     *Ref
	inText  bool // the value is written into a JSON string
}

// split cuts a string into pieces of plain text, each with the reference after it. It reports a problem and returns nil.
func (s *Set) split(n settings.Node) []piece {
	text := n.Text()
	pieces := []piece{{}}
	for rest := text; rest != ""; {
		last := &pieces[len(pieces)-1]
		switch {
		case rest[0] == '\\' && Starts(rest[1:]):
			last.literal, rest = append(last.literal, rest[1:3]...), rest[3:]
		case Starts(rest):
			var err error
			if last.ref, rest, err = s.Cut(rest); err != nil {
				n.Within(len(text)-len(rest)).Failf("%v", err)
				return nil
			}
			if pieces = append(pieces, piece{}); strings.HasPrefix(rest, `\[`) {
				rest = rest[1:]
			}
		default:
			last.literal, rest = append(last.literal, rest[0]), rest[1:]
		}
	}
	return pieces
}

func isLone(pieces []piece) bool {
	return len(pieces) == 2 && len(pieces[0].literal)+len(pieces[1].literal) == 0
}

// Compile compiles any JSON value, and reports its problems on n.
func (s *Set) Compile(n settings.Node) *Template {
	t := &Template{pieces: []piece{{}}}
	s.compile(t, n)
	return t
}

func (t *Template) write(text ...byte) {
	last := &t.pieces[len(t.pieces)-1]
	last.literal = append(last.literal, text...)
}

func (t *Template) refer(ref *Ref, inText bool) {
	last := &t.pieces[len(t.pieces)-1]
	if ref.isConstant() {
		last.literal = appendValue(last.literal, ref.constant, inText)
		return
	}
	last.ref, last.inText = ref, inText
	t.pieces = append(t.pieces, piece{})
}

func (s *Set) compile(t *Template, n settings.Node) {
	var comma []byte
	switch {
	case rawjson.IsObject(n.Raw):
		t.write('{')
		for name, member := range n.Members() {
			t.write(append(rawjson.AppendString(comma, name), ':')...)
			s.compile(t, member)
			comma = []byte{','}
		}
		t.write('}')
	case rawjson.IsArray(n.Raw):
		t.write('[')
		for _, element := range n.Elements() {
			t.write(comma...)
			s.compile(t, element)
			comma = []byte{','}
		}
		t.write(']')
	case rawjson.IsString(n.Raw) && (strings.Contains(n.Text(), "${") || strings.Contains(n.Text(), "{{")):
		s.compileString(t, s.split(n))
	default:
		t.write(n.Raw...)
	}
}

func (s *Set) compileString(t *Template, pieces []piece) {
	if isLone(pieces) {
		t.refer(pieces[0].ref, false)
		return
	}
	t.write('"')
	for _, p := range pieces {
		t.write(appendEscaped(nil, p.literal)...)
		if p.ref != nil {
			t.refer(p.ref, true)
		}
	}
	t.write('"')
}

// appendValue appends a value, which may be absent, as JSON or as part of a JSON string.
func appendValue(dst, value []byte, inText bool) []byte {
	switch {
	case !inText && value == nil:
		return append(dst, "null"...)
	case !inText:
		return append(dst, value...)
	case rawjson.IsNull(value):
		return dst
	case rawjson.IsString(value):
		return append(dst, value[1:len(value)-1]...)
	}
	return appendEscaped(dst, value)
}

func appendEscaped(dst, text []byte) []byte {
	start := len(dst)
	dst = rawjson.AppendString(dst, text)
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}

// textOf is a value as it is written into text.
func textOf(value []byte) []byte {
	if rawjson.IsNull(value) {
		return nil
	}
	return rawjson.Text(value)
}

// MayBeObject reports whether the template can give an object.
func (t *Template) MayBeObject() bool {
	return len(t.pieces[0].literal) == 0 || rawjson.IsObject(t.pieces[0].literal)
}

// CompileText compiles a string that stays text whatever its references give.
func (s *Set) CompileText(n settings.Node) *Text {
	t := &Text{pieces: []piece{{}}}
	if n.Expect(rawjson.IsString, "text") {
		for _, p := range s.split(n) {
			last := &t.pieces[len(t.pieces)-1]
			if last.literal = append(last.literal, p.literal...); p.ref != nil && p.ref.isConstant() {
				last.literal = append(last.literal, textOf(p.ref.constant)...)
			} else if p.ref != nil {
				last.ref = p.ref
				t.pieces = append(t.pieces, piece{})
			}
		}
	}
	return t
}

// Sample returns the text with filler for each reference that is not fixed, and whether there is none.
func (t *Text) Sample(filler string) (text string, fixed bool) {
	parts := make([]string, len(t.pieces))
	for i, p := range t.pieces {
		parts[i] = string(p.literal)
	}
	return strings.Join(parts, filler), len(parts) == 1
}

const notFixed = "this setting is fixed at spawn, so it takes only {{Env.…}} and {{Parameter.…}} (a backslash before ${ or {{ makes it plain text)"

// Fixed fills in a value whose references are all known at spawn. After a problem it returns an absent node.
func (s *Set) Fixed(n settings.Node) settings.Node {
	t := s.Compile(n)
	if len(t.pieces) > 1 {
		n.Failf(notFixed)
		return n.Filled(nil)
	}
	if string(t.pieces[0].literal) == string(n.Raw) {
		return n
	}
	return n.Filled(t.pieces[0].literal)
}

// FixedText is Fixed for a string, with each reference's text passed through
// escape, which is also given the text before it.
func (s *Set) FixedText(n settings.Node, escape func(before, value string) (string, error)) (text string) {
	if !n.Expect(rawjson.IsString, "text") {
		return ""
	}
	for _, p := range s.split(n) {
		if text += string(p.literal); p.ref == nil {
			break
		}
		if !p.ref.isConstant() {
			n.Failf(notFixed)
			return ""
		}
		escaped, err := escape(text, string(textOf(p.ref.constant)))
		if err != nil {
			n.Failf("%v", err)
		}
		text += escaped
	}
	return text
}

// Escape returns a string that stands for text as it is, with no references.
func Escape(text string) string { return strings.NewReplacer("${", `\${`, "{{", `\{{`).Replace(text) }
