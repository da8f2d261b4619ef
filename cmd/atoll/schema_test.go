package main

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/atoll/atoll/internal/reference"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

var update = flag.Bool("update", false, "rewrite the generated files in docs")

func TestGeneratedDocsAreCurrent(t *testing.T) {
	docs := filepath.Join(testkit.Root(), "docs")
	for name, want := range map[string]string{
		"spec.schema.json": testkit.Run(t, docs, "", "schema").Stdout,
		"reference.md":     string(reference.Page(allTypes())),
	} {
		if *update {
			testkit.Write(t, docs, name, want)
		} else if testkit.Read(t, filepath.Join(docs, name)) != want {
			t.Errorf("docs/%s is stale; run go test ./cmd/atoll -run Generated -update", name)
		}
	}
}

func TestEveryTypeAndSettingIsDocumented(t *testing.T) {
	for _, kind := range allTypes() {
		for _, f := range settings.Fields(reflect.TypeOf(kind.Settings()).Elem()) {
			if kind.Doc == "" || f.Doc == "" {
				t.Errorf("%s or its %s has no doc", kind.Name, f.Name)
			}
		}
	}
}

// schemaValidator returns a function that checks a spec against the schema.
func schemaValidator(t *testing.T) func(spec string) error {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := reference.Schema(allTypes())
	must(err)
	var schema jsonschema.Schema
	must(json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	must(err)
	return func(spec string) error {
		var value any
		must(json.Unmarshal([]byte(spec), &value))
		return resolved.Validate(value)
	}
}

func TestSchemaPassesTheExamples(t *testing.T) {
	validate := schemaValidator(t)
	specs, _ := filepath.Glob(filepath.Join(testkit.Root(), "examples", "*", "spec.json"))
	if len(specs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, spec := range specs {
		if err := validate(testkit.Read(t, spec)); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	t.Setenv("N", "5")
	t.Setenv("HOW", "first")
	validate := schemaValidator(t)
	withMap := func(settings, actor string) string {
		return `{"maps":[{"name":"M","sourceType":"Dynamic","primaryKey":["a","b"],` + settings + `"pipeline":[` + actor + `]}]}`
	}
	const file = `{"type":"file","params":{"path":"t.csv"}}`
	for spec, good := range map[string]bool{
		`{}`:                           true,
		`{"$schema":"x","links":null}`: true,
		`[{"type":"log"}]`:             true,
		`{"type":"log","params":null}`: true,
		`{"type":"json","config":{"template":null}}`:                                                                 true,
		`{"type":"lookup","parameters":{"key":"k","function":"ENRICH","lookup":{},"map":null,"fields":null}}`:        true,
		`{"type":"generator","params":{"format":1,"timer":{"times":"{{Env.N}}","rate":0.5}}}`:                        true,
		withMap(`"expiration":0,"maxBytes":1024,"minRows":null,"tags":["x"],`, file):                                 true,
		withMap(`"expiration":"1.5 h","maxBytes":"2 gib","timeout":"{{Env.N}}s","onDuplicate":"{{Env.HOW}}",`, file): true,
		withMap(`"parameters":{"q":{"a":1},"t":{"n":"Number"}},`,
			`{"type":"http","params":{"url":"http://h","query":"{{Parameter.q}}","types":"{{Parameter.t}}"}}`): true,

		`5`:                                         false,
		`{"actor":[]}`:                              false,
		`{"actors":"{{Env.N}}"}`:                    false,
		`{"type":"lokup"}`:                          false,
		`{"params":{}}`:                             false,
		`[{"type":"file"}]`:                         false,
		`{"type":"file","params":null}`:             false,
		`{"type":"log","config":{"path":"x"}}`:      false,
		`{"type":"log","params":{"file":1}}`:        false,
		`{"links":[{"from":"a"}]}`:                  false,
		`{"pipelines":[{"name":"p","actors":[1]}]}`: false,
		`{"type":"generator","params":{"format":1,"timer":{"time":1}}}`:          false,
		withMap(`"expiration":"5 minutes",`, file):                               false,
		withMap(`"expiration":5,`, file):                                         false,
		withMap(`"minRows":-1,`, file):                                           false,
		withMap(`"watch":"yes",`, file):                                          false,
		withMap(`"onDuplicate":"any",`, file):                                    false,
		withMap("", `{"type":"file","params":{"path":"t","types":{"n":"int"}}}`): false,
	} {
		bySchema, byParser := validate(spec), system.Check([]byte(spec), system.WithTypes(connectors()...))
		if (bySchema == nil) != good || (byParser == nil) != good {
			t.Errorf("%s\nschema: %v\nparser: %v", spec, bySchema, byParser)
		}
	}
}
