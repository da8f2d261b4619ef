package rawjson

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Path leads into a value: a.b[2], a["x.y"] or a['x'].
type Path []Step

// Step is a member's name or, with IsIndex, an element's position.
type Step struct {
	Name    string
	Index   int
	IsIndex bool
}

// ParsePath reads a whole path.
func ParsePath(text string) (Path, error) {
	path, rest, err := CutPath(text, "")
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q", rest)
	}
	if err != nil {
		return nil, fmt.Errorf(`bad path %q: %w; paths look like a.b[2] or a["x.y"]`, text, err)
	}
	return path, nil
}

// CutPath reads the path that text starts with. A bare name also ends at any byte of stop.
func CutPath(text, stop string) (path Path, rest string, err error) {
	for rest = text; len(path) == 0 || strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "["); {
		var step Step
		if strings.HasPrefix(rest, "[") {
			if step, rest, err = CutSubscript(rest); err != nil {
				return nil, rest, err
			}
		} else {
			if len(path) > 0 {
				rest = rest[1:]
			}
			end := strings.IndexAny(rest, ".[]"+stop)
			if end < 0 {
				end = len(rest)
			}
			if step.Name, rest = strings.TrimSpace(rest[:end]), rest[end:]; step.Name == "" {
				return nil, rest, errors.New("a name is missing")
			}
		}
		if path = append(path, step); len(path) > MaxDepth {
			return nil, rest, fmt.Errorf("more than %d steps", MaxDepth)
		}
	}
	return path, rest, nil
}

// CutSubscript reads the [2], ["x"] or ['x'] that text starts with.
func CutSubscript(text string) (step Step, rest string, err error) {
	rest = strings.TrimLeft(text[1:], " ")
	switch {
	case strings.HasPrefix(rest, `"`):
		quoted, err := jsontext.NewDecoder(strings.NewReader(rest)).ReadValue()
		if err != nil {
			return step, rest, errors.New("a quoted name is not a whole JSON string")
		}
		step.Name, rest = string(Text(quoted)), rest[len(quoted):]
	case strings.HasPrefix(rest, "'"):
		var closed bool
		if step.Name, rest, closed = strings.Cut(rest[1:], "'"); !closed {
			return step, rest, errors.New("a quoted name is not closed")
		}
	default:
		number := rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))]
		if step.Index, err = strconv.Atoi(number); err != nil {
			return step, rest, errors.New("[ needs a position or a quoted name")
		}
		step.Name, step.IsIndex, rest = number, true, rest[len(number):]
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, " "), "]")
	if !closed {
		return step, rest, errors.New("] is missing")
	}
	return step, rest, nil
}

// child returns the position in v that the step leads to, or -1.
// On an object, a position is a name like any other.
func (st *Step) child(v *Value) int {
	if st.IsIndex && v.IsArray() && st.Index < v.Len() {
		return st.Index
	}
	return v.Index(st.Name)
}

// Find returns the text at path in v, or nil.
func (s *Scanner) Find(v *Value, path Path) []byte {
	if len(path) == 0 {
		return v.Data
	}
	i := path[0].child(v)
	if i < 0 {
		return nil
	}
	return s.FindIn(v.At(i), path[1:])
}

// FindIn is Find on valid text that has no index yet.
func (s *Scanner) FindIn(valid []byte, path Path) []byte {
	if len(path) == 0 {
		return valid
	}
	return s.Find(s.Peek(valid), path)
}
