package rows

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
)

// loneEmptyCell keeps a row of one empty cell from being a blank line.
const loneEmptyCell = `""`

// CSVWriter writes messages as CSV. Any message may add a column, so nothing is written before Close.
type CSVWriter struct {
	out       io.Writer
	dialect   Dialect
	delimiter string
	newline   string
	quoted    [256]bool // the bytes that a cell needs quotes for

	names    []string
	position map[string]int
	cells    [][]byte // the current row's values, by column
	rows     spool
	runs     []run
}

// run is a stretch of spooled rows that have the same number of cells.
type run struct {
	start int64
	width int
}

// NewCSVWriter returns a writer of comma-separated UTF-8. End it with Close or Discard.
func NewCSVWriter(w io.Writer) *CSVWriter {
	writer := &CSVWriter{out: w, position: map[string]int{}}
	writer.SetDialect(Dialect{})
	return writer
}

// SetDialect makes the output look like a CSV that was read. Its columns are the
// header if no message has any. It has no effect once a row was written.
func (w *CSVWriter) SetDialect(d Dialect) {
	if len(w.runs) > 0 {
		return
	}
	w.dialect, w.delimiter, w.newline = d, ",", "\n"
	if d.Delimiter != 0 {
		w.delimiter = string(d.Delimiter)
	}
	if d.CRLF {
		w.newline = "\r\n"
	}
	w.quoted = [256]bool{'"': true, '\r': true, '\n': true}
	w.quoted[w.delimiter[0]] = true
}

// Write adds a row for each message of a checked or derived batch, or for each element of one that is an array.
func (w *CSVWriter) Write(b *batch.Batch) error {
	values := b.Values()
	for i := range values {
		v := &values[i]
		if !v.IsArray() {
			if err := w.add(v); err != nil {
				return err
			}
			continue
		}
		for j := range v.Len() {
			element := v.Elem(j)
			if err := w.add(&element); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *CSVWriter) add(v *rawjson.Value) error {
	if v.IsObject() {
		next := 0
		for i := range v.Len() {
			next = w.set(v.Name(i), v.At(i), next) + 1
		}
	} else {
		w.set([]byte("value"), v.Data, 0)
	}
	if n, width := len(w.runs), max(len(w.names), 1); n == 0 || w.runs[n-1].width != width {
		w.runs = append(w.runs, run{w.rows.size(), width})
	}
	row, start := w.rows.tail, len(w.rows.tail)
	for i, value := range w.cells {
		if i > 0 {
			row = append(row, w.delimiter...)
		}
		if w.dialect.DecimalComma && rawjson.IsNumber(value) {
			value = bytes.Replace(value, []byte("."), []byte(","), 1)
		}
		if !rawjson.IsNull(value) {
			row = w.appendCell(row, rawjson.Text(value))
		}
	}
	if clear(w.cells); len(row) == start {
		row = append(row, loneEmptyCell...)
	}
	return w.rows.keep(append(row, w.newline...))
}

// set puts a value in the named column, which is most often the likely one, and returns its position.
func (w *CSVWriter) set(name, value []byte, likely int) int {
	i := likely
	if i >= len(w.names) || w.names[i] != string(name) {
		var known bool
		if i, known = w.position[string(name)]; !known {
			i = len(w.names)
			w.names, w.cells = append(w.names, string(name)), append(w.cells, nil)
			w.position[w.names[i]] = i
		}
	}
	w.cells[i] = value
	return i
}

func (w *CSVWriter) appendCell(dst, text []byte) []byte {
	quote := false
	for _, c := range text {
		if w.quoted[c] {
			quote = true
			dst = append(dst, '"')
			break
		}
	}
	if isFormula(text) {
		dst = append(dst, '\'')
	}
	if !quote {
		return append(dst, text...)
	}
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// isFormula reports whether a spreadsheet would run text.
func isFormula(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		return !isNumeral(text)
	}
	return false
}

// Close writes the header and the rows. With no column at all it writes nothing.
// It does not close the underlying writer.
func (w *CSVWriter) Close() error {
	defer w.Discard()
	names := w.names
	if len(names) == 0 {
		names = w.dialect.Columns
	}
	if len(names) == 0 {
		return nil
	}
	if w.dialect.utf16 == nil {
		return w.writeAll(w.out, names)
	}
	encoder := transform.NewWriter(w.out, w.dialect.utf16.NewEncoder())
	if err := w.writeAll(encoder, names); err != nil {
		return err
	}
	return encoder.Close()
}

// Discard drops the rows and writes nothing. It is safe to call after Close.
func (w *CSVWriter) Discard() {
	w.rows.discard()
	w.names, w.cells, w.runs, w.dialect.Columns = nil, nil, nil, nil
	clear(w.position)
}

func (w *CSVWriter) writeAll(to io.Writer, names []string) error {
	out := bufio.NewWriterSize(to, batch.Size)
	if _, err := out.Write(w.header(names)); err != nil {
		return err
	}
	rows := w.rows.reader()
	for i, r := range w.runs {
		end := w.rows.size()
		if i+1 < len(w.runs) {
			end = w.runs[i+1].start
		}
		var err error
		if r.width == len(names) {
			_, err = io.CopyN(out, rows, end-r.start)
		} else {
			err = w.pad(out, rows, end-r.start, len(names)-r.width)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func (w *CSVWriter) header(names []string) (row []byte) {
	if w.dialect.BOM {
		row = append(row, utf8Mark...)
	}
	for i, name := range names {
		if i > 0 {
			row = append(row, w.delimiter...)
		}
		row = w.appendCell(row, []byte(name))
	}
	if len(names) == 1 && names[0] == "" {
		row = append(row, loneEmptyCell...)
	}
	return append(row, w.newline...)
}

// pad copies size bytes of rows, adding empty cells to each.
func (w *CSVWriter) pad(out io.Writer, rows *bufio.Reader, size int64, cells int) error {
	ending := strings.Repeat(w.delimiter, cells) + w.newline
	var row []byte
	for quotes := 0; size > 0; {
		part, err := rows.ReadSlice('\n')
		if err != nil && err != bufio.ErrBufferFull {
			return err
		}
		row, size = append(row, part...), size-int64(len(part))
		if quotes += bytes.Count(part, []byte(`"`)); err != nil || quotes%2 == 1 {
			continue
		}
		if row = row[:len(row)-len(w.newline)]; string(row) == loneEmptyCell {
			row = row[:0]
		}
		row = append(row, ending...)
		if _, err := out.Write(row); err != nil {
			return err
		}
		row = row[:0]
	}
	return nil
}
