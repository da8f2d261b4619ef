package rawjson

import (
	"bytes"
	"flag"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	m.Run()
}

// tree is a decoded value that keeps the order of its members.
type tree struct {
	scalar  string // empty for an object
	names   []string
	members []*tree
}

func decode(dec *jsontext.Decoder) *tree {
	if dec.PeekKind() != '{' {
		raw, _ := dec.ReadValue()
		raw = raw.Clone()
		_ = raw.Compact(jsontext.AllowDuplicateNames(true))
		return &tree{scalar: string(raw)}
	}
	t := &tree{}
	for _, _ = dec.ReadToken(); dec.PeekKind() != '}'; {
		name, _ := dec.ReadToken()
		t.names = append(t.names, name.String())
		t.members = append(t.members, decode(dec))
	}
	_, _ = dec.ReadToken()
	return t
}

func parse(text string) *tree {
	return decode(jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)))
}

func (t *tree) String() string {
	parts := make([]string, len(t.names))
	for i, name := range t.names {
		parts[i] = fmt.Sprintf("%q:%s", name, t.members[i])
	}
	return t.scalar + "{" + strings.Join(parts, ",") + "}"
}

func (t *tree) last(name string) int {
	for i, other := range slices.Backward(t.names) {
		if other == name {
			return i
		}
	}
	return -1
}

func (t *tree) merged(add *tree, overwrite bool) *tree {
	if t.scalar != "" || add.scalar != "" {
		if overwrite || t.scalar == "null" {
			return add
		}
		return t
	}
	for j, name := range add.names {
		if i := t.last(name); add.last(name) == j && i >= 0 {
			t.members[i] = t.members[i].merged(add.members[j], overwrite)
		} else if add.last(name) == j {
			t.names, t.members = append(t.names, name), append(t.members, add.members[j])
		}
	}
	return t
}

func drawObject(t *rapid.T, depth int) string {
	space := func() string { return rapid.SampledFrom([]string{"", "", " "}).Draw(t, "space") }
	var members []string
	count := rapid.SampledFrom([]int{0, 1, 2, 3, 4, 30}).Draw(t, "members")
	for range count {
		name := rapid.SampledFrom([]string{"a", `\u0061`, "b", "c", "", "é"}).Draw(t, "name")
		if count > 4 {
			name += fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "suffix"))
		}
		value := rapid.SampledFrom([]string{"null", "1.10", `"\u00e9}"`, `[{"a":1}]`, "true", "{}", "{}"}).Draw(t, "value")
		if value == "{}" && depth > 0 && count <= 4 {
			value = drawObject(t, depth-1)
		}
		members = append(members, space()+`"`+name+`"`+space()+":"+space()+value+space())
	}
	return "{" + strings.Join(members, ",") + space() + "}"
}

func TestSpliceEqualsDecodeMergeEncode(t *testing.T) {
	var m Merger
	rapid.Check(t, func(t *rapid.T) {
		base, add := drawObject(t, 3), drawObject(t, 3)
		m.Overwrite = rapid.Bool().Draw(t, "overwrite")
		var path Path
		nested := add
		for _, name := range slices.Backward(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "z"}), 0, 3).Draw(t, "target")) {
			path, nested = append(Path{{Name: name}}, path...), `{"`+name+`":`+nested+`}`
		}
		v := new(Scanner).Read([]byte(base))
		got, err := m.Merge([]byte("kept"), &v, path, []byte(add))
		got, kept := bytes.CutPrefix(got, []byte("kept"))
		if err != nil || !kept || !jsontext.Value(got).IsValid(jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("got %s, %v", got, err)
		}
		if want := parse(base).merged(parse(nested), m.Overwrite); parse(string(got)).String() != want.String() {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestPlainFormKeepsTheNumber(t *testing.T) {
	numbers := rapid.StringMatching(`-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,8})?([eE][+-]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		number := numbers.Draw(t, "number")
		exact, _ := new(big.Rat).SetString(number)
		want := strings.TrimSuffix(strings.TrimRight(exact.FloatString(120), "0"), ".")
		if got, ok := AppendPlain(nil, []byte(number)); !ok || string(got) != want || IsPlain([]byte(number)) != (number == want) {
			t.Fatalf("%s: got %s, want %s", number, got, want)
		}
	})
	if _, ok := AppendPlain(nil, []byte("1e999999999")); ok {
		t.Error("a huge exponent was written out")
	}
}

func TestPaths(t *testing.T) {
	v := new(Scanner).Read([]byte(`{"a":{"b":[0,1,{"c":2}],"x.y":3,"7":4},"Zip Code":5,"d":1,"d":6}`))
	for text, want := range map[string]string{
		`a.b[2].c`: "2", `a["x.y"]`: "3", `a['x.y']`: "3", `["a"][ "x\u002ey" ]`: "3", `a[7]`: "4", `Zip Code`: "5", `d`: "6",
		`a.b[3]`: "", `a.b.c`: "", `d.e`: "",
	} {
		path, err := ParsePath(text)
		if got := new(Scanner).Find(&v, path); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, bad := range []string{"", "a.", ".a", "a..b", "a[", "a[x]", "a[-1]", `a["x]`, "a['x]", "a]", "a[0]b"} {
		if path, err := ParsePath(bad); err == nil {
			t.Errorf("%q was read as %v", bad, path)
		}
	}
}

func FuzzPathSurvivesBeingWrittenOut(f *testing.F) {
	f.Add(`a.b[2]["x.y"]['z']`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(strings.ToValidUTF8(text, ""))
		if err != nil {
			return
		}
		var written []byte
		for _, step := range path {
			if written = append(written, '['); step.IsIndex {
				written = append(written, step.Name+"]"...)
			} else {
				written = append(AppendString(written, step.Name), ']')
			}
		}
		if again, err := ParsePath(string(written)); err != nil || !slices.Equal(path, again) {
			t.Fatalf("%q is %v, but %s is %v, %v", text, path, written, again, err)
		}
	})
}
