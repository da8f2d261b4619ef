// Package cell writes the rows and values of a query's result as JSON, alike for every driver.
package cell

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/atoll/atoll/internal/rawjson"
)

// CheckArgs reports a query whose placeholders and args differ in number.
func CheckArgs(placeholders, args int) error {
	if placeholders != args {
		return fmt.Errorf(`the query has %d placeholder(s), but "args" has %d value(s)`, placeholders, args)
	}
	return nil
}

// Writer writes the rows of one result.
type Writer struct {
	names   []string
	quoted  [][]byte
	row     []byte
	count   int
	scanner rawjson.Scanner
}

// NewWriter returns a Writer for a result with those columns.
func NewWriter(names []string) (*Writer, error) {
	if len(names) == 0 {
		return nil, errors.New("the query gives no columns; it must be a statement that returns rows, such as select")
	}
	w := &Writer{names: names}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("the query has two columns called %q; rename one with AS", name)
		}
		w.quoted = append(w.quoted, append(rawjson.AppendString(nil, name), ':'))
	}
	return w, nil
}

// Row returns the next row, whose values appendValue gives. It is valid until the next call.
func (w *Writer) Row(appendValue func(dst []byte, column int) ([]byte, error)) (_ []byte, err error) {
	w.count++
	w.row = append(w.row[:0], '{')
	for i, name := range w.quoted {
		if w.row, err = appendValue(append(rawjson.Separate(w.row), name...), i); err != nil {
			return nil, fmt.Errorf("row %d, column %q: %w", w.count, w.names[i], err)
		}
	}
	w.row = append(w.row, '}')
	return w.row, nil
}

// AppendJSON appends text that must be one JSON value.
func (w *Writer) AppendJSON(dst, text []byte) ([]byte, error) {
	var v rawjson.Value
	w.scanner.Reset()
	if err := w.scanner.Scan(&v, text); err != nil {
		return nil, fmt.Errorf("%w; cast the column to text to keep it as it is", err)
	}
	return rawjson.AppendCompact(dst, text), nil
}

// AppendText appends text, which must be UTF-8, as a string.
func AppendText(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the text is not UTF-8; convert it in the query, or cast it to a binary type")
	}
	return rawjson.AppendString(dst, text), nil
}

// AppendBytes appends data as a base64 string.
func AppendBytes(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}

// Clock reads the times of one column.
type Clock struct{ last int } // the layout that fitted last

var layouts = []string{
	"2006-01-02 15:04:05Z07", "2006-01-02 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07:00:00",
	"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02",
	"2006-01-02 15:04:05 -0700 MST", // as Go programs store them in SQLite
}

// Append appends a time in RFC 3339 and UTC; one without a zone is taken to be in UTC.
// What is no such time, as infinity or a year BC, stays text.
func (c *Clock) Append(dst, text []byte) ([]byte, error) {
	for i := range layouts {
		layout := (c.last + i) % len(layouts)
		if t, err := time.ParseInLocation(layouts[layout], string(text), time.UTC); err == nil {
			c.last = layout
			return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
		}
	}
	return AppendText(dst, text)
}
