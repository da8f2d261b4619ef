package rows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestBadLineIsRejectedAlone(t *testing.T) {
	const good = "\n{\"k\":1}\n{\"k\":2}\n"
	var cases []readCase
	for _, first := range []string{`{`, `[`, `{"k":`, `{"k":"a`, `{"k":"a",`, `{"a":[`, `k":"a"}`, `{} {}`, "{\"k\":\"\xff\"}", strings.Repeat("[", 20000)} {
		cases = append(cases, readCase{first[:min(len(first), 20)], Config{}, first + good, want("1 ! …", `2 {"k":1}`, `3 {"k":2}`)})
	}
	checkReads(t, append(cases, []readCase{
		{"the only line", Config{}, `{"k":`, want("1 ! …")},
		{"before the last line", Config{}, "{\"k\":\n\n{\"k\":1}\n\n", want("1 ! …", `3 {"k":1}`)},
		{"two in a row", Config{}, "{\"k\":\n{\"k\":" + good, want("1 ! …", "2 ! …", `3 {"k":1}`, `4 {"k":2}`)},
		{"then text", Config{}, "{\"k\":\noops" + good, want("1 ! …", "2 ! …", `3 {"k":1}`, `4 {"k":2}`)},
		{"later value that spans lines", Config{}, "1\n{\n}\n2", want("1 1", "2 ! …", "3 ! …", "4 2")},
		{"mark, blank lines and CRLF", Config{}, "\ufeff\r\n \r\n1\r\n\r\n 2 \r\n", want("3 1", "5 2")},
		{"too large", Config{MaxMessage: 4}, "12345\n1234\r\n12345678901234\n\n1\n12345", want("1 ! …limit of 4…", "2 1234", "3 ! …limit…", "5 1", "6 ! …limit…")},
	}...))
}

func TestValuesSpanLinesIfTheFirstDoes(t *testing.T) {
	c := Config{Name: "t"}
	checkReads(t, []readCase{
		{"indented", c, "\ufeff{\r\n \"k\": \"a\"\r\n}\r\n{\n \"k\": \"b\"\n} 3", want(`1 {"k":"a"}`, `4 {"k":"b"}`, "6 3")},
		{"not indented", c, "{\n\"k\": 1 }", want(`1 {"k":1}`)},
		{"an element a line", c, "[{\"a\":1},\n{\"a\":2}]", want(`1 [{"a":1},{"a":2}]`)},
		{"a whole value inside", c, "[\n{\"a\":1}\n]", want(`1 [{"a":1}]`)},
		{"syntax error", c, "{\n \"k\": 1\n}\n{\n \"k\": x\n}\n{}", want(`1 {"k":1}`, "end: t:5:7: invalid JSON: …'x'…")},
		{"syntax error in the first", c, "\n[\n  {}\n  {}\n]", want("end: t:4:3: invalid JSON: …")},
		{"cut off", c, "{\n\"k\": 1\n", want("end: t:2:7: …ends inside a value")},
		{"not UTF-8", c, "{\n \"k\": \"\xff\"\n}\n{}", want("1 ! …UTF-8…", "4 {}")},
		{"too large", Config{MaxMessage: 8}, "[\n 1,\n 2,\n 3]\n[\n1]", want("1 ! …limit of 8…", "5 [1]")},
	})
}

func TestSplitStreamsElementsWithTheirLines(t *testing.T) {
	c := Config{Name: "t", Split: true}
	checkReads(t, []readCase{
		{"one line", c, `[1,{"a":[2]},[3]]`, want("1 1", `1 {"a":[2]}`, "1 [3]")},
		{"many lines", c, "[\n 1,\n {\n }\n]\n[2] {}", want("2 1", "3 {}", "6 2", "6 {}")},
		{"empty", c, "[]", nil},
		{"an array a line", c, "[1,2]\n[3,\n{}\n[4]x\n[5]\n", want("1 1", "1 2", "2 ! …", "3 {}", "4 ! …", "5 5")},
		{"cut off", c, "[1,\n2,\n34", want("1 1", "2 2", "end: t:3:3: …ends inside a value")},
		{"cut off after a row", c, "[{},\n{}\n", want("1 {}", "2 {}", "end: t:2:3: …")},
		{"syntax error", c, "[1,x]\n", want("1 1", "end: t:1:4: …")},
		{"limit is for elements", Config{Split: true, MaxMessage: 4}, "[1,12345,2]\n[3,4,5]", want("1 1", "1 2", "1 ! …limit…", "2 3", "2 4", "2 5")},
	})
	got := transcript(strings.NewReader("[1,\n[2]\n[3]\n"), c)
	if !matches(got, want("1 ! …", "2 2", "3 3")) {
		t.Errorf("a bad first line, with the next ones at hand: got %q", got)
	}
}

func TestEndlessElementEndsTheRead(t *testing.T) {
	src := io.MultiReader(strings.NewReader("[1,\n\""), &repeated{text: strings.Repeat("x", 1<<16)})
	if got := transcript(src, Config{Name: "t", Split: true}); !matches(got, want("1 1", "end: t:2: …limit…")) {
		t.Errorf("got %q", got)
	}
}

