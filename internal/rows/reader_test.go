package rows

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"

	"github.com/atoll/atoll/actors/batch"
)

// TestMain makes the property tests repeatable. Pass -rapid.seed=0 for new cases.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// transcript reads to the end. It gives "line message" for each message and
// "line ! cause" for each fault, in line order, and then "end: error" if there was one.
func transcript(src io.Reader, c Config) (events []string) {
	type event struct {
		line int
		text string
	}
	var all []event
	r := NewReader(src, c)
	var err error
	for err == nil {
		b := batch.New()
		err = r.Read(b)
		b.Check(2 * batch.MaxMessage)
		for i := range b.Len() {
			line, _ := b.Origin(i)
			all = append(all, event{line, string(b.At(i))})
		}
		for _, f := range b.Faults {
			all = append(all, event{f.Line, "! " + f.Err.Error()})
		}
		b.Release()
	}
	isFault := func(e event) int { return strings.Count(e.text[:1], "!") }
	slices.SortStableFunc(all, func(a, b event) int { return cmp.Or(a.line-b.line, isFault(a)-isFault(b)) })
	for _, e := range all {
		events = append(events, fmt.Sprint(e.line, " ", e.text))
	}
	if err != io.EOF {
		events = append(events, "end: "+err.Error())
	}
	return events
}

// matches compares events with what is wanted, in which each … stands for any text.
func matches(events, want []string) bool {
	return slices.EqualFunc(events, want, func(event, pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$").MatchString(event)
	})
}

type readCase struct {
	name   string
	config Config
	text   string
	want   []string
}

func want(events ...string) []string { return events }

// checkReads runs each case with the text arriving in each of several ways.
func checkReads(t *testing.T, cases []readCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			for way, wrap := range map[string]func(io.Reader) io.Reader{
				"whole":            func(r io.Reader) io.Reader { return r },
				"a byte at a time": iotest.OneByteReader,
				"with its EOF":     iotest.DataErrReader,
			} {
				if got := transcript(wrap(strings.NewReader(tc.text)), tc.config); !matches(got, tc.want) {
					t.Errorf("%s:\n got %.300q\nwant %.300q", way, got, tc.want)
				}
			}
		})
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text) // a buffer cannot fail
	_ = w.Close()
	return packed.String()
}

func inUTF16(mark, text string) string {
	encoded, _ := utf16[mark].NewEncoder().String(text)
	return mark + encoded
}

func TestFormatComesFromNameTypeOrOptions(t *testing.T) {
	const csv, json = "k\na\n", "\n" + `{"k":"a"}`
	row := want(`2 {"k":"a"}`)
	checkReads(t, []readCase{
		{"extension in any case", Config{Name: "T.CSV"}, csv, row},
		{"packed", Config{Name: "t.Csv.GZ"}, gzipped(csv), row},
		{"packed lines", Config{Name: "t.jsonl.gz"}, gzipped(json), row},
		{"already unpacked", Config{Name: "/t.csv.gz", Table: true}, csv, row},
		{"format over extension", Config{Name: "t.json", Options: Options{Format: "csv"}}, csv, row},
		{"extension over content type", Config{Name: "t.csv", Table: true, ContentType: "application/json"}, csv, row},
		{"content type", Config{Table: true, ContentType: "Text/CSV; charset=utf-8"}, "[k]\na", want(`2 {"[k]":"a"}`)},
		{"input whatever its content type", Config{ContentType: "text/csv"}, json, row},
		{"CSV options", Config{Options: Options{Delimiter: ";"}}, csv, row},
		{"table that looks like JSON", Config{Name: "t.txt", Table: true}, json, row},
		{"any other table", Config{Name: "t.txt", Table: true}, csv, row},
		{"web page", Config{Name: "t", Table: true}, "<html>", want(`end: t:1: …"format"…`)},
		{"workbook", Config{Name: "t.xlsx"}, "PK\x03\x04rest", want("end: t.xlsx:1: …Excel…")},
		{"gzip input that is not named so", Config{Name: "t"}, gzipped(json), want("end: t:1: …gzip…")},
		{"option without effect", Config{Name: "t.json", Table: true, Options: Options{Comment: "#"}}, json, want(`end: t.json:1: "comment"…`)},
		{"bad option", Config{Name: "t", Options: Options{Encoding: "x"}}, json, want("end: t:1: …--input-encoding…")},
		{"UTF-16 JSON", Config{}, inUTF16(utf16BEMark, json), row},
		{"empty JSON input", Config{Name: "t.json"}, "", nil},
		{"empty CSV input", Config{Name: "t.csv"}, "", want("end: t.csv:1: …empty…")},
		{"empty CSV table", Config{Name: "t.csv", Table: true}, "", want("end: t.csv:1: …empty…")},
		{"empty JSON table", Config{Name: "t.json", Table: true}, "", want("end: t.json:1: …empty…")},
	})
}

