package rows

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/atoll/atoll/actors/batch"
)

func table(o Options, key ...string) Config {
	return Config{Name: "t.csv", Table: true, Key: key, Options: o}
}

var byK = table(Options{}, "k")

func TestSameTableSavedManyWays(t *testing.T) {
	const clean = "k,name\n007,Zoë\nNA,b\n"
	rows := want(`… {"k":"007","name":"Zoë"}`, `… {"k":"NA","name":"b"}`)
	with := func(old, text string) string { return strings.ReplaceAll(clean, old, text) }
	checkReads(t, []readCase{
		{"mark and CRLF", byK, "\ufeff" + with("\n", "\r\n"), rows},
		{"lone CR", byK, with("\n", "\r"), rows},
		{"UTF-16", byK, inUTF16(utf16LEMark, with(",", "\t")), rows},
		{"mark over encoding", table(Options{Encoding: "latin1"}, "k"), "\ufeff" + clean, rows},
		{"encoding", table(Options{Encoding: "windows-1252"}, "k"), with("ë", "\xeb"), rows},
		{"semicolon", byK, with(",", ";"), rows},
		{"pipe", byK, with(",", "|"), rows},
		{"declared separator", byK, "sep=:\r\n" + with(",", ":"), rows},
		{"wide separator", table(Options{Delimiter: "§"}, "k"), with(",", "§"), rows},
		{"tab by name", table(Options{Delimiter: "tab"}, "k"), with(",", "\t"), rows},
		{"titles and empty rows", byK, "Export of 2 May,\n\"Draft\" only\n,\n" + clean + ", ,,\n\n", rows},
		{"title that is the key", byK, "K\nExported today\n" + clean, rows},
		{"padded title that is the key", byK, "k,\n" + clean, rows},
		{"title that starts with the key", byK, "k, by name\n" + with(",", ";"), rows},
		{"spaces and case", byK, " K , name\n007 ,Zoë\n NA,b", rows},
		{"spaces around quotes", byK, "\"k\", \"name\"\n\"007\" , \"Zoë\" \nNA,b", rows},
		{"empty last columns", byK, "k,name,,\n007,Zoë,,\nNA,b\n", rows},
		{"empty first column", byK, ",k,name\n,007,Zoë\n,NA,b\n", rows},
		{"comments", table(Options{Comment: "//"}, "k"), "// k,\"x\n" + with("NA", "//\"\xff\nNA"), rows},
		{"no header", table(Options{Columns: []string{"K", "name"}}, "k"), "007;Zoë\nNA;b", rows},
	})
}

func TestHeaderIsFoundByTheKey(t *testing.T) {
	input := Config{Name: "t.csv", Key: []string{"k"}}
	checkReads(t, []readCase{
		{"composite", table(Options{}, "a", "b"), "a,x\nB;A\n 1; 2", want(`3 {"b":"1","a":"2"}`)},
		{"exact spelling first", byK, "K,k\n 1, 2", want(`2 {"K":" 1","k":"2"}`)},
		{"one column", byK, "k\na;b\nk\n", want(`2 {"k":"a;b"}`, `3 {"k":"k"}`)},
		{"several separators", byK, "k, old;k;v\n1;2;3", want(`2 {"k, old":"1","k":"2","v":"3"}`)},
		{"name over two lines", byK, "\"a\r\nb\";k\r\n1;2", want(`3 {"a\nb":"1","k":"2"}`)},
		{"header again after a bad row", byK, "k,v\na\nb,1\nk,v\nc,2", want("2 ! …", `3 {"k":"b","v":"1"}`, `4 {"k":"k","v":"v"}`, `5 {"k":"c","v":"2"}`)},
		{"cell that is the key's name", byK, "k,v\na\nk,1\nb,2", want("2 ! …", `3 {"k":"k","v":"1"}`, `4 {"k":"b","v":"2"}`)},
		{"unnamed column with text", byK, ",k\n0,a", want(`2 {"column1":"0","k":"a"}`)},
		{"only a header", byK, "k,v", nil},
		{"input after a title", input, "Orders;\nk;v\n1;2,5", want(`3 {"k":"1","v":"2,5"}`)},
		{"input without the key", input, "a;b\n1;2", want(`2 {"a":"1","b":"2"}`)},
		{"next row settles the separator", Config{Name: "t.csv"}, "a;b;c,d\n1,2", want(`2 {"a;b;c":"1","d":"2"}`)},
		{"comma loses a tie", Config{Name: "t.csv"}, "a, b;c\n1,5;2", want(`2 {"a, b":"1,5","c":"2"}`)},
		{"tsv of one column", Config{Name: "t.tsv"}, "a, b\n1,2", want(`2 {"a, b":"1,2"}`)},
		{"no key", byK, "Title\nid;label\n1;2", want(`end: t.csv:2: …"k"…"id", "label"…primaryKey…--primary-key…"columns"…`)},
		{"key too far down", byK, strings.Repeat("x\n", headerRows) + "k\na", want("end: t.csv:1: no header…")},
		{"key not in columns", table(Options{Columns: []string{"a"}}, "k"), "1", want(`end: t.csv:1: "columns"…"k"`)},
		{"repeated name", byK, "\nk,cost, cost\n", want(`end: t.csv:2: …"cost" is repeated…`)},
		{"key in two cases", table(Options{}, "id"), "ID,Id\n", want(`end: t.csv:1: …"id" is repeated…`)},
		{"not UTF-8", byK, "k,\xe9\n", want(`end: t.csv:1: …"encoding"…`)},
		{"UTF-16 without a mark", byK, inUTF16(utf16LEMark, "k,v\n")[2:], want("end: t.csv:1: …utf-16le…")},
	})
}

