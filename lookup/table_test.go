package lookup

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/atoll/atoll/internal/rawjson"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "400")
	m.Run()
}

func build(o Options, rows ...string) (*Table, error) {
	b := NewBuilder(o)
	var s rawjson.Scanner
	line := 0
	for some := range slices.Chunk(rows, 1500) {
		part := b.Part("t.json", 1)
		for _, row := range some {
			s.Reset()
			v := s.Read([]byte(row))
			line += 2
			if err := part.Add(&v, line); err != nil {
				return nil, err
			}
		}
		if err := b.Join(part); err != nil {
			return nil, err
		}
	}
	return b.Build()
}

func mustBuild(t rapid.TB, o Options, rows ...string) *Table {
	t.Helper()
	table, err := build(o, rows...)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func keyed(fields ...string) Options { return Options{Keys: Keys{Fields: fields}} }

func quote(text string) string { return string(rawjson.AppendString(nil, text)) }

// find looks up JSON values, and returns each row, or "miss" or "no key".
func find(t *Table, how Match, values ...string) []string {
	keys := make([][]byte, len(values))
	for i, v := range values {
		keys[i] = []byte(v)
	}
	results := make([]Result, len(values)/t.keys.Parts())
	new(Matcher).Match(t, how, keys, results)
	found := make([]string, len(results))
	for i, r := range results {
		found[i] = [...]string{Hit: string(r.Row.JSON), Miss: "miss", NoKey: "no key"}[r.Outcome]
	}
	return found
}

func expect(t rapid.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestIndexAgreesWithNaiveSearch(t *testing.T) {
	defer func(rows int) { pageRows = rows }(pageRows)
	pieces := rapid.SampledFrom([]string{"a", "b", "ab", "\x00", "é", `"`, strings.Repeat("https://example.com/", 15)})
	keys := rapid.Map(rapid.SliceOfN(pieces, 1, 7), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		pageRows = rapid.SampledFrom([]int{1, 2, 5, 40, 8192}).Draw(t, "pageRows")
		o := keyed("k")
		o.OnDuplicate = rapid.SampledFrom([]OnDuplicate{KeepFirst, KeepLast}).Draw(t, "onDuplicate")
		naive := map[string]string{}
		var rows []string
		for i := range rapid.IntRange(0, 200).Draw(t, "rows") {
			key := keys.Draw(t, "key")
			if rows = append(rows, fmt.Sprintf(`{"i":%d,"k":%s}`, i, quote(key))); naive[key] == "" || o.OnDuplicate == KeepLast {
				naive[key] = rows[i]
			}
		}
		table := mustBuild(t, o, rows...)
		sorted := slices.Sorted(maps.Keys(naive))

		var probes, exact, longest []string
		for _, probe := range slices.Concat(sorted, rapid.SliceOfN(keys, 40, 40).Draw(t, "probes"), []string{""}) {
			n := len(probe)
			for n > 0 && naive[probe[:n]] == "" {
				n--
			}
			or := func(row string) string { return map[bool]string{true: "miss", false: row}[row == ""] }
			probes, exact, longest = append(probes, quote(probe)), append(exact, or(naive[probe])), append(longest, or(naive[probe[:n]]))
		}
		expect(t, find(table, Exact, probes...), exact...)
		expect(t, find(table, Prefix, probes...), longest...)

		var listed []string
		for q := (Query{Limit: 17}); ; {
			page, _ := table.Browse(q)
			for _, e := range page.Entries {
				listed, q.After = append(listed, e.Key), e.Key
			}
			if !page.More {
				break
			}
		}
		expect(t, listed, sorted...)
	})
}

func TestNetworksAgreeWithNaiveSearch(t *testing.T) {
	defer func(rows int) { pageRows = rows }(pageRows)
	pageRows = 16
	draw := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		raw := make([]byte, []int{4, 16}[draw.IntN(2)])
		for i := range raw {
			raw[i] = []byte{0, 10, 11, 0x80}[draw.IntN(4)]
		}
		a, _ := netip.AddrFromSlice(raw)
		return a
	}
	var networks []netip.Prefix
	var rows []string
	row := func(n netip.Prefix) string { return `{"net":"` + n.String() + `"}` }
	for range 1500 {
		a := address()
		networks = append(networks, netip.PrefixFrom(a, 3+draw.IntN(a.BitLen()-2)).Masked())
		rows = append(rows, row(networks[len(networks)-1]))
	}
	table := mustBuild(t, Options{Keys: Keys{Fields: []string{"net"}, CIDR: true}}, rows...)
	slices.SortFunc(networks, func(a, b netip.Prefix) int { return b.Bits() - a.Bits() })
	for range 2000 {
		a, want := address(), "miss"
		if i := slices.IndexFunc(networks, func(n netip.Prefix) bool { return n.Contains(a) }); i >= 0 {
			want = row(networks[i])
		}
		expect(t, find(table, Prefix, quote(a.String()), quote(netip.AddrFrom16(a.As16()).String())), want, want)
	}
	expect(t, find(table, Prefix, `"junk"`, `""`, `"010.0.0.1"`, `7`), "miss", "miss", "miss", "miss")
}

func TestNumbersNeverPassThroughAFloat(t *testing.T) {
	a, b, c, d, e := `{"k":4.04e2}`, `{"k":"007"}`, `{"k":9007199254740993}`, `{"k":"1.50"}`, `{"k":true}`
	expect(t, find(mustBuild(t, keyed("k"), a, b, c, d, e), Exact,
		`404`, `"404"`, `404.0`, `"404.0"`, `7`, `"\u003007"`, `9007199254740992`, `9007199254740993`, `1.50`, `1.5`, `"true"`, `1e999999999`, `null`, `{}`, `[]`, ``),
		a, a, a, "miss", "miss", b, "miss", c, d, "miss", e, "miss", "no key", "no key", "no key", "no key")
}