func TestRowsAndKeyedFindTheRows(t *testing.T) {
	with := func(rows, keyed string) Config {
		return Config{Name: "t", Table: true, Options: Options{Rows: rows, Keyed: keyed}}
	}
	checkReads(t, []readCase{
		{"path", with("d.r", ""), `{"r":[0],"x":{"d":{"r":[0]}},"d":{"n":"r","\u0072":[1,` + "\n" + `2],"z":[{}]},"y":1}`, want("1 1", "2 2")},
		{"position", with("[1].r", ""), `[{"r":[0]},{"r":[1]},{"r":[2]}]`, want("1 1")},
		{"a page a line", with("r", ""), "{\"r\":[1]}\n{\"r\":[]}\n{\"r\":[2]}", want("1 1", "3 2")},
		{"missing", with("d.r", ""), `{"d":{"items":[],"n":1}}`, want(`end: t:1: …"d.r"…"items", "n"`)},
		{"missing on a later page", with("r", ""), "{\"r\":[1]}\n{}", want("1 1", "end: t:2: …not in the document")},
		{"twice", with("r", ""), `{"r":[1],"r":[2]}`, want("1 1", "end: t:1: …twice…")},
		{"null", with("r", ""), `{"r":null}`, want("end: t:1: …null, not an array")},
		{"through a number", with("r.x", ""), `{"r":1}`, want("end: t:1: …a number")},
		{"object", with("r", ""), `{"r":{}}`, want(`end: t:1: …"keyed"…`)},
		{"cut after the rows", with("r", ""), `{"r":[1],"x":`, want("1 1", "end: t:1:14: …")},
		{"keyed", with("", "k"), "{\"007\":{\"v\":1},\n\"\\u00e9\":{ },\n\"c\":[1]}", want(`1 {"k":"007","v":1}`, `2 {"k":"\u00e9"}`, `3 {"k":"c","value":[1]}`)},
		{"keyed inside", with("r", "k"), `{"r":{"a":null}}`, want(`1 {"k":"a","value":null}`)},
		{"keyed with its own key", with("", "k"), "{\"7\":{\"k\":7},\n\"a\":{\"k\":\"b\"}}", want(`1 {"k":7}`, `2 ! …"keyed"…`)},
		{"keyed as value", with("", "value"), `{"a":1}`, want(`1 ! "keyed"…`)},
		{"keyed array", with("", "k"), `[]`, want("end: t:1: …an array")},
	})
}

// chunks reads text in pieces of the given sizes, taken in turn.
type chunks struct {
	io.Reader
	sizes []int
}

func (c *chunks) Read(p []byte) (int, error) {
	c.sizes = append(c.sizes[1:], c.sizes[0])
	return c.Reader.Read(p[:min(len(p), c.sizes[0])])
}

func inChunks(t *rapid.T, text string) io.Reader {
	return &chunks{strings.NewReader(text), rapid.SliceOfN(rapid.IntRange(1, 300), 1, 5).Draw(t, "sizes")}
}

func TestEveryLayoutGivesTheSameRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.MapOfN(rapid.String(), rapid.SliceOf(rapid.Int()), 1, 3), 2, 20).Draw(t, "rows")
		var compact, pretty []string
		for _, row := range rows {
			text, _ := json.Marshal(row)
			var indented bytes.Buffer
			_ = json.Indent(&indented, text, "", rapid.SampledFrom([]string{"", " ", "\t"}).Draw(t, "indent"))
			compact, pretty = append(compact, string(text)), append(pretty, indented.String())
		}
		for _, layout := range []struct {
			before, between, after string
			values                 []string
		}{
			{"", "\n", "", compact}, {"", "\n", "\n", pretty}, {"[", ",", "]", compact},
			{"[\n", ",\n", "\n]", compact}, {"[", ",", "]", pretty}, {"[", "]\n[", "]", compact},
		} {
			var events []string
			text := layout.before
			for i, value := range layout.values {
				if i > 0 {
					text += layout.between
				}
				events = append(events, fmt.Sprint(strings.Count(text, "\n")+1, " ", compact[i]))
				text += value
			}
			if got := transcript(inChunks(t, text+layout.after), Config{Split: true}); !slices.Equal(got, events) {
				t.Fatalf("%q:\n got %q\nwant %q", text, got, events)
			}
		}
		cut := compact[0][:rapid.IntRange(1, len(compact[0])-1).Draw(t, "cut")]
		got := transcript(inChunks(t, cut+"\n"+strings.Join(compact[1:], "\n")), Config{})
		if len(got) != len(rows) || !strings.HasPrefix(got[0], "1 ! ") || got[1] != "2 "+compact[1] {
			t.Fatalf("a first line cut to %q: got %q", cut, got)
		}
	})
}

// FuzzJSON holds that read sizes make no difference, and that valid JSON is never refused.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{"{\"r\":\n{}\n{}", "[1,\n2]", "{\n \"r\": [1, {\"a\": \"\\n\"}]\n}", "\ufeff1\r\n[2]", "[1,{\"\":\"\xa7\"}]\n", `{"a":{"k":1},"b":2}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range []Config{{}, {Split: true}, {Options: Options{Rows: "r"}}, {Options: Options{Keyed: "k"}}} {
			whole := transcript(strings.NewReader(text), c)
			bytewise := transcript(iotest.OneByteReader(strings.NewReader(text)), c)
			valid := json.Valid([]byte(text))
			if (valid || !c.Split) && !slices.Equal(places(whole), places(bytewise)) {
				t.Errorf("%+v:\n   whole %q\nbytewise %q", c, whole, bytewise)
			}
			if valid && c.Rows+c.Keyed == "" && (!c.Split && len(whole) != 1 || slices.Contains(places(whole), "end:")) {
				t.Errorf("%+v: valid JSON gave %q", c, whole)
			}
		}
	})
}

// places drops the wording of the last error, which quotes as much text as had arrived.
func places(events []string) []string {
	if n := len(events) - 1; n >= 0 && strings.HasPrefix(events[n], "end:") {
		return append(events[:n:n], "end:")
	}
	return events
}