func TestTextMakesAStringOfEachLine(t *testing.T) {
	checkReads(t, []readCase{{"", Config{Options: Options{Format: "text"}, MaxMessage: 8}, "\ufeff a\"b\r\n\n\xff\n123456789\nlast",
		want(`1 " a\"b"`, "3 ! …--input-encoding…", "4 ! …limit of 8…", `5 "last"`)}})
}

// quietPipe fails the test if it is read past its text, where a pipe would block.
type quietPipe struct {
	t *testing.T
	io.Reader
}

func (p quietPipe) Read(b []byte) (int, error) {
	n, err := p.Reader.Read(b)
	if err != nil {
		p.t.Error("the reader waited for more input")
	}
	return n, err
}

func TestQuietPipeHoldsNoMessageBack(t *testing.T) {
	csv := Config{Name: "t.csv", Key: []string{"k"}}
	for _, tc := range []struct {
		config Config
		text   string
		count  int
	}{
		{Config{}, "1\n", 1},
		{Config{}, "{}\n{}\n{", 2},
		{Config{}, "{\n \"k\": 1\n}", 1},
		{Config{}, "{\n\"k\": 1\n}\n{\n\"k\":", 1},
		{Config{}, "{\"k\":\"a\",\n{}\n", 2},
		{Config{}, inUTF16(utf16LEMark, "1\n"), 1},
		{Config{Split: true}, "[{},{},", 2},
		{Config{Split: true}, "[\n{},\n", 1},
		{Config{Split: true}, "[1]\n[2,3]\n", 3},
		{Config{Options: Options{Format: "text"}}, "P\n", 1},
		{Config{Name: "t.csv"}, "k\ns\n", 1},
		{csv, "k,v\ra,1\r", 1},
		{csv, "k\na\n", 1},
		{csv, "Title\nk,v\na,\"1\"\nb,\"2\n", 1},
		{csv, "no,key\na,1\n", 1},
	} {
		for _, src := range []io.Reader{strings.NewReader(tc.text), iotest.OneByteReader(strings.NewReader(tc.text))} {
			t.Run(tc.text, func(t *testing.T) {
				r := NewReader(quietPipe{t, src}, tc.config)
				for count := 0; count < tc.count; {
					var b batch.Batch
					if err := r.Read(&b); err != nil {
						t.Fatal(err)
					}
					count += b.Len()
				}
			})
		}
	}
}