func TestPartsOfACompositeKeyNeverRunTogether(t *testing.T) {
	rows := []string{`{"a":"ab","b":"c"}`, `{"a":"a","b":"bc"}`, `{"a":"a\u0000","b":"b"}`, `{"a":"a","b":"\u0000b"}`, `{"a":"7.0","v":1,"b":8}`}
	table := mustBuild(t, keyed("a", "b"), rows...)
	expect(t, find(table, Exact, `"ab"`, `"c"`, `"a"`, `"bc"`, `"a\u0000"`, `"b"`, `"a"`, `"\u0000b"`, `7.0`, `8.0`, `"ab"`, `null`), append(rows, "no key")...)
	if row, ok := table.Get(`["7.0", "8"]`); !ok || string(row.JSON) != rows[4] {
		t.Errorf("got %s by the key's text", row.JSON)
	}
	if !strings.HasPrefix(string(table.Object()), `{"[\"7.0\",\"8\"]":`+rows[4]) {
		t.Errorf("the whole map is %s", table.Object())
	}
}

func TestIgnoreCaseFoldsUnicode(t *testing.T) {
	rows := []string{`{"k":"Straße"}`, `{"k":"ΟΔΟΣ"}`}
	table := mustBuild(t, Options{Keys: Keys{Fields: []string{"k"}, IgnoreCase: true}}, rows...)
	expect(t, find(table, Exact, `"STRASSE"`, `"οδος"`, `"strase"`), rows[0], rows[1], "miss")
	if list, _ := table.Browse(Query{Limit: 1}); list.Entries[0].Key != "Straße" {
		t.Errorf("the key is listed as %q", list.Entries[0].Key)
	}
}

func TestRowsAreStoredCompactAndWithoutRepeatedNames(t *testing.T) {
	table := mustBuild(t, keyed("k"), `{ "v" : 1, "k": "a", "v": [ 2, "x y" ] }`, `{"k":"b"}`, `{"u":0,"k":"c","w":1}`)
	for key, want := range map[string]string{"a": `"v":[2,"x y"]`, "b": ``, "c": `"u":0,"w":1`} {
		row, _ := table.Get(key)
		if before, after, ok := row.WithoutKey(); !ok || string(before)+string(after) != want {
			t.Errorf("%s without its key is %s%s, want %s", row.JSON, before, after, want)
		}
	}
	expect(t, table.Columns(), "k", "v", "u", "w")
}

func TestDifferentRowsUnderOneKeyAreNamed(t *testing.T) {
	rows := []string{`{"k":1,"v":1}`, `{"v":1,"k":1}`}
	for i := range 2000 {
		rows = append(rows, fmt.Sprintf(`{"k":"x%d"}`, i))
	}
	if table := mustBuild(t, keyed("k"), rows...); table.Len() != 2001 {
		t.Errorf("identical rows count as %d", table.Len()-2000)
	}
	_, err := build(keyed("k"), append(rows, `{"k":1.0,"v":2}`)...)
	twice, ok := errors.AsType[*DuplicateError](err)
	if want := (DuplicateError{"1", [2]Place{{"t.json", 2}, {"t.json", 4006}}, [2]string{rows[0], `{"k":1.0,"v":2}`}}); !ok || *twice != want {
		t.Errorf("got %v", err)
	}
}

func TestBadRowsFail(t *testing.T) {
	for row, want := range map[string]string{
		`{"v":1}`: "onMissingKey", `{"k":null}`: "onMissingKey", `{"k":""}`: "onMissingKey", `{"k":{}}`: "an object", `5`: "must be an object",
		`{"k":1e5000}`: "exponent", `{"k":"` + strings.Repeat("x", 200) + `"}`: "maxBytes",
	} {
		if _, err := build(Options{Keys: Keys{Fields: []string{"k"}}, MaxBytes: 100}, row); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", row, err, want)
		}
	}
}

func TestSearchSeesKeysAndValuesButNotNames(t *testing.T) {
	table := mustBuild(t, keyed("k"), `{"k":"M-1","area":"Molding"}`, `{"k":"M-2","area":{"in":["\u00c9tage",12.5]}}`, `{"k":4e2,"area":null}`)
	for search, want := range map[string]int{"molD": 1, "m-": 2, "area": 0, "étage": 1, "u00c9": 0, "2.5": 1, "400": 1, `":`: 0} {
		if list, _ := table.Browse(Query{Search: search, Limit: 1}); list.Total != want {
			t.Errorf("%q finds %d, want %d", search, list.Total, want)
		}
	}
}

func TestTableTakesLittleMoreThanItsJSON(t *testing.T) {
	rows, size := make([]string, 100_000), 0
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":"https://example.com/devices/%d","site":"site-%04d","tier":"silver"}`, i*7919, i%5000)
		size += len(rows[i])
	}
	heap := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	before := heap()
	table := mustBuild(t, keyed("id"), rows...)
	if taken := heap() - before; taken > size*13/10 || table.Bytes() > int64(taken) || table.Bytes() < int64(taken)*9/10 {
		t.Errorf("%d bytes of rows take %d, and the table says %d", size, taken, table.Bytes())
	}
	runtime.KeepAlive(rows)
}
