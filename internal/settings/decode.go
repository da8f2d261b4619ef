package settings

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/atoll/atoll/internal/rawjson"
)

// Names is a setting that takes one text or a list of them.
type Names []string

// Size is a setting that takes a number of bytes, or text such as "512MiB".
type Size int64

// Decoder fills tagged structs from nodes; see Field for the tags. A field is a
// string, bool, integer, float64, time.Duration, Size, Names, Node or struct, or
// a pointer, slice or map of those. A Node keeps the value as written.
type Decoder struct {
	// Fill, if set, fills in the references in a string. It reports its own problems, and then returns an absent node.
	Fill func(Node) Node
	// Secret, if set, hears the text of each secret setting.
	Secret func(string)
}

// Decode fills the struct that into points to, and reports every problem on n's document.
func (d Decoder) Decode(n Node, into any) { d.object(n, reflect.ValueOf(into).Elem()) }

func (d Decoder) object(n Node, to reflect.Value) {
	if n.Present() && !n.Expect(rawjson.IsObject, "an object") {
		return
	}
	fields := Fields(to.Type())
	given := make([]Node, len(fields))
	for name, member := range n.Members() {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name || slices.Contains(f.Aliases, name) })
		switch {
		case i < 0:
			known := make([]string, len(fields))
			for i, f := range fields {
				known[i] = f.Name
			}
			member.Failf("%s", Unknown("field", name, known))
		case given[i].Present():
			member.Failf("%q is another spelling of %q, which is given too", name, fields[i].Name)
		default:
			given[i] = member
		}
	}
	for i, f := range fields {
		value := given[i]
		if !value.Present() || rawjson.IsNull(value.Raw) && (f.Type != reflect.TypeFor[Node]() || f.Kind != "") {
			value = n.member(f.Name, nil)
		}
		if !value.Present() && f.Required {
			value.Failf("%q is required%s", f.Name, choices(f.Enum))
		}
		if !value.Present() && f.Default != "" {
			value = value.Filled(rawjson.AppendString(nil, f.Default))
		}
		d.value(value, to.FieldByIndex(f.index), &f)
	}
}

func choices(enum []string) string {
	if len(enum) == 0 {
		return ""
	}
	return ": one of " + strings.Join(enum, ", ")
}

func (d Decoder) value(n Node, to reflect.Value, f *Field) {
	if node, ok := to.Addr().Interface().(*Node); ok {
		*node = n
		return
	}
	if rawjson.IsString(n.Raw) && !n.filled && !f.Literal && d.Fill != nil {
		n = d.Fill(n)
	}
	if !n.Present() || n.filled && rawjson.IsNull(n.Raw) && !f.Required {
		return
	}
	switch to.Kind() {
	case reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		d.value(n, to.Elem(), f)
	case reflect.Struct:
		d.object(n, to)
	case reflect.Slice:
		d.list(n, to, f)
	case reflect.Map:
		to.Set(reflect.MakeMap(to.Type()))
		for name, member := range n.Members() {
			element := reflect.New(to.Type().Elem()).Elem()
			d.value(member, element, f)
			to.SetMapIndex(reflect.ValueOf(name), element)
		}
	case reflect.String:
		to.SetString(d.text(n, f))
	default:
		scalar(n, to, f)
	}
}

func (d Decoder) list(n Node, to reflect.Value, f *Field) {
	elements := []Node{n}
	if to.Type() != reflect.TypeFor[Names]() || rawjson.IsArray(n.Raw) {
		elements = n.Elements()
	}
	if len(elements) == 0 && f.Required {
		n.Failf("must not be empty")
	}
	to.Set(reflect.MakeSlice(to.Type(), len(elements), len(elements)))
	for i, element := range elements {
		d.value(element, to.Index(i), f)
	}
}

func (d Decoder) text(n Node, f *Field) string {
	if (!n.filled || !rawjson.IsNumber(n.Raw)) && !n.Expect(rawjson.IsString, "text") {
		return ""
	}
	text := n.Text()
	if f.Secret && d.Secret != nil {
		d.Secret(text)
	}
	if len(f.Enum) > 0 {
		i := slices.IndexFunc(f.Enum, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			n.Failf("%s", Unknown(f.Name, text, f.Enum))
			return ""
		}
		return f.Enum[i]
	}
	if text == "" && f.Required {
		n.Failf("must not be empty")
	}
	return text
}

func scalar(n Node, to reflect.Value, f *Field) {
	raw := n.Raw
	if n.filled { // an environment variable or a default is always text
		raw = rawjson.Text(raw)
	}
	want, ok := "a whole number", false
	switch p := to.Addr().Interface().(type) {
	case *time.Duration:
		want = `a duration: 0, or a number with ms, s, m, h or d, such as "5m"`
		*p, ok = ParseDuration(n.Text())
	case *Size:
		want = `a number of bytes, or a size such as "512MiB"`
		*p, ok = ParseSize(n.Text())
	case *bool:
		want, ok = "true or false", json.Unmarshal(raw, p) == nil
	case *float64:
		want, ok = "a number", json.Unmarshal(raw, p) == nil
	default:
		ok = json.Unmarshal(raw, p) == nil
	}
	least, err := strconv.ParseFloat(f.Min, 64)
	switch {
	case !ok:
		n.Failf("must be %s, not %s", want, rawjson.Excerpt(n.Raw))
	case err == nil && to.Convert(reflect.TypeFor[float64]()).Float() < least:
		n.Failf("must be at least %s", f.Min)
	}
}

var quantity = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]*)$`)

func parseQuantity(text string, units map[string]float64) (int64, bool) {
	parts := quantity.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	unit, known := units[parts[2]]
	return int64(math.Ceil(number * unit)), (known || text == "0") && number*unit < math.MaxInt64
}

// ParseDuration reads 0, or a number with ms, s, m, h or d.
func ParseDuration(text string) (time.Duration, bool) {
	n, ok := parseQuantity(text, map[string]float64{"ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9, "d": 86400e9})
	return time.Duration(n), ok
}

// ParseSize reads a number of bytes, with or without a unit such as KB or MiB.
func ParseSize(text string) (Size, bool) {
	n, ok := parseQuantity(strings.ToLower(text), map[string]float64{"": 1, "b": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30})
	return Size(n), ok
}
