package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
)

// Dialect is how a CSV was written.
type Dialect struct {
	// Delimiter separates the cells.
	Delimiter rune
	// BOM says that the text starts with a byte-order mark.
	BOM bool
	// CRLF says that lines end as on Windows.
	CRLF bool
	// DecimalComma says that a typed number read so far had one.
	DecimalComma bool
	// Columns are the names in the header.
	Columns []string

	utf16 encoding.Encoding // set if the mark was one of UTF-16
}

// csvParser makes an object of each row under the header.
type csvParser struct {
	*splitter
	config  *Config
	columns []column
	spare   int // columns without a name after the last with one
	typed   cellWriter

	afterCR   bool
	oneLineTo int  // rows before this line were read once, after a quote that was left open
	skipping  bool // the window starts inside a comment, or a line that was rejected
}

type column struct {
	name    string
	member  []byte // a comma, the name, a colon and an opening quote
	kind    cellType
	key     bool
	unnamed bool // left out where its cell is empty
}

func openCSV(in *window, c *Config, tsv bool) (parser, Dialect, error) {
	h, err := findHeader(in, c, tsv)
	if err == io.EOF && (c.Table || len(c.Columns) == 0) {
		err = errEmpty
	}
	if err != nil {
		return nil, Dialect{}, err
	}
	p := &csvParser{splitter: newSplitter(in, h.delimiter, c.MaxMessage), config: c, spare: len(h.names) - h.width()}
	p.typed.decimalComma = h.delimiter == ";"
	if err := p.setColumns(h.names[:h.width()]); err != nil {
		return nil, Dialect{}, placedError{line: h.start.line, error: err}
	}
	in.pos, in.line = in.pos+h.end.at, h.end.line

	var d Dialect
	d.Delimiter, _ = utf8.DecodeRuneInString(h.delimiter)
	if i := bytes.IndexAny(in.rest(), "\r\n"); i >= 0 {
		d.CRLF = in.rest()[i] == '\r'
	}
	for _, col := range p.columns {
		if !col.unnamed {
			d.Columns = append(d.Columns, col.name)
		}
	}
	return p, d, nil
}

func (p *csvParser) setColumns(names []string) error {
	c := p.config
	p.columns = make([]column, len(names))
	for i, name := range names {
		if p.columns[i].name = name; name == "" {
			p.columns[i] = column{name: fmt.Sprintf("column%d", i+1), unnamed: true}
		}
	}
	for _, key := range c.Key {
		for _, i := range matching(names, key) {
			p.columns[i].name, p.columns[i].key = key, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Types)) {
		positions := matching(names, name)
		if len(positions) == 0 {
			return fmt.Errorf("%s names %q, which is not a column; the columns are %s", c.option("types"), name, list(names))
		}
		for _, i := range positions {
			p.columns[i].kind = cellTypes[c.Types[name]]
		}
	}
	seen := make(map[string]int, len(names))
	for i := range p.columns {
		col := &p.columns[i]
		if earlier := seen[col.name]; earlier > 0 {
			return fmt.Errorf("the column name %q is repeated, in columns %d and %d; rename one", col.name, earlier, i+1)
		}
		seen[col.name], col.member = i+1, append(rawjson.AppendString([]byte{','}, col.name), ':', '"')
	}
	return nil
}

func (p *csvParser) parse() error {
	for in := p.in; !in.out.Full(); {
		if err := p.toRow(); err != nil {
			return err
		}
		err := p.split(0, in.line < p.oneLineTo)
		if err != nil {
			if err = p.rejectLine(err); err != nil {
				return err
			}
			continue
		}
		if cap(in.out.Data) < batch.Size && len(in.rest()) > batch.Size/16 { // in one step, since append would take twenty
			in.out.Data = slices.Grow(in.out.Data, 2*batch.Size)
		}
		if !p.blankFrom(0) {
			if data, err := p.appendRow(in.out.Data); err != nil {
				in.reject(in.line, in.rest()[:p.end], err)
			} else {
				in.put(data, in.line)
			}
		}
		in.pos, in.line = in.pos+p.end, in.line+p.breaks
	}
	return nil
}

// toRow consumes line breaks and comments.
func (p *csvParser) toRow() (err error) {
	for in := p.in; ; {
		if p.skipping {
			if err := in.discardUntil("\r\n"); err != nil {
				return err
			}
			p.skipping = false
		}
		c := cursor{line: in.line, afterCR: p.afterCR}
		err = c.toRecord(in, firstChunk)
		in.pos, in.line, p.afterCR = in.pos+c.at, c.line, c.afterCR
		if err == nil && p.config.Comment != "" {
			p.skipping, err = in.has(0, p.config.Comment)
		}
		if !p.skipping && err != errTooLong {
			return err
		}
	}
}

// rejectLine gives up the first line of a record that cannot be split, so that a
// quote left open costs no other row. It returns any error that is not the record's.
func (p *csvParser) rejectLine(cause error) error {
	if cause != errTooLong && cause != errOpenQuote && cause != errStrayQuote {
		return cause
	}
	in := p.in
	end, err := p.lineEnd(0)
	switch {
	case err == errTooLong:
		in.rejectLarge(in.line, in.rest()[:end], p.limit)
	case err != nil:
		return err
	case cause == errTooLong:
		in.reject(in.line, in.rest()[:end], fmt.Errorf("a quoted cell is not closed within the limit of %d bytes (--max-message)", p.limit))
	default:
		in.reject(in.line, in.rest()[:end], cause)
	}
	in.pos, p.skipping, p.oneLineTo = in.pos+end, true, max(p.oneLineTo, in.line+p.breaks)
	return nil
}

func (p *csvParser) appendRow(data []byte) ([]byte, error) {
	if p.seen&nonASCII != 0 && !utf8.Valid(p.in.rest()[:p.end]) {
		return nil, p.config.notUTF8()
	}
	if err := p.checkWidth(); err != nil {
		return nil, err
	}
	start, row, plain := len(data), p.in.rest(), p.seen&escaped == 0
	for i, c := range p.cells[:len(p.columns)] {
		col, text := &p.columns[i], row[c.start:c.end]
		if !plain {
			text = p.text(i)
		}
		if col.key || col.kind != textCell {
			text = bytes.TrimSpace(text)
		}
		if col.unnamed && len(text) == 0 {
			continue
		}
		if plain && col.kind == textCell {
			data = append(append(append(data, col.member...), text...), '"')
			continue
		}
		var err error
		if data, err = p.typed.append(append(data, col.member[:len(col.member)-1]...), col.kind, text); err != nil {
			return nil, fmt.Errorf("the column %q has %q, which %w; correct the cell, or take the column out of %s",
				col.name, rawjson.Excerpt(text), err, p.config.option("types"))
		}
	}
	data[start] = '{' // in place of the first comma
	return append(data, '}'), nil
}

func (p *csvParser) checkWidth() error {
	have, want := len(p.cells), len(p.columns)
	switch {
	case have == want:
		return nil
	case have < want:
		return fmt.Errorf("the row has too few cells: %d for %d columns, split at %q; if that is not the separator, set %s",
			have, want, p.delimiter, p.config.option("delimiter"))
	case have > want+p.spare:
		return fmt.Errorf("the row has too many cells: %d for %d columns; put quotes around a cell that holds %q, or set %s",
			have, want, p.delimiter, p.config.option("delimiter"))
	case !p.blankFrom(want):
		return errors.New("the row has too many cells: one is in a last column that has no name; name it in the header")
	}
	return nil
}
