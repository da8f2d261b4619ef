package rawjson

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var seeds = []string{
	`{}`, `[]`, ` 1 `, `-0.5e+10`, `01`, `1.`, `-`, `1e`, `tru`, `null`, `nulll`, `false`, `"a\u00e9\ud83d\ude00"`, `"\ud800"`,
	`"\udc00\ud800"`, "\"\xff\"", "\"\xed\xa0\x80\"", "\"a\tb\"", `"温度 and a long plain tail"`, `{"a":1,"a":2}`, `{"\u0061":[1,{"b":null}]}`,
	"{ \"a\" :\t1 ,\r\n \"b\" : { } }", `{"a":1,}`, `[1,]`, `[[0,-1, 2e5 ,01]]`, `{"a":[1,2.5, 3,"x"]}`, `[1 2]`, `{"a" 1}`, `{"a":1]`, `[{"a":1},5,[{"b":2}],{"c\n":"d"}]`, `{"a":1} x`, ``,
	strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth), strings.Repeat("[", MaxDepth+1) + strings.Repeat("]", MaxDepth+1),
}

// reference gives jsontext's verdict on data, and how deep it nests.
func reference(data []byte) (valid bool, depth int) {
	dec := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
	for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
		depth = max(depth, dec.StackDepth())
	}
	return jsontext.Value(data).IsValid(jsontext.AllowDuplicateNames(true)) && depth <= MaxDepth, depth
}

var justA = func() (set NameSet) {
	set.Add("a")
	return set
}()

func checkChildren(t *testing.T, v *Value) {
	t.Helper()
	dec := jsontext.NewDecoder(bytes.NewReader(v.Data), jsontext.AllowDuplicateNames(true))
	_, _ = dec.ReadToken()
	n, lastA := 0, -1
	for ; dec.StackDepth() == 1 && dec.PeekKind() != '}' && dec.PeekKind() != ']'; n++ {
		if v.IsObject() {
			if name, _ := dec.ReadToken(); name.String() != string(v.Name(n)) {
				t.Fatalf("name %d of %s is %q, want %q", n, v.Data, v.Name(n), name.String())
			} else if name.String() == "a" {
				lastA = n
			}
		} else if elem := v.Elem(n); elem.IsObject() {
			checkChildren(t, &elem)
		}
		if want, _ := dec.ReadValue(); !bytes.Equal(want, v.At(n)) {
			t.Fatalf("child %d of %s is %s, want %s", n, v.Data, v.At(n), want)
		}
	}
	if n != v.Len() || v.Index("a") != lastA || v.IsObject() && justA.Meets(v) != (lastA >= 0) {
		t.Fatalf("%s has %d children with a at %d, want %d and %d", v.Data, v.Len(), v.Index("a"), n, lastA)
	}
}

// agrees holds what s makes of data against jsontext.
func agrees(t *testing.T, s *Scanner, data []byte) {
	t.Helper()
	var v Value
	s.Reset()
	err := s.Scan(&v, data)
	valid, depth := reference(data)
	if valid != (err == nil) {
		t.Fatalf("%q: got %v, jsontext says valid=%v", data, err, valid)
	}
	if !valid {
		return
	}
	if s.Depth() != depth || s.Multiline() != bytes.ContainsAny(v.Data, "\r\n") {
		t.Fatalf("%q: depth %d, want %d; multiline=%v", data, s.Depth(), depth, s.Multiline())
	}
	checkChildren(t, &v)
	want := jsontext.Value(bytes.Clone(data))
	_ = want.Compact(jsontext.AllowDuplicateNames(true))
	if got := AppendCompact(nil, v.Data); !bytes.Equal(got, want) || v.Spaced() == bytes.Equal(got, v.Data) {
		t.Fatalf("%q: compact is %s, want %s; spaced=%v", data, got, want, v.Spaced())
	}
	for _, added := range []string{`"x\u0079":[1],"a":2`, ""} {
		if v.IsObject() {
			var longer Value
			s.Extend(&longer, &v, AppendMembers(nil, &v, []byte(added)))
			checkChildren(t, &longer)
		}
	}
}

// The scanner has learned the layout of one text by the time that it reads the other.
func FuzzScannerAgreesWithJSONText(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed), []byte(seed))
		f.Add([]byte(`{"a":1,"b":{"c":"d","a long name, over 16 bytes":[true]} }`), []byte(`{"a":`+seed+`,"b":{"c":null,"a long name, over 16 bytes":[`+seed+`]} }`))
		f.Add([]byte(`{"a":1}`), []byte(`[{"a":`+seed+`},{"a":2}]`))
	}
	f.Fuzz(func(t *testing.T, learned, data []byte) {
		var s Scanner
		for range 5 {
			agrees(t, &s, learned)
		}
		agrees(t, &s, data)
	})
}

func TestScannerAgreesWithJSONTextOneByteAwayFromALayout(t *testing.T) {
	usual := []byte(`{"seq":-10.5e3,"a":"x\"y", "b":{"c":[0,1.5, 20],"é":{}},"a long name, over 16 bytes":null,"z":"é"}`)
	var s Scanner
	for i := range usual {
		for _, c := range []byte("\"\\{}[],: \n0-.eax\xff") {
			for range 5 {
				_ = s.Scan(new(Value), usual)
			}
			agrees(t, &s, slices.Concat(usual[:i], []byte{c}, usual[i+1:]))
			agrees(t, &s, slices.Concat(usual[:i], []byte{c}, usual[i:]))
			agrees(t, &s, usual[:i])
		}
	}
	if s.whole.layout == nil {
		t.Error("no layout was learned")
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":tru}`:                 "byte 9: invalid character '}'",
		`{"a":1} x`:                 "byte 9: text after the end",
		`{"a":`:                     "ends inside a value",
		"\"\xff\"":                  "byte 2: invalid UTF-8",
		"{}\r{}":                    "lone CR",
		"[1, ]":                     "remove the comma",
		`{"a":1,}`:                  "remove the comma",
		"[NaN]":                     "no NaN",
		"// a":                      "no comments",
		" ":                         "no value",
		strings.Repeat("[", 100000): "byte 1001: nested deeper than the limit of 1000",
	} {
		if err := new(Scanner).Scan(new(Value), []byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", input, err, want)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	event := []byte(`{"seq":12345,"ts":"2026-01-01T00:10:05Z","device_id":"dev-0012345","type":"reading","value":2372.25,"ok":true,` +
		`"session":"0123456789ab","net":{"ip":"192.0.2.57","rssi":-63},"msg":"link up"}`)
	var s Scanner
	var v Value
	b.SetBytes(int64(len(event)))
	for b.Loop() {
		s.Reset()
		if err := s.Scan(&v, event); err != nil {
			b.Fatal(err)
		}
	}
}
