package rows

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/atoll/atoll/actors/batch"
)

func batchOf(messages ...string) *batch.Batch {
	b := new(batch.Batch)
	for _, message := range messages {
		b.Add([]byte(message))
	}
	b.Check(batch.MaxMessage)
	return b
}

func written(t rapid.TB, d Dialect, batches ...*batch.Batch) string {
	var out strings.Builder
	w := NewCSVWriter(&out)
	w.SetDialect(d)
	for _, b := range batches {
		if err := w.Write(b); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryFieldBecomesAColumn(t *testing.T) {
	for _, tc := range []struct{ name, messages, want string }{
		{"first-seen order", `{"b":"x\ny"} {"a":1.10,"b":true} {"c":null}`, "b,a,c\n\"x\ny\",,\ntrue,1.10,\n,,\n"},
		{"nested values", `{"o":{"a":"b"},"l":[1]}`, "o,l\n\"{\"\"a\"\":\"\"b\"\"}\",[1]\n"},
		{"last duplicate", `{"a":1,"\u0061":2}`, "a\n2\n"},
		{"arrays and other values", `[{"a":1},2,[3]] [] "x"`, "a,value\n1,\n,2\n,[3]\n,x\n"},
		{"empty rows are not blank lines", `{} {"a":""}`, "a\n\"\"\n\"\"\n"},
		{"empty row before wider ones", `{} {"a":1,"b":2}`, "a,b\n,\n1,2\n"},
		{"no columns", `{}`, ""},
		{"formulas", `{"=a":"=1"} {"=a":"+x"} {"=a":"-1+1"} {"=a":"@x"} {"=a":"\tx"} {"=a":"\rx"}`, "'=a\n'=1\n'+x\n'-1+1\n'@x\n'\tx\n\"'\rx\"\n"},
		{"numbers", `-5 -1e-3 "-5" "-2,50" "+31" "-1.234,5" "-1,234"`, "value\n-5\n-1e-3\n-5\n\"-2,50\"\n+31\n\"-1.234,5\"\n\"-1,234\"\n"},
	} {
		if got := written(t, Dialect{}, batchOf(strings.Split(tc.messages, " ")...)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestCSVIsWrittenAsItWasRead(t *testing.T) {
	for _, text := range []string{
		"a,b\n1,\"x,y\"\n",
		"\ufeffa;b\r\n007;2,50\r\n",
		"a|b\n",
		inUTF16(utf16LEMark, "a\tb\r\né\t\r\n"),
	} {
		r := NewReader(strings.NewReader(text), Config{Name: "t.csv"})
		var b batch.Batch
		if err := r.Read(&b); unlessEOF(err) != nil {
			t.Fatal(err)
		}
		b.Check(batch.MaxMessage)
		if got := written(t, r.Dialect(), &b); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestWrittenCellsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a\",;\n §¨")))
		rows := rapid.SliceOfN(rapid.MapOfN(rapid.SampledFrom([]string{"", "a", "b;", "\n"}), text, 1, 3), 1, 9).Draw(t, "rows")
		d := Dialect{Delimiter: rapid.SampledFrom([]rune(",;§")).Draw(t, "delimiter"), CRLF: rapid.Bool().Draw(t, "crlf")}
		array, _ := json.Marshal(rows)
		reference := csv.NewReader(strings.NewReader(written(t, d, batchOf(string(array)))))
		reference.Comma = d.Delimiter
		records, err := reference.ReadAll()
		if err != nil || len(records) != len(rows)+1 {
			t.Fatalf("read back %q, %v", records, err)
		}
		for i, row := range rows {
			for name, value := range row {
				if column := slices.Index(records[0], name); column < 0 || records[i+1][column] != value {
					t.Fatalf("row %d lost %q: %q", i, name, records)
				}
			}
		}
	})
}

func TestLargeOutputIsSpooledAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	cell := strings.Repeat("x", spoolMemory/3)
	var out strings.Builder
	w := NewCSVWriter(&out)
	messages := append(slices.Repeat([]string{`{"a":"` + cell + `"}`}, 10), `{"b":1}`)
	if err := w.Write(batchOf(messages...)); err != nil {
		t.Fatal(err)
	}
	if files, _ := os.ReadDir(folder); len(files) > 0 && runtime.GOOS != "windows" || len(w.rows.tail) > spoolMemory {
		t.Errorf("%d files and %d bytes of memory are in use", len(files), len(w.rows.tail))
	}
	if err := w.Close(); err != nil || out.String() != "a,b\n"+strings.Repeat(cell+",\n", 10)+",1\n" {
		t.Errorf("wrote %d bytes, %v", out.Len(), err)
	}
}

func TestDiscardWritesNothingAndCloseReportsAFailedWrite(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	for _, discard := range []bool{true, false} {
		w := NewCSVWriter(closed)
		if err := w.Write(batchOf("1")); err != nil {
			t.Fatal(err)
		}
		if discard {
			w.Discard()
		}
		if err := w.Close(); errors.Is(err, io.ErrClosedPipe) == discard {
			t.Errorf("discard %v: got %v", discard, err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	const rows = 1000
	in := batchOf(slices.Repeat([]string{`{"id":"dev-0000001","site":"site-0001","value":-12.5,"model":"model-01","tier":"silver"}`}, rows)...)
	w := NewCSVWriter(io.Discard)
	b.ReportAllocs()
	for i := 0; i < b.N; i += rows {
		if err := w.Write(in); err != nil {
			b.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		b.Fatal(err)
	}
}