func TestFailedSourceEndsTheReadWithoutItsPartialRecord(t *testing.T) {
	for _, tc := range []readCase{
		{"lines", Config{Name: "t"}, "1\n2", want("1 1", "end: t:2: unexpected EOF")},
		{"document", Config{Name: "t", Split: true}, "[\n 1,\n 2", want("2 1", "end: t:3: unexpected EOF")},
		{"between values", Config{Name: "t"}, "[\n 1]\n", want("1 [1]", "end: t:2: unexpected EOF")},
		{"CSV", Config{Name: "t.csv"}, "k\na\nb", want(`2 {"k":"a"}`, "end: t.csv:3: unexpected EOF")},
		{"header", Config{Name: "t.csv", Table: true, Key: []string{"k"}}, "Title\nk", want("end: t.csv:2: unexpected EOF")},
		{"nothing", Config{Name: "t", Table: true}, "", want("end: t:1: unexpected EOF")},
	} {
		src := io.MultiReader(strings.NewReader(tc.text), iotest.ErrReader(io.ErrUnexpectedEOF))
		if got := transcript(src, tc.config); !matches(got, tc.want) {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
	packed := gzipped("1\n2\n")
	got := transcript(strings.NewReader(packed[:len(packed)-2]), Config{Name: "t.gz"})
	if !matches(got, want("1 1", "2 2", "end: t.gz:3: unexpected EOF")) {
		t.Errorf("cut gzip: got %q", got)
	}
	cause := errors.New("cause")
	if err := NewReader(iotest.ErrReader(cause), Config{}).Read(new(batch.Batch)); !errors.Is(err, cause) {
		t.Errorf("%v does not wrap its cause", err)
	}
}

// repeated reads as its text, over and over.
type repeated struct {
	text string
	at   int
}

func (r *repeated) Read(p []byte) (int, error) {
	n := copy(p, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

func TestMemoryDoesNotGrowWithTheInput(t *testing.T) {
	const size = 32 << 20
	for _, tc := range []struct {
		name                string
		config              Config
		before, part, after string
		messages, faults    int
	}{
		{"huge line", Config{}, "", "x", "\n1\n", 1, 1},
		{"huge first value", Config{}, `["`, "x", "\"]\n1\n", 1, 1},
		{"huge cell", Config{Name: "t.csv"}, "k\n", "x", "\na\n", 1, 1},
		{"blank rows", Config{Name: "t.csv"}, "", "\n", "k\na\n", 1, 0},
		{"array on one line", Config{Split: true}, "[", `{"k":"0123456"},`, "1]", size/16 + 1, 0},
		{"array on a later line", Config{Split: true}, "[]\n[", `{"k":"0123456"},`, "1]\n[2]", size/16 + 2, 0},
		{"value beside the rows", Config{Options: Options{Rows: "r"}}, `{"x":[`, `{"k":"0123456"},`, `1],"r":[1]}`, 1, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.config.MaxMessage = 1000
			middle := io.LimitReader(&repeated{text: strings.Repeat(tc.part, 4096)}, size)
			r := NewReader(io.MultiReader(strings.NewReader(tc.before), middle, strings.NewReader(tc.after)), tc.config)
			messages, faults, most := 0, 0, 0
			for err := error(nil); err != io.EOF; {
				b := batch.New()
				if err = r.Read(b); unlessEOF(err) != nil {
					t.Fatal(err)
				}
				messages, faults, most = messages+b.Len(), faults+len(b.Faults), max(most, cap(b.Data), cap(r.in.buf))
				b.Release()
			}
			if messages != tc.messages || faults != tc.faults || most > size/8 {
				t.Errorf("%d messages and %d faults with a buffer of %d bytes", messages, faults, most)
			}
		})
	}
}

func TestCheckNamesTheOptionAtFault(t *testing.T) {
	for fields, o := range map[string]Options{
		"":                {Format: "csv", Delimiter: `\t`, Comment: "//", Encoding: "Latin1", Types: map[string]string{"n": "json"}},
		"format":          {Format: "xml"},
		"rows":            {Rows: "a[x"},
		"keyed":           {Keyed: "k", Delimiter: "tab"},
		"delimiter":       {Delimiter: ",,"},
		"comment":         {Delimiter: "#", Comment: "#"},
		"columns columns": {Columns: []string{"a", "", "a "}},
		"types":           {Types: map[string]string{"n": "int"}},
		"encoding":        {Encoding: "klingon"},
		"columns comment": {Format: "json", Columns: []string{"a"}, Comment: "#"},
	} {
		var got []string
		o.Check(func(field, _ string) { got = append(got, field) })
		if strings.Join(got, " ") != fields {
			t.Errorf("%+v: got %q, want %q", o, got, fields)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const object = `{"id":"dev-0000001","site":"site-0001","owner":"cust-000007","model":"model-01","tier":"silver"}`
	const header = "id,site,owner,model,tier\n"
	for _, tc := range []struct {
		name, file, before, row string
	}{
		{"lines", "t.json", "", object + "\n"},
		{"array", "t.json", "[\n", "  " + object + ",\n"},
		{"csv", "t.csv", header, "dev-0000001,site-0001,cust-000007,model-01,silver\n"},
		{"quoted csv", "t.csv", header, `"dev-0000001","site-0001","cust-000007","model-01","silver"` + "\r\n"},
		{"accented csv", "t.csv", header, "dev-0000001,Zürich-01,cust-000007,model-01,silver\n"},
	} {
		b.Run(tc.name, func(b *testing.B) {
			src := io.MultiReader(strings.NewReader(tc.before), &repeated{text: strings.Repeat(tc.row, 10000)})
			r := NewReader(src, Config{Name: tc.file, Table: true, Key: []string{"id"}})
			b.SetBytes(int64(len(tc.row)))
			b.ReportAllocs()
			for rows := 0; rows < b.N; {
				out := batch.New()
				if err := r.Read(out); err != nil || len(out.Faults) > 0 {
					b.Fatal(err, out.Faults)
				}
				rows += out.Len()
				out.Release()
			}
		})
	}
	b.Run("one small body", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			r := NewReader(strings.NewReader(object), Config{})
			for err := error(nil); err == nil; {
				out := batch.New()
				err = r.Read(out)
				out.Release()
			}
		}
	})
}
