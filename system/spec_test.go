package system_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/system"
)

func TestAllProblemsComeTogetherWithTheirPlaces(t *testing.T) {
	err := system.Check([]byte("\ufeff"+`{"maps": [{"name": "Zoë", "sourceType": "Static", "primaryKey": "id",
  "definition": [{"id": 1}, {"v": 2}]}],
 "actors": [
  {"type": "lookpu"},
  {"type": "lookup", "config": {"key": "é", "map": "Zoe", "mach": "exact"}},
  {"type": "json", "params": {"template": {"a b": "\u00e9 ${x"}}}]}`), system.WithFile("s.json"))
	want := `s.json:2:29: maps[0].definition[1]: the row has no value for the primary key "id" (onMissingKey "skip" leaves such rows out): {"v":2}
s.json:4:12: actors[0].type: unknown actor type "lookpu"; did you mean "lookup"?
s.json:5:32: actors[1].config.function: "function" is required: one of enrich, filter, map, check, exclude
s.json:5:52: actors[1].config.map: unknown map "Zoe"; did you mean "Zoë"?
s.json:5:67: actors[1].config.mach: unknown field "mach"; did you mean "match"?
s.json:6:62: actors[2].params.template["a b"]: bad reference: } is missing (a backslash before ${ makes it plain text)`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func of(kind, params string) string { return fmt.Sprintf(`{"type":%q,"params":{%s}}`, kind, params) }

func badSpecs() map[string]string {
	lookup := func(params string) string { return of("lookup", `"key":"k","function":"enrich",`+params) }
	named := func(params string) string {
		return `{"maps":[{"name":"M","sourceType":"static","primaryKey":"k","definition":[{"k":1,"v":2}]}],"actors":[` + lookup(params) + `]}`
	}
	expression := func(text string) string { return of("instance", `"attributes":{"x":"`+text+`"}`) }
	file, echo := of("file", `"path":"t.csv"`), `{"name":"%s","type":"json","params":{"template":1}}`
	graph := func(links string) string {
		return fmt.Sprintf(`{"actors":[`+echo+`,`+echo+`],"links":[%s]}`, "a", "b", links)
	}
	return map[string]string{
		`{"type":"json",}`: "1:16: invalid JSON",
		`5`:                "must be an actor, a list of actors or a document",
		`{"actor":[]}`:     `did you mean "actors"`,
		`{"type":"json","params":{"template":1},"config":{}}`:                  "another spelling",
		of("json", `"template":{"a":1,"a":2}`):                                 "given twice",
		of("json", `"template":"{{Other.x}}"`):                                 "unknown kind of reference",
		of("json", `"template":"{{Env.ATOLL_UNSET}}"`):                         "ATOLL_UNSET is not set",
		of("json", `"template":"{{Parameter.p}}"`):                             "only the actors of a pipeline",
		of("json", `"template":"${a}[b]"`):                                     "bad subscript",
		of("file", `"path":"${name}.csv"`):                                     "fixed at spawn",
		of("generator", `"format":"N(1)"`):                                     "looks like N(100, 10)",
		of("generator", `"format":1,"timer":{"times":-1}`):                     "at least 0",
		of("DF_LOOKUP", `"lookupField":"k"`):                                   "one of lookupData, lookupFrameIndex, map",
		of("lookup", `"key":"k","function":"exclude","lookup":{},"default":1`): "no meaning",
		lookup(`"lookup":{"a":1}`):                                             `needs a "target"`,
		lookup(`"lookup":{"a":{},"a":{"v":1}}`):                                "already has another value",
		lookup(`"lookup":{"a":{},"A":{"v":1}},"ignoreCase":true`):              "already has another value",
		lookup(`"lookup":{"10.0.0.0/33":{}},"match":"cidr"`):                   "not an IP address",
		lookup(`"lookup":{},"target":"k.x"`):                                   "would change the key",
		lookup(`"lookup":{},"default":5`):                                      "must be an object",
		lookup(`"lookup":{},"ignoreCase":"yes"`):                               "true or false",
		named(`"map":"M","lookup":{}`):                                         "cannot both be given",
		named(`"map":"M","fields":["w"]`):                                      `unknown column "w"`,
		named(`"map":"M","match":"cidr"`):                                      `keyType "cidr"`,
		named(`"map":"M","ignoreCase":true`):                                   "set it on the map",
		strings.Replace(named(`"map":"M"`), `"key":"k"`, `"key":["a","b"]`, 1): "2 part(s)",
		expression("Running"):                                                  "plain text goes in quotes",
		expression("${a} +"):                                                   "bad expression",
		expression("${a} // 2"):                                                "not part of an expression",
		expression("${a} in ${b}"):                                             "operator in",
		expression("len(${a})"):                                                `unknown function "len"`,
		expression("${a}.b"):                                                   "not part of an expression",
		expression("abs(1, 2)"):                                                "cannot take 2",
		over(file, `"expiration":"5 minutes"`):                                 "must be a duration",
		over(file+","+of("log", ""), `"tags":[]`):                              "ends in a sink",
		over(file, `"expiration":5`):                                           "must be a duration",
		over(file, `"definition":[{}]`):                                        "no meaning for a dynamic map",
		over(file, `"parameters":{"site":null}`):                               `"site" needs a value`,
		over(of("json", `"template":1`), `"watch":true`):                       "no file to watch",
		over(of("generator", `"format":1`), `"preload":true`):                  "must end",
		over(of("json", `"template":"{{LookupMap.M}}"`), `"tags":[]`):          `cannot refer to the map "M"`,
		`{"pipelines":[{"name":"p","actors":[{"type":"fiel"}]}]}`:              `did you mean "file"`,
		fmt.Sprintf(`[`+echo+`,%s]`, "a", file):                                "a source takes no input",
		fmt.Sprintf(`[`+echo+`,`+echo+`]`, "a", "a"):                           `another actor is called "a"`,
		graph(`{"from":"a","to":"b"},{"from":"b","to":"a"}`):                   "cycle: b -> a -> b",
		graph(`{"from":"a","to":"c"}`):                                         `unknown actor "c"`,
	}
}

func TestBadSpecsSayWhy(t *testing.T) {
	for spec, want := range badSpecs() {
		bad, ok := errors.AsType[*system.SpecError](system.Check([]byte(spec)))
		if !ok || len(bad.Problems) != 1 || !strings.Contains(bad.Error(), want) {
			t.Errorf("%s\n got %v\nwant one problem with %q", spec, bad, want)
		}
	}
}

func FuzzSpecIsRunnableOrHasProblems(f *testing.F) {
	for spec := range badSpecs() {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		err := system.Check([]byte(spec))
		if bad, ok := errors.AsType[*system.SpecError](err); err != nil && (!ok || bad.Problems[0].Line < 1) {
			t.Fatalf("%q: %v", spec, err)
		}
	})
}

