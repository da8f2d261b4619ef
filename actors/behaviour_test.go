package actors_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

const someMaps = `[
 {"name":"A","sourceType":"static","primaryKey":"id","definition":[{"id":"a","v":1,"w":{"x":2}},{"v":1.50,"id":"a-b"},{"id":7,"next":"a"}]},
 {"name":"Pairs","sourceType":"static","primaryKey":["c","r"],"definition":[{"c":"NL","name":"x","r":"07"}]},
 {"name":"Config","sourceType":"static","primaryKey":"metric","definition":[{"metric":"hi","value":80},{"metric":"lo"}]}]`

// behaviour is an actor's params, and pairs of a message and what must come of it:
// its output, "" for none, or "!" and a part of the cause for which it is rejected.
type behaviour struct {
	params string
	pairs  []string
}

func does(params string, pairs ...string) behaviour { return behaviour{params, pairs} }

func start(t testing.TB, spec string, opts ...system.Option) *system.System {
	t.Helper()
	sys, err := system.New(t.Context(), []byte(spec), append(opts, system.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sys.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return sys
}

// check sends each behaviour's messages many times over in one batch, so that no message can disturb the next.
func check(t *testing.T, kind string, behaviours map[string]behaviour) {
	t.Helper()
	for name, b := range behaviours {
		t.Run(name, func(t *testing.T) {
			sys := start(t, fmt.Sprintf(`{"maps":%s,"actors":[{"type":%q,"params":{%s}}]}`, someMaps, kind, b.params), system.WithMaxMessage(10_000))
			in, cases := batch.New(), len(b.pairs)/2
			got := make([]string, 70*cases)
			for i := range got {
				in.Add([]byte(b.pairs[i%cases*2]))
			}
			input, _ := sys.Input()
			err := input.AskBatch(t.Context(), in, system.Output{
				Write: func(out *batch.Batch) error {
					for i := range out.Len() {
						line, _ := out.Origin(i)
						got[line-1] += string(out.At(i))
					}
					return nil
				},
				Reject: func(rejected []actors.Rejection) error {
					for _, r := range rejected {
						got[r.Line-1] += "!" + r.Err.Error()
					}
					return nil
				},
			})
			if err != nil {
				t.Fatal(err)
			}
			for i, got := range got {
				message, want := b.pairs[i%cases*2], b.pairs[i%cases*2+1]
				if cause, rejected := strings.CutPrefix(want, "!"); got != want && (!rejected || !strings.HasPrefix(got, "!") || !strings.Contains(got, cause)) {
					t.Fatalf("%.200s\n got %.200s\nwant %s", message, got, want)
				}
			}
		})
	}
}

func TestLookup(t *testing.T) {
	const inA, enrich = `"key":"k","map":"A",`, `"key":"k","map":"A","function":"enrich"`
	deep := strings.Repeat("[", 999) + strings.Repeat("]", 999)
	check(t, "lookup", map[string]behaviour{
		"enrich keeps the message's bytes": does(enrich,
			`{"z":1.10,"s":"\u00e9","k":"a","e":1E+2}`, `{"z":1.10,"s":"\u00e9","k":"a","e":1E+2,"v":1,"w":{"x":2}}`,
			`{"k": "a-b" }`, `{"k": "a-b" ,"v":1.50}`, "{\n \"k\": 7.0\n}", `{"k":7.0,"next":"a"}`,
			`{"k":"zz"}`, `{"k":"zz"}`, `{}`, `{}`, `"a"`, `"a"`, `{"k":"a"`, "!invalid JSON"),
		"the last of a repeated name counts": does(enrich+`,"onConflict":"overwrite"`,
			`{"k":"zz","v":5,"k":"a-b","v":6}`, `{"k":"zz","v":5,"k":"a-b","v":1.50}`, `{"\u006b":"a-b","\u0076":0}`, `{"\u006b":"a-b","\u0076":1.50}`),
		"keep loses nothing, and fills a null": does(enrich,
			`{"k":"a","v":0,"w":{"y":1}}`, `{"k":"a","v":0,"w":{"y":1,"x":2}}`, `{"v":null,"w":5,"k":"a"}`, `{"v":1,"w":5,"k":"a"}`),
		"the key never changes": does(`"key":"d.id","lookup":{"a":{"d":{"id":"b","n":1}},"s":{"d":5}},"function":"enrich","onConflict":"overwrite","default":{"d":{"id":0}}`,
			`{"d":{"id":"a"}}`, `{"d":{"id":"a","n":1}}`, `{"d":{"id":"s"}}`, `{"d":{"id":"s"}}`, `{"d":{"id":null}}`, `{"d":{"id":null}}`),
		"a flat name comes before a path": does(`"key":"a.b","lookup":{"1":"flat","2":"deep"},"function":"map"`,
			`{"a":{"b":2},"a.b":1}`, `"flat"`, `{"a":{"b":2}}`, `"deep"`),
		"a key that is no path":    does(`"key":"Price [EUR]","lookup":{"":0},"function":"check"`, `{"Price [EUR]":""}`, `0`),
		"filter":                   does(inA+`"function":"filter"`, `{"k":"a"}`, `{"k":"a"}`, `{"k":"b"}`, ``, `[{"k":"b"},{"k":7},1]`, `[{"k":7}]`, `[]`, `[]`),
		"exclude":                  does(inA+`"function":"exclude"`, `{"k":"a"}`, ``, `{"k":{}}`, `{"k":{}}`, `[{"k":7},1,{"k":"b"}]`, `[1,{"k":"b"}]`),
		"map gives the whole row":  does(inA+`"function":"map"`, `{"k":"7"}`, `{"id":7,"next":"a"}`, `5`, ``),
		"fields in table order":    does(inA+`"function":"map","fields":{"b":"v","a":"id","c":"v"}`, `{"k":"a"}`, `{"a":"a","b":1,"c":1}`, `{"k":7}`, `{"a":7}`),
		"fields may name the key":  does(enrich+`,"fields":["id","id"],"prefix":"\"t_"`, `{"k":7}`, `{"k":7,"\"t_id":7}`, `{"k":7,"\"t_id":0}`, `{"k":7,"\"t_id":0}`),
		"prefix covers a default":  does(enrich+`,"prefix":"t_","default":{"v":"${k}"}`, `{"k":"a-b","v":0}`, `{"k":"a-b","v":0,"t_v":1.50}`, `{"k":"z"}`, `{"k":"z","t_v":"z"}`, `{}`, `{"t_v":null}`),
		"default sees its element": does(inA+`"function":"filter","default":"no ${k}"`, `[{"k":"x"},{"k":7},{"k":1}]`, `["no x",{"k":7},"no 1"]`, `{"k":"y"}`, `"no y"`),
		"default from the message": does(enrich+`,"default":"${d}"`, `{"d":{"e":1}}`, `{"d":{"e":1},"e":1}`, `{}`, `{}`, `{"d":1}`, `!target`, `4`, `4`),
		"target": does(enrich+`,"target":"t.u"`, `{"k":7}`, `{"k":7,"t":{"u":{"next":"a"}}}`, `{"t":{"u":{"z":0}},"k":7}`, `{"t":{"u":{"z":0,"next":"a"}},"k":7}`,
			`{"k":7,"t":null}`, `{"k":7,"t":{"u":{"next":"a"}}}`, `{"k":7,"t":"mine"}`, `{"k":7,"t":"mine"}`),
		"target in an array": does(`"key":"k","lookup":{"a":5},"function":"enrich","target":"l[1].n"`, `{"k":"a","l":[0,{}]}`, `{"k":"a","l":[0,{"n":5}]}`, `{"k":"a","l":[]}`, `!no element [1]`),
		"longest prefix":     does(enrich+`,"match":"startswith","fields":["id"]`, `{"k":"a-bc"}`, `{"k":"a-bc","id":"a-b"}`, `{"k":"a-"}`, `{"k":"a-","id":"a"}`, `{"k":75}`, `{"k":75,"id":7}`),
		"narrowest network": does(`"key":"k","match":"cidr","function":"map","lookup":{"10.0.0.0/8":8,"10.4.0.9":32,"::ffff:10.4.0.0/112":16,"fe80::/10":6}`,
			`{"k":"10.9.9.9"}`, `8`, `{"k":"::ffff:10.4.0.9"}`, `32`, `{"k":"10.4.1.1"}`, `16`, `{"k":"fe80::1%eth0"}`, `6`, `{"k":"a00::1"}`, ``),
		"composite key": does(`"key":["a.c","b"],"map":"Pairs","function":"enrich"`, `{"a":{"c":"NL"},"b":"07"}`, `{"a":{"c":"NL"},"b":"07","name":"x"}`, `{"b":"07"}`, `{"b":"07"}`),
		"onMiss":        does(enrich+`,"onMiss":"reject"`, `{"k":"zz"}`, `!"zz" is not in the table`, `{}`, `!no key at "k"`, `[{"k":7},{"k":8}]`, `!element [1]`),
		"a result past a limit": does(`"key":"k","function":"enrich","target":"t","lookup":{"big":"`+strings.Repeat("x", 9_990)+`"},"default":{"d":"${d}"}`,
			`{"k":"big"}`, `!larger than the limit`, `{"d":`+deep+`}`, `!nested deeper`, `{"d":1}`, `{"d":1,"t":{"d":1}}`),
	})
}

func TestLookupWorker(t *testing.T) {
	check(t, "lookup-worker", map[string]behaviour{
		"the whole message is the key": does(`"lookupTable":{"404":"gone","null":0,"[1,2]":1,"true":2,"":3}`,
			`404`, `"gone"`, `" 404\t"`, `"gone"`, `null`, `0`, `[1, 2]`, `1`, `true`, `2`, `" "`, `3`, `"TRUE"`, `null`),
		"default": does(`"lookupTable":{},"defaultValue":"no ${*}"`, `5`, `"no 5"`),
	})
}

func TestFrames(t *testing.T) {
	check(t, "DF_LOOKUP", map[string]behaviour{
		"keeps the shape": does(`"lookupField":"k","map":"A","outputFields":["v"]`, `{"k":"a"}`, `{"k":"a","v":1}`, `[{"k":"a"},{"k":0},3]`, `[{"k":"a","v":1},{"k":0},3]`,
			`[[{"k":"a"}], [{"k":"a"}]]`, `[[{"k":"a","v":1}], [{"k":"a"}]]`, `[]`, `[]`, `[[]]`, `[[]]`),
		"by a path": does(`"lookupField":"d.k","lookupFrameIndex":1`, `[[{"d":{"k":1}}],[{"d":{"k":1.0},"v":5}]]`, `[[{"d":{"k":1},"v":5}],[{"d":{"k":1.0},"v":5}]]`),
		"from a frame": does(`"lookupField":"k","lookupFrameIndex":1,"onConflict":"overwrite"`,
			`[[{"k":1,"v":0},{"k":2}],[{"k":"1","v":5},{"v":6}]]`, `[[{"k":1,"v":5},{"k":2}],[{"k":"1","v":5},{"v":6}]]`,
			`[[{"k":1,"w":0}],[{"k":1,"w":5}]]`, `[[{"k":1,"w":5}],[{"k":1,"w":5}]]`, `[[{"k":1}],[]]`, `[[{"k":1}],[]]`,
			`[{"k":1}]`, `!no frame 1`, `{"k":1}`, `!no frame 1`, `[[],[{"k":1,"v":1},{"k":1,"v":2}]]`, `!two different rows under the key "1"`, `[[],[{"id":1}]]`, `!has the field "k"`),
	})
	check(t, "DF_CONFIG_FROM_QUERY", map[string]behaviour{
		"from a frame": does(`"configFrameIndex":1,"configField":"m","valueField":"v","outputMapping":{"max":"hi"}`,
			`[[{},{"max":1},{"max":null}],[{"m":"hi","v":8.0}]]`, `[[{"max":8.0},{"max":1},{"max":8.0}],[{"m":"hi","v":8.0}]]`, `[[{}],[{"m":"lo","v":1}]]`, `!no config key "hi"`),
		"from a map":         does(`"map":"Config","valueField":"value","outputMapping":{"max":"hi"}`, `{}`, `{"max":80}`, `[{"a":1}]`, `[{"a":1,"max":80}]`),
		"a value is lacking": does(`"map":"Config","valueField":"value","outputMapping":{"min":"lo"}`, `{}`, `!no field "value"`),
	})
}

func TestTemplates(t *testing.T) {
	t.Setenv("ATOLL_TEST_SITE", `${k} "x"`)
	check(t, "json", map[string]behaviour{
		"a lone reference keeps its type": does(`"template":["${ a.b[1] }","${*}","${nope}",{"${a}":1.0}]`, `{"a":{"b":[0,1.10]}}`, `[1.10,{"a":{"b":[0,1.10]}},null,{"${a}":1.0}]`),
		"in text":                         does(`"template":"<${s}|${o}|${n}|${nope}>\\${s} ${s}\\[0]"`, `{"s":"\"{{Env.X}}","o":{"a":"b"},"n":null}`, `"<\"{{Env.X}}|{\"a\":\"b\"}||>${s} \"{{Env.X}}[0]"`),
		"an environment variable is text": does(`"template":["{{Env.ATOLL_TEST_SITE}}","={{ Env.ATOLL_TEST_SITE }}"]`, `{"k":1}`, `["${k} \"x\"","=${k} \"x\""]`),
		"map entries": does(`"template":["{{LookupMap.A.a.w.x}}","{{LookupMap.A}}['a-b'][\"v\"]","{{LookupMap.A}}[${k}][${f}]","{{LookupMap.A}}[ {{LookupMap.A}}[${k}]['next'] ]['v']","{{LookupMap.A.zz.v}}"]`,
			`{"k":7.0,"f":"id"}`, `[2,1.50,7,1,null]`, `{"k":"a","f":"w"}`, `[2,1.50,{"x":2},null,null]`, `3`, `[2,1.50,null,null,null]`),
		"composite keys": does(`"template":["{{LookupMap.Pairs}}[${k}]['name']","{{LookupMap.Pairs}}"]`,
			`{"k":["NL","07"]}`, `["x",{"[\"NL\",\"07\"]":{"c":"NL","name":"x","r":"07"}}]`, `{"k":"NL"}`, `[null,{"[\"NL\",\"07\"]":{"c":"NL","name":"x","r":"07"}}]`),
		"subscripts inside the message": does(`"template":"${t}[${k}]"`, `{"t":[5,6],"k":1}`, `6`, `{"t":{"1":7},"k":1.0}`, `7`, `{"t":[5],"k":-1}`, `null`, `{"t":{"null":1}}`, `null`),
		"a result past the limit":       does(`"template":"${*}${*}"`, `"`+strings.Repeat("x", 6000)+`"`, `!larger than the limit`),
	})
	check(t, "merge-read", map[string]behaviour{
		"too deep":    does(`"sources":{"a":"${*}"}`, `{"a":0,"z":`+strings.Repeat("[", 999)+strings.Repeat("]", 999)+`}`, `!nested deeper`),
		"sets fields": does(`"sources":{"w":"{{LookupMap.A.a.w}}","n":1}`, `{}`, `{"w":{"x":2},"n":1}`, `{"w":{"y":1},"z":0}`, `{"w":{"x":2},"z":0,"n":1}`, `[]`, `!an array`),
	})
}

func TestInstance(t *testing.T) {
	computes := func(expression string, pairs ...string) behaviour {
		for i := 1; i < len(pairs); i += 2 {
			if pairs[i][0] != '!' {
				pairs[i] = `{"x":` + pairs[i] + `}`
			}
		}
		return does(`"attributes":{"x":"`+expression+`"}`, pairs...)
	}
	check(t, "instance", map[string]behaviour{
		"decimals are exact":  computes("${a} + ${b} * 2", `{"a":0.1,"b":0.1}`, `0.3`, `{"a":1,"b":-0.5}`, `0`, `{"a":1e2,"b":50}`, `200`),
		"integers never wrap": computes("${a} * 10 + 1", `{"a":9223372036854775807}`, `92233720368547758071`, `{"a":1e150}`, `!more than 100 digits`, `{"a":1e99999}`, `!too large`),
		"division":            computes("${a} / ${b}", `{"a":7,"b":2}`, `3.5`, `{"a":1,"b":3}`, `0.33333333333333333333`, `{"a":123456789012345678901234567,"b":1}`, `123456789012345678901234567`, `{"a":1,"b":0}`, `!division by zero`),
		"remainder":           computes("-${a} % ${b}", `{"a":7,"b":4}`, `-3`, `{"a":7,"b":0}`, `!division by zero`),
		"text is no number":   computes("${a} + 1", `{"a":"4"}`, `!number()`, `{}`, `!attribute "x"`, `{"a":true}`, `!not true`),
		"ordering":            computes("1 < ${a} <= 9007199254740992", `{"a":9007199254740992}`, `true`, `{"a":9007199254740993}`, `false`, `{"a":"5"}`, `!types`),
		"equality":            computes("${a} == 1 || ${a} == 'é' || ${a} == null", `{"a":1.0}`, `true`, `{"a":"\u00e9"}`, `true`, `{}`, `true`, `{"a":"1"}`, `false`),
		"logic is lazy":       computes("${a} != null && !(${a} < 0) ? 'ok ${a}' : (${b} ?? 1.0)", `{"a":2}`, `"ok 2"`, `{}`, `1.0`, `{"a":-1,"b":[1]}`, `[1]`),
		"no truthiness":       computes("${a} ? 1 : 2", `{"a":1}`, `!true or false`),
		"number":              computes("number(${a})", `{"a":" +007.50 "}`, `7.5`, `{"a":1.0}`, `1.0`, `{"a":"1,5"}`, `!cannot read`, `{"a":"NaN"}`, `!cannot read`, `{"a":""}`, `!cannot read`),
		"round":               computes("round(${a}) + round(${a}, 2) * 1000", `{"a":2.675}`, `2683`, `{"a":-0.5}`, `-501`, `{"a":0.004}`, `0`),
		"extremes":            computes("min(abs(${a}), 5, max(${a}, 3))", `{"a":-4}`, `3`),
		"text functions":      computes("upper(trim(${a})) == 'É' ? lower('AB') : string(${b} * 2)", `{"a":" é "}`, `"ab"`, `{"a":"","b":2.5}`, `"5"`, `{"a":1}`, `!needs text`),
		"a lone reference":    computes("${a}", `{"a":1.10E+2}`, `1.10E+2`),
		"merge keeps siblings": does(`"merge":true,"attributes":{"s":{"hi":"${n} > 1"},"o":"${p}","l":[1,"2*2"]}`,
			`{"n":2,"s":{"a":1},"o":{"b":1},"p":{"c":1}}`, `{"n":2,"s":{"a":1,"hi":true},"o":{"c":1},"p":{"c":1},"l":[1,4]}`),
	})
}

func TestGeneratorRepeatsItselfWithASeed(t *testing.T) {
	generate := func(seed int) (out string) {
		spec := fmt.Sprintf(`{"type":"generator","params":{"seed":%d,"timer":{"times":3},"format":{"c": ["['a']", "as is"], "u":"U(5)","n":"N(9, 0)"}}}`, seed)
		sys := start(t, spec, system.WithOutput(system.Output{Write: func(b *batch.Batch) error {
			out += string(b.Lines())
			return nil
		}}))
		sys.Start()
		if err := sys.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		return out
	}
	if out := generate(1); out != generate(1) || out == generate(2) || strings.Count(out, `{"c":["a","as is"],"u":`) != 3 || strings.Count(out, `"n":9}`) != 3 {
		t.Errorf("got %s", out)
	}
}