func TestBadRowIsRejectedAlone(t *testing.T) {
	small := byK
	small.MaxMessage = 10
	last := func(line int) string { return fmt.Sprint(line, ` {"k":"z","v":"9"}`) }
	checkReads(t, []readCase{
		{"too few", byK, "k,v\na\nz,9", want("2 ! …too few cells: 1 for 2…", last(3))},
		{"too many", byK, "k,v\na,1,\nz,9", want("2 ! …too many cells: 3 for 2…", last(3))},
		{"under no name", byK, "k,v,\na,1,2\nz,9,", want("2 ! …no name…", last(3))},
		{"not UTF-8", Config{Name: "t.csv"}, "k,v\r\na,\xeb\r\nz,9", want("2 ! …--input-encoding…", last(3))},
		{"quote never closed", byK, "k,v\na,\"1\nz,9\n", want("2 ! …never closed", last(3))},
		{"quote closed by a later row", byK, "k,v\na,\"1\nz,9\nb,\"2\n3\"\n", want("2 ! …quote…", last(3), `4 {"k":"b","v":"2\n3"}`)},
		{"text after a quote", byK, "k,v\na,\"1\"x\nz,9", want("2 ! …closing quote…", last(3))},
		{"bare quotes are text", byK, "k,v\n5\", \"a\" b\nz,9", want(`2 {"k":"5\"","v":" \"a\" b"}`, last(3))},
		{"lines inside cells count", byK, "k,v\r\na,\"1\r\n\r\n\\\"\r\nz,9", want(`2 {"k":"a","v":"1\n\n\\"}`, last(5))},
		{"too large", small, "k,v\na,0123456789012\nz,9", want("2 ! …limit of 10…", last(3))},
		{"quote open past the limit", small, "k,v\na,\"\nz,9\nz,9\nz,9\nz,9", want("2 ! …not closed…", last(3), last(4), last(5), last(6))},
	})
}

func TestTypedCellsAreExactOrRefused(t *testing.T) {
	const not, twoWays = "! …not a number…--types…", "! …two ways…"
	for _, tc := range []struct {
		kind, delimiter string
		cells           map[string]string
	}{
		{"number", ",", map[string]string{
			"": "null", " 1.50 ": "1.50", "1.234": "1.234", "-007": "-7", "+.5": "0.5", "5.": "5", "0E8": "0E8", "1e-03": "1e-03",
			"123456789012345678901234": "123456789012345678901234", "1,234.5": "1234.5", "1,234,567": "1234567",
			"1,234": twoWays, "1,5": not, "1.234,5": not, "-": not, ".": not, "1e": not, "e1": not, "NaN": not, "0x1": not, "1 2": not, "--1": not,
		}},
		{"number", ";", map[string]string{
			"1,5": "1.5", "1.5": "1.5", "-0,125": "-0.125", "1234,567": "1234.567", "1.234,56": "1234.56", "1.234.567": "1234567", "1,5E+03": "1.5E+03",
			"1.234": twoWays, "-12,345": twoWays, "1,2,3": not, "1.23,4": not, ",123,456": not,
		}},
		{"boolean", ",", map[string]string{"TRUE": "true", "no": "false", "1": "true", " ": "null", "maybe": "! …not true…"}},
		{"json", ",", map[string]string{"{ \"a\":\n[1.0] }": `{"a":[1.0]}`, "": "null", "{": "! …invalid JSON…", `1,"x":2`: "! …invalid JSON…"}},
	} {
		for text, value := range tc.cells {
			if value[0] != '!' {
				value = `{"k":"a","v":` + value + "}"
			}
			file := strings.Join([]string{"k", "v\na", `"` + strings.ReplaceAll(text, `"`, `""`) + `"`}, tc.delimiter)
			got := transcript(strings.NewReader(file), table(Options{Types: map[string]string{"v": tc.kind}}, "k"))
			if !matches(got, want("2 "+value)) {
				t.Errorf("%s %q split at %q: got %q, want %q", tc.kind, text, tc.delimiter, got, value)
			}
		}
	}
	number := func(name string) Options { return Options{Types: map[string]string{name: "number"}} }
	checkReads(t, []readCase{
		{"typed key", table(number("K"), "k"), "K\n 007", want(`2 {"k":7}`)},
		{"typed key as the spec spells it", table(number("k"), "k"), "K\n7", want(`2 {"k":7}`)},
		{"no such column", table(number("n"), "k"), "k,v\n", want(`end: t.csv:1: "types"…"n"…"k", "v"`)},
	})
}