func TestRestrictedSpecsOnlyCompute(t *testing.T) {
	sys := start(t, keepA)
	echo := of("json", `"template":1`)
	for spec, want := range map[string]error{
		of("file", `"path":"t.csv"`):                                   system.ErrForbidden,
		of("log", ``):                                                  system.ErrForbidden,
		of("json", `"template":"{{Env.PATH}}"`):                        system.ErrForbidden,
		of("lookup", `"key":"{{Env.PATH}}"`):                           system.ErrForbidden,
		overRows(`"preload":true`):                                     system.ErrForbidden,
		`{"actors":[` + echo + `],"links":[{"from":"json","to":"L"}]}`: system.ErrForbidden,
		keepA: system.ErrNameTaken,
		"[" + strings.Repeat(echo+",", system.MaxRestrictedActors) + echo + "]": system.ErrTooMany,
	} {
		if _, err := sys.SpawnRestricted([]byte(spec)); !errors.Is(err, want) {
			t.Errorf("%.100s: got %v, want %v", spec, err, want)
		}
	}
	if err := sys.Remove(t.Context(), "L"); !errors.Is(err, system.ErrForbidden) {
		t.Errorf("removing the spec's actor: %v", err)
	}
	a, err := sys.SpawnRestricted([]byte("[" + echo + "," + echo + "]"))
	must(t, err)
	must(t, sys.Remove(t.Context(), a.Spawned()[1]))
	if _, err := a.Ask(t.Context(), []byte("1")); !errors.Is(err, system.ErrNotFound) || len(sys.Actors()) != 1 {
		t.Errorf("after removing its graph: %v", err)
	}
}
