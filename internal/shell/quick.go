package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/rows"
	"github.com/atoll/atoll/internal/template"
)

// Quick is one lookup in one table, as the flags of atoll lookup give it.
type Quick struct {
	Table, Default                   string
	Key, PrimaryKey, Fields, Headers []string

	Source struct {
		Path    string            `json:"path"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
		rows.Options
	}
	Map struct {
		Name         string       `json:"name"`
		SourceType   string       `json:"sourceType"`
		PrimaryKey   names        `json:"primaryKey"`
		KeyType      string       `json:"keyType"`
		IgnoreCase   bool         `json:"ignoreCase"`
		OnDuplicate  string       `json:"onDuplicate"`
		OnMissingKey string       `json:"onMissingKey"`
		Preload      bool         `json:"preload"`
		Watch        bool         `json:"watch"`
		Expiration   string       `json:"expiration"`
		Refresh      string       `json:"refresh"`
		MaxStale     string       `json:"maxStale"`
		Timeout      string       `json:"timeout"`
		MinRows      *int         `json:"minRows"`
		MaxBytes     string       `json:"maxBytes"`
		Pipeline     []quickActor `json:"pipeline"`
	}
	Lookup struct {
		Key        names          `json:"key"`
		Map        string         `json:"map"`
		Function   string         `json:"function"`
		Match      string         `json:"match"`
		Fields     jsontext.Value `json:"fields"`
		Target     string         `json:"target"`
		Prefix     string         `json:"prefix"`
		Default    jsontext.Value `json:"default"`
		OnMiss     string         `json:"onMiss"`
		OnConflict string         `json:"onConflict"`
	}
}

type quickActor struct {
	Type   string         `json:"type"`
	Params jsontext.Value `json:"params"`
}

// names is written as one text if it has one.
type names []string

func (n names) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(n) == 1 {
		return json.MarshalEncode(enc, n[0])
	}
	return json.MarshalEncode(enc, []string(n))
}

// asWritten leaves out what is not set, and keeps text from being read as a reference.
var asWritten = json.JoinOptions(json.OmitZeroStructFields(true), json.Deterministic(true), jsontext.AllowDuplicateNames(true),
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, text string) error {
		return enc.WriteToken(jsontext.String(template.Escape(text)))
	})))

// Spec returns the spec that does the lookup.
func (q Quick) Spec() ([]byte, error) {
	q.Lookup.Key, q.Map.PrimaryKey = splitList(q.Key), splitList(q.PrimaryKey)
	if q.Map.PrimaryKey == nil {
		for _, key := range q.Lookup.Key {
			q.Map.PrimaryKey = append(q.Map.PrimaryKey, lastName(key))
		}
	}
	q.Map.Name, q.Map.SourceType, q.Map.Preload, q.Lookup.Map = "table", "dynamic", true, "table"
	if q.Map.KeyType == "" && strings.EqualFold(q.Lookup.Match, "cidr") {
		q.Map.KeyType = "cidr"
	}
	kind, err := q.source()
	if err != nil {
		return nil, err
	}
	if q.Lookup.Default, err = templateOf(q.Default); err != nil {
		return nil, Usagef("--default: %w", err)
	}
	q.Lookup.Fields = fieldsOf(splitList(q.Fields))

	source, err1 := json.Marshal(q.Source, asWritten)
	q.Map.Pipeline = []quickActor{{kind, source}}
	table, err2 := json.Marshal(q.Map, asWritten)
	params, err3 := json.Marshal(q.Lookup, asWritten)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, Usagef("a flag's value cannot be used: %w", err)
	}
	spec := jsontext.Value(fmt.Sprintf(`{"maps":[%s],"actors":[{"type":"lookup","params":%s}]}`, table, params))
	err = spec.Indent(jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true))
	return append(spec, '\n'), err
}

var webAddress = regexp.MustCompile(`(?i)^https?://`)

func (q *Quick) source() (kind string, err error) {
	if !webAddress.MatchString(q.Table) {
		if q.Source.Path = q.Table; len(q.Headers) > 0 {
			err = Usagef("--header is for a table at an http or https URL")
		}
		return "file", err
	}
	q.Source.URL = q.Table
	for _, header := range q.Headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return "", Usagef(`--header looks like "Name: value"`)
		}
		if q.Source.Headers == nil {
			q.Source.Headers = map[string]string{}
		}
		q.Source.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return "http", nil
}

// listItem runs to the next comma that is not inside brackets.
var listItem = regexp.MustCompile(`(?:\[[^\]]*\]|[^,])+`)

func splitList(flags []string) (items []string) {
	for _, flag := range flags {
		for _, item := range listItem.FindAllString(flag, -1) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func lastName(key string) string {
	path, _ := rawjson.ParsePath(key) // what is no path is a field's name
	for _, step := range slices.Backward(path) {
		if !step.IsIndex {
			return step.Name
		}
	}
	return key
}

// templateOf takes JSON as it is, and a bare word or reference as a string.
func templateOf(text string) (jsontext.Value, error) {
	if text == "" {
		return nil, nil
	}
	err := new(rawjson.Scanner).Scan(new(rawjson.Value), []byte(text))
	if err != nil && (template.Starts(text) || !strings.ContainsAny(text[:1], `{["`)) {
		return rawjson.AppendString(nil, text), nil
	}
	return jsontext.Value(text), err
}

func fieldsOf(items []string) jsontext.Value {
	if len(items) == 0 {
		return nil
	}
	list, object, renames := []byte{'['}, []byte{'{'}, false
	for _, item := range items {
		name, column, renamed := strings.Cut(item, "=")
		if renames = renames || renamed; !renamed {
			column = name
		}
		list = rawjson.AppendString(rawjson.Separate(list), template.Escape(column))
		object = rawjson.AppendString(rawjson.AppendName(object, name), template.Escape(column))
	}
	if renames {
		return append(object, '}')
	}
	return append(list, ']')
}