func TestRowsMakeNoGarbage(t *testing.T) {
	src := io.MultiReader(strings.NewReader("k;n;ok;v\n"), &repeated{text: strings.Repeat("a;1,5;true;\"é\"\"\"\n", 1000)})
	r := NewReader(src, table(Options{Types: map[string]string{"n": "number", "ok": "boolean"}}, "k"))
	rows := 0
	allocations := testing.AllocsPerRun(20, func() {
		b := batch.New()
		if err := r.Read(b); err != nil {
			t.Fatal(err)
		}
		rows += b.Len()
		b.Release()
	})
	if perRow := allocations * 20 / float64(rows); perRow > 0.1 {
		t.Errorf("%.2f allocations a row", perRow)
	}
}

// FuzzSplitter holds the splitter against encoding/csv, wherever that accepts the text.
func FuzzSplitter(f *testing.F) {
	for _, seed := range []string{"a,b\r\n\r\nc,\n", "\"a\"\"\r\n,\",é\n\"\"", " a , b\\\n\"c\",d", "a§\"b\"§¨"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, wide bool) {
		reference := csv.NewReader(strings.NewReader(text))
		if reference.FieldsPerRecord = -1; wide {
			reference.Comma = '§'
		}
		records, err := reference.ReadAll()
		if err != nil || strings.Count(text, "\r") != strings.Count(text, "\r\n") {
			return
		}
		in := &window{src: iotest.HalfReader(strings.NewReader(text)), out: new(batch.Batch), chunk: 8}
		s := newSplitter(in, string(reference.Comma), len(text))
		var got [][]string
		for c := (cursor{}); c.toRecord(in, len(text)) == nil; c.at = s.end {
			if err := s.split(c.at, false); err != nil {
				t.Fatal(err)
			}
			var record []string
			for i := range s.cells {
				record = append(record, string(s.text(i)))
			}
			got = append(got, record)
		}
		if !slices.EqualFunc(got, records, slices.Equal) {
			t.Errorf("got %q, want %q", got, records)
		}
	})
}

// FuzzCSV holds that read sizes make no difference to a table, and that each row is valid JSON.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"t\nk;n;\r\n\"a\nb\";1,5;\n#\n", "sep=|\nn|K\n1e3|\"\n\xff|", "k,n\na, \"1\" \rb,\"2\"x"} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(6))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		for _, o := range []Options{{}, {Comment: "#", Types: map[string]string{"n": "number"}}, {Columns: []string{"k", "n"}, Types: map[string]string{"n": "json"}}} {
			c := table(o, "k")
			c.MaxMessage = int(limit)
			whole := transcript(strings.NewReader(text), c)
			if bytewise := transcript(iotest.OneByteReader(strings.NewReader(text)), c); !slices.Equal(whole, bytewise) {
				t.Errorf("%+v:\n   whole %q\nbytewise %q", o, whole, bytewise)
			}
			r := NewReader(strings.NewReader(text), c)
			for err := error(nil); err == nil; {
				var b batch.Batch
				err = r.Read(&b)
				for i := range b.Len() {
					if !json.Valid(b.At(i)) {
						t.Errorf("%+v: the row %q is not JSON", o, b.At(i))
					}
				}
			}
		}
	})
}
