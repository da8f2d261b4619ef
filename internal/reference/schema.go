// Package reference makes the JSON Schema and the reference page from the declarations that the parser uses.
package reference

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/spec"
)

var (
	nodeType     = reflect.TypeFor[settings.Node]()
	namesType    = reflect.TypeFor[settings.Names]()
	sizeType     = reflect.TypeFor[settings.Size]()
	durationType = reflect.TypeFor[time.Duration]()
)

// part is a part of a spec other than an actor's params.
type part struct {
	name, doc string
	of        reflect.Type
}

var parts = []part{
	{"document", "A spec with maps, pipelines or links.", reflect.TypeFor[spec.Document]()},
	{"map", "A named table in memory, which holds each row under its primary key.", reflect.TypeFor[spec.Map]()},
	{"pipeline", "Actors whose output is the rows of a dynamic map.", reflect.TypeFor[spec.Pipeline]()},
	{"actor", "One step on the way of a message.", reflect.TypeFor[spec.Actor]()},
	{"link", "Sends what one actor emits to another.", reflect.TypeFor[spec.Link]()},
}

// elementOf names the part that each list of a part holds, which its Go type does not say.
var elementOf = map[string]string{"maps": "map", "pipelines": "pipeline", "actors": "actor", "links": "link", "pipeline": "actor"}

func paramsOf(t actors.Type) []settings.Field {
	return settings.Fields(reflect.TypeOf(t.Settings()).Elem())
}

// Schema returns the JSON Schema of specs with those actor types. It
// passes whatever the parser accepts, and leaves the finer checks to that.
func Schema(types []actors.Type) ([]byte, error) {
	definitions := map[string]*jsonschema.Schema{
		"reference": {Type: "string", Pattern: `\{\{`, Description: "A value from {{Env.NAME}} or {{Parameter.name}}."},
	}
	for _, p := range parts {
		definitions[p.name] = object(settings.Fields(p.of), false)
		definitions[p.name].Description = p.doc
	}
	for _, t := range types {
		addType(definitions, t)
	}
	// The three shapes are told apart as the parser does it, so that an editor reports the faults of only one.
	schema := &jsonschema.Schema{
		Schema: "http://json-schema.org/draft-07/schema#", Title: "Atoll spec", Definitions: definitions,
		If: &jsonschema.Schema{Type: "array"}, Then: &jsonschema.Schema{Items: definition("actor")},
		Else: &jsonschema.Schema{If: hasOneOf("type", "params", "config"), Then: definition("actor"), Else: definition("document")},
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

// addType offers an actor type, and ties its name to its params.
func addType(definitions map[string]*jsonschema.Schema, t actors.Type) {
	name, actor := "params."+t.Name, definitions["actor"]
	params := object(paramsOf(t), true)
	params.Description, definitions[name] = t.Doc, params
	actor.Properties["type"].Enum = append(actor.Properties["type"].Enum, t.Name)

	fields := settings.Fields(reflect.TypeFor[spec.Actor]())
	names := spellings(fields[slices.IndexFunc(fields, func(f settings.Field) bool { return f.Name == "params" })])
	then := hasOneOf(names...)
	if len(params.Required) == 0 {
		then, params.Type, params.Types = &jsonschema.Schema{}, "", []string{"object", "null"}
	}
	then.Properties = map[string]*jsonschema.Schema{}
	for _, spelling := range names {
		then.Properties[spelling] = definition(name)
	}
	isType := &jsonschema.Schema{Required: []string{"type"}, Properties: map[string]*jsonschema.Schema{"type": {Const: new(any(t.Name))}}}
	actor.AllOf = append(actor.AllOf, &jsonschema.Schema{If: isType, Then: then})
}

func spellings(f settings.Field) []string { return append([]string{f.Name}, f.Aliases...) }

func definition(name string) *jsonschema.Schema {
	return &jsonschema.Schema{Ref: "#/definitions/" + name}
}

func hasOneOf(names ...string) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	for _, name := range names {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Required: []string{name}})
	}
	return s
}

// object describes a struct: an actor's params or something inside them, or else a part.
func object(fields []settings.Field, inParams bool) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, f := range fields {
		for _, name := range spellings(f) {
			s.Properties[name], s.PropertyOrder = property(f, inParams), append(s.PropertyOrder, name)
		}
		if f.Required && len(f.Aliases) == 0 {
			s.Required = append(s.Required, f.Name)
		} else if f.Required {
			s.AllOf = append(s.AllOf, hasOneOf(spellings(f)...))
		}
	}
	return s
}

