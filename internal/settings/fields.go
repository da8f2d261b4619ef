package settings

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Field is the one declaration of a setting, from which come its parsing, its schema and its line in the reference.
type Field struct {
	Name     string   // tag json
	Aliases  []string // tag alias: other spellings
	Doc      string   // tag doc
	Enum     []string // tag enum: the allowed texts, in any letter case
	Default  string   // tag default
	Min      string   // tag min: the least number allowed
	Required bool     // tag required:"true"
	Secret   bool     // tag secret:"true": never shown
	Literal  bool     // tag literal:"true": references in it are not filled in
	Kind     string   // tag kind: for a Node, "object" or "list" if it cannot be any JSON
	Type     reflect.Type

	index []int
}

// Fields lists the settings that a struct type declares, those of embedded structs included.
func Fields(t reflect.Type) []Field {
	var fields []Field
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
	for _, f := range reflect.VisibleFields(t) {
		tag := f.Tag.Get
		if name, _, _ := strings.Cut(tag("json"), ","); name != "" && name != "-" && f.IsExported() {
			fields = append(fields, Field{Name: name, Aliases: list(tag("alias")), Doc: tag("doc"), Enum: list(tag("enum")),
				Default: tag("default"), Min: tag("min"), Required: tag("required") != "", Secret: tag("secret") != "",
				Literal: tag("literal") != "", Kind: tag("kind"), Type: f.Type, index: f.Index})
		}
	}
	return fields
}

// Unknown words the problem that name is not among known, and suggests the nearest, or lists them from the nearest on.
func Unknown(what, name string, known []string) string {
	message := fmt.Sprintf("unknown %s %q", what, name)
	if len(known) == 0 {
		return message
	}
	short := func(s string) string { return strings.ToLower(s[:min(len(s), 64)]) }
	distance := func(to string) int { return levenshtein.ComputeDistance(short(name), short(to)) }
	known = slices.SortedFunc(slices.Values(known), func(a, b string) int { return cmp.Or(distance(a)-distance(b), cmp.Compare(a, b)) })
	if distance(known[0]) <= max(2, len(name)/3) || len(known) == 1 {
		return fmt.Sprintf("%s; did you mean %q?", message, known[0])
	}
	if len(known) > 24 {
		known = append(known[:24], "…")
	}
	return message + "; use one of " + strings.Join(known, ", ")
}
