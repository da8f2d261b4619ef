// Package template compiles references such as ${a.b} and {{LookupMap.M}}[${id}], and JSON values that hold them.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
)

// Set compiles the references of one actor. The same subscript on a map is looked up once, however often it occurs.
type Set struct {
	// Env and Parameter return the JSON value of {{Env.name}} and {{Parameter.name}}.
	Env, Parameter func(name string) ([]byte, error)
	// Map returns the position of a named map among the tables that a Run is given.
	Map func(name string) (int, error)

	used    bool
	fields  []string // of the message, that references start at; "" for all of it
	probes  []probe
	probeOf map[probeID]int
}

// probe is a lookup in a map. Its key uses only probes that come before it.
type probe struct {
	table int
	key   *Ref
}

type probeID struct {
	table int
	key   string
}

// Ref is a compiled reference.
type Ref struct {
	root     root
	constant []byte
	index    int    // of the table or the probe
	name     string // of the map
	steps    []step
}

type root uint8

const (
	theMessage root = iota
	aConstant
	wholeMap
	mapEntry
)

// step is a fixed path or, with by, a subscript that another reference gives.
type step struct {
	path rawjson.Path
	by   *Ref
}

const maxNesting = 32

// Starts reports whether text starts like a reference.
func Starts(text string) bool { return strings.HasPrefix(text, "${") || strings.HasPrefix(text, "{{") }

// Cut compiles the reference that text starts with, subscripts included.
// After an error, rest starts where the fault is.
func (s *Set) Cut(text string) (ref *Ref, rest string, err error) {
	ref, rest, err = s.cut(text, 0)
	s.used = s.used || err == nil && !ref.isConstant()
	return ref, rest, err
}

// Reads reports whether some reference may read that top-level field of the message.
func (s *Set) Reads(field string) bool {
	return slices.Contains(s.fields, field) || slices.Contains(s.fields, "")
}

// Used reports whether some reference depends on a message or a map.
func (s *Set) Used() bool { return s.used }

func (s *Set) cut(text string, nesting int) (ref *Ref, rest string, err error) {
	if nesting > maxNesting {
		return nil, text, fmt.Errorf("subscripts nest deeper than %d", maxNesting)
	}
	if ref, rest, err = s.cutBraces(text); err != nil {
		return nil, rest, fmt.Errorf(`%w (a backslash before %s makes it plain text)`, err, text[:2])
	}
	if ref, err = s.resolve(ref, text[0] == '{'); err != nil {
		return nil, text, err
	}
	for strings.HasPrefix(rest, "[") {
		inner := strings.TrimLeft(rest[1:], " ")
		if !Starts(inner) {
			var fixed rawjson.Step
			if fixed, rest, err = rawjson.CutSubscript(rest); err != nil {
				return nil, rest, fmt.Errorf("bad subscript: %w (a backslash before [ makes it plain text)", err)
			}
			s.descend(ref, fixed)
			continue
		}
		var by *Ref
		if by, rest, err = s.cut(inner, nesting+1); err != nil {
			return nil, rest, err
		}
		s.subscript(ref, by, inner[:len(inner)-len(rest)])
		var closed bool
		if rest, closed = strings.CutPrefix(strings.TrimLeft(rest, " "), "]"); !closed {
			return nil, rest, errors.New("bad subscript: ] is missing")
		}
	}
	if ref.root == aConstant && len(ref.steps) == 1 && ref.steps[0].by == nil {
		ref.constant, ref.steps = new(rawjson.Scanner).FindIn(ref.constant, ref.steps[0].path), nil
	}
	return ref, rest, nil
}

// cutBraces reads ${path} or {{path}} as a path into the message.
func (s *Set) cutBraces(text string) (*Ref, string, error) {
	closer := "}"
	if text[0] == '{' {
		closer = "}}"
	}
	ref := &Ref{}
	rest, whole := strings.CutPrefix(strings.TrimLeft(text[2:], " "), "*")
	if !whole {
		path, after, err := rawjson.CutPath(rest, "{}")
		if err != nil {
			return nil, after, fmt.Errorf("bad reference: %w", err)
		}
		ref.steps, rest = []step{{path: path}}, after
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, " "), closer)
	if !closed {
		return nil, rest, fmt.Errorf("bad reference: %s is missing", closer)
	}
	return ref, rest, nil
}

// resolve turns the path inside double braces into what it names.
func (s *Set) resolve(ref *Ref, double bool) (*Ref, error) {
	if !double {
		field := ""
		if len(ref.steps) > 0 {
			field = ref.steps[0].path[0].Name
		}
		s.fields = append(s.fields, field)
		return ref, nil
	}
	path := rawjson.Path{{Name: "*"}}
	if len(ref.steps) > 0 {
		path = ref.steps[0].path
	}
	kind, kinds := path[0].Name, []string{"Env", "LookupMap", "Parameter"}
	if kind != kinds[0] && kind != kinds[1] && kind != kinds[2] {
		return nil, fmt.Errorf("%s (a field of the message is ${name})", settings.Unknown("kind of reference", kind, kinds))
	}
	if len(path) < 2 {
		return nil, fmt.Errorf("a name is missing: write {{%s.name}}", kind)
	}
	var err error
	ref = &Ref{root: aConstant, name: path[1].Name}
	switch kind {
	case "Env":
		ref.constant, err = s.Env(ref.name)
	case "Parameter":
		ref.constant, err = s.Parameter(ref.name)
	default:
		ref.root = wholeMap
		ref.index, err = s.Map(ref.name)
	}
	for _, fixed := range path[2:] {
		s.descend(ref, fixed)
	}
	return ref, err
}

func (s *Set) descend(ref *Ref, fixed rawjson.Step) {
	switch last := len(ref.steps) - 1; {
	case ref.root == wholeMap:
		key := rawjson.AppendString(nil, fixed.Name)
		s.subscript(ref, &Ref{root: aConstant, constant: key}, string(key))
	case last >= 0 && ref.steps[last].by == nil:
		ref.steps[last].path = append(ref.steps[last].path, fixed)
	default:
		ref.steps = append(ref.steps, step{path: rawjson.Path{fixed}})
	}
}

func (s *Set) subscript(ref, by *Ref, written string) {
	if ref.root != wholeMap {
		ref.steps = append(ref.steps, step{by: by})
		return
	}
	id := probeID{ref.index, written}
	index, known := s.probeOf[id]
	if !known {
		if s.probeOf == nil {
			s.probeOf = map[probeID]int{}
		}
		index, s.probeOf[id] = len(s.probes), len(s.probes)
		s.probes = append(s.probes, probe{ref.index, by})
	}
	ref.root, ref.index = mapEntry, index
}

func (r *Ref) isConstant() bool { return r.root == aConstant && len(r.steps) == 0 }