func property(f settings.Field, inParams bool) *jsonschema.Schema {
	options := forms(f.Type, f, inParams)
	if !f.Required && len(options) > 0 {
		options = append(options, &jsonschema.Schema{Type: "null"})
	}
	s := anyOf(options)
	if s.Description = f.Doc; f.Default != "" {
		s.Default = rawjson.AppendString(nil, f.Default)
		if json.Valid([]byte(f.Default)) && f.Type.Kind() != reflect.String {
			s.Default = []byte(f.Default)
		}
	}
	return s
}

// anyOf joins the forms of a value, those that are only a type into one. With none, it passes any value.
func anyOf(options []*jsonschema.Schema) *jsonschema.Schema {
	types := map[string]bool{}
	for _, s := range options {
		if !reflect.DeepEqual(s, &jsonschema.Schema{Type: s.Type}) {
			types = nil
			break
		}
		types[s.Type] = true
	}
	switch {
	case len(options) == 1 && options[0].Ref == "": // nothing may stand beside a $ref
		return options[0]
	case len(types) > 0:
		return &jsonschema.Schema{Types: slices.Sorted(maps.Keys(types))}
	}
	return &jsonschema.Schema{AnyOf: options}
}

// forms lists the ways to write a value of type t, which is the type of f or of its elements.
func forms(t reflect.Type, f settings.Field, inParams bool) []*jsonschema.Schema {
	if t.Kind() == reflect.Pointer {
		return forms(t.Elem(), f, inParams)
	}
	options := plainForms(t, f, inParams)
	isText := func(s *jsonschema.Schema) bool { return s.Type == "string" && s.Pattern == "" }
	structural := !inParams && (t == nodeType || elementOf[f.Name] != "")
	if len(options) > 0 && !f.Literal && !structural && !slices.ContainsFunc(options, isText) {
		options = append(options, definition("reference"))
	}
	return options
}

// plainForms is forms without the references.
func plainForms(t reflect.Type, f settings.Field, inParams bool) []*jsonschema.Schema {
	const number = `[0-9]+(\.[0-9]+)? ?`
	list := func() *jsonschema.Schema {
		if element := elementOf[f.Name]; element != "" && !inParams {
			return &jsonschema.Schema{Type: "array", Items: definition(element)}
		} else if t == nodeType {
			return &jsonschema.Schema{Type: "array"}
		}
		return &jsonschema.Schema{Type: "array", Items: anyOf(forms(t.Elem(), f, inParams))}
	}
	var least *float64
	if n, err := strconv.ParseFloat(f.Min, 64); err == nil {
		least = &n
	}
	switch kind := t.Kind(); {
	case t == nodeType:
		var options []*jsonschema.Schema
		for _, kind := range kinds(f) {
			options = append(options, map[string]*jsonschema.Schema{"object": {Type: "object"}, "text": {Type: "string"}, "list": list()}[kind])
		}
		return options
	case t == durationType:
		return []*jsonschema.Schema{{Type: "string", Pattern: `^(0|` + number + `(ms|s|m|h|d))$`}, {Const: new(any(0))}}
	case t == sizeType:
		return []*jsonschema.Schema{{Type: "string", Pattern: `^` + number + `(([kKmMgG][iI]?)?[bB])?$`}, {Type: "number", Minimum: new(0.0)}}
	case t == namesType:
		return []*jsonschema.Schema{{Type: "string"}, list()}
	case kind == reflect.Slice:
		return []*jsonschema.Schema{list()}
	case kind == reflect.Map:
		return []*jsonschema.Schema{{Type: "object", AdditionalProperties: anyOf(forms(t.Elem(), f, inParams))}}
	case kind == reflect.Struct:
		return []*jsonschema.Schema{object(settings.Fields(t), inParams)}
	case kind == reflect.String && len(f.Enum) > 0:
		return choices(f.Enum)
	case kind == reflect.String:
		return []*jsonschema.Schema{{Type: "string"}}
	case kind == reflect.Bool:
		return []*jsonschema.Schema{{Type: "boolean"}}
	case kind == reflect.Float64:
		return []*jsonschema.Schema{{Type: "number", Minimum: least}}
	}
	return []*jsonschema.Schema{{Type: "integer", Minimum: least}}
}

func kinds(f settings.Field) []string {
	return strings.FieldsFunc(f.Kind, func(r rune) bool { return r == ',' })
}

// choices gives editors an enum to offer, and a pattern that takes it in any letter case.
func choices(enum []string) []*jsonschema.Schema {
	offered := &jsonschema.Schema{}
	var patterns []string
	for _, choice := range enum {
		pattern := ""
		for _, r := range regexp.QuoteMeta(choice) {
			if unicode.IsLetter(r) {
				pattern += "[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]"
			} else {
				pattern += string(r)
			}
		}
		offered.Enum, patterns = append(offered.Enum, choice), append(patterns, pattern)
	}
	return []*jsonschema.Schema{offered, {Type: "string", Pattern: "^(" + strings.Join(patterns, "|") + ")$"}}
}
