package actors_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/system"
)

// fuzzText holds that any text in a setting is a spec error, or gives an actor that emits JSON or rejects, and never panics.
func fuzzText(f *testing.F, spec string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, `{"a":{"b":[1,"x\""]},"k":"a","n":2.5}`)
	}
	sys := start(f, `{"maps":`+someMaps+`}`)
	f.Fuzz(func(t *testing.T, text, message string) {
		actor, err := sys.SpawnRestricted(fmt.Appendf(nil, spec, rawjson.AppendString(nil, text)))
		if _, ok := errors.AsType[*system.SpecError](err); ok {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = sys.Remove(t.Context(), actor.Name()) }()
		out, err := actor.Ask(t.Context(), []byte(message))
		if err != nil && strings.Contains(err.Error(), "panic: runtime") || err == nil && !jsontext.Value(out).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("%q on %s gives %s, %v", text, message, out, err)
		}
	})
}

func FuzzReferences(f *testing.F) {
	fuzzText(f, `{"type":"json","params":{"template":%s}}`,
		"${a.b[1]}", `x${*}\${y}`, "{{LookupMap.A}}[${k}]['w'][\"x\"]", "{{LookupMap.A.a.v}} ${a}[${k}]", "{{LookupMap.Pairs}}[${a.b}]", "${a", "{{Other.x}}", "é\U0001F600${")
}

func FuzzExpressions(f *testing.F) {
	fuzzText(f, `{"type":"instance","params":{"merge":true,"attributes":{"a":{"x":%s}}}}`,
		"${n} * 2 > 4 ? 'a${k}' : round(${n} / 3, 2)", "min(1, number(${k}) ?? 2) % 1e3", "not true or upper(string(${a})) == \"é\"", "1 +")
}
