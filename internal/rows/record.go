package rows

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/atoll/atoll/internal/rawjson"
)

var (
	errOpenQuote  = errors.New("a quoted cell is never closed")
	errStrayQuote = errors.New(`a quoted cell is not closed, or has text after its closing quote; write a quote inside it as ""`)
)

// The classes of bytes in a record. Most have none.
const (
	escaped   = 1 << iota // JSON needs an escape for it
	nonASCII              // is right only as part of UTF-8
	ending                // ends a line
	separator             // is the delimiter, or the first byte of it
)

// splitter finds the cells of CSV records. It reads what encoding/csv reads, and differs
// where that has no setting to match: a quote inside a bare cell is text while a quote left
// open is still an error, a lone CR ends a line, and spaces around a quoted cell are dropped.
type splitter struct {
	in        *window
	delimiter string
	limit     int
	class     [256]byte

	// These describe the last record. Offsets count from the start of the window.
	cells   []cell
	end     int  // of its text
	breaks  int  // line breaks inside its cells
	seen    byte // the classes of the bytes in its cells
	scratch []byte
}

type cell struct {
	start, end int
	quoted     bool
}

func newSplitter(in *window, delimiter string, limit int) *splitter {
	s := &splitter{in: in, delimiter: delimiter, limit: limit}
	for c := range s.class {
		if c < ' ' || c == '"' || c == '\\' {
			s.class[c] = escaped
		} else if c >= utf8.RuneSelf {
			s.class[c] = nonASCII
		}
	}
	s.class['\r'], s.class['\n'] = escaped|ending, escaped|ending
	s.class[delimiter[0]] |= separator
	return s
}

// split reads the record at that offset of the window, and consumes nothing.
// With oneLine, a quoted cell may not go past the line's end.
func (s *splitter) split(from int, oneLine bool) error {
	i, done := s.bareCells(from)
	if done {
		return nil
	}
	for ; ; i += len(s.delimiter) {
		c, err := s.cell(from, i, oneLine)
		if err != nil {
			return err
		}
		s.cells = append(s.cells, c)
		i = s.end
		if d := s.in.rest(); i == len(d) || s.class[d[i]]&ending != 0 {
			return nil
		}
	}
}

// bareCells starts a record, and is the quick way through it: it takes cells until one
// has a quote or is not all there. It returns where that one starts, or that the record ended.
func (s *splitter) bareCells(from int) (next int, done bool) {
	d, cells, seen := s.within(from), s.cells[:0], byte(0)
	next = from
	stop := s.delimiter[0]
	for i := from; ; i++ {
		if i = rawjson.SkipPlain(d, i, stop); i >= len(d) {
			break
		}
		class := s.class[d[i]]
		if class&(separator|ending) == 0 && d[i] != '"' {
			seen |= class
			continue
		}
		if d[i] == '"' || class&nonASCII != 0 {
			break
		}
		cells, next = append(cells, cell{start: next, end: i}), i+1
		if done = class&ending != 0; done {
			s.end = i
			break
		}
	}
	s.cells, s.seen, s.breaks = cells, seen, 0
	return next, done
}

// cell reads the cell at start, and leaves end at the delimiter, line break or end of text after it.
func (s *splitter) cell(from, start int, oneLine bool) (cell, error) {
	open, err := s.skipSpaces(from, start)
	if err != nil {
		return cell{}, err
	}
	if d := s.in.rest(); open < len(d) && d[open] == '"' {
		padded := open > start
		c, err := s.quotedCell(from, open+1, oneLine || padded)
		if !padded || err != errOpenQuote && err != errStrayQuote {
			return c, err
		}
	}
	for i := start; ; i++ {
		if i, err = s.scan(from, i, ending|separator); err != nil {
			return cell{}, err
		}
		if ends, err := s.endsCell(i); ends || err != nil {
			return cell{start: start, end: i}, err
		}
		s.seen |= nonASCII // another character that starts as the delimiter does
	}
}

func (s *splitter) quotedCell(from, start int, oneLine bool) (c cell, err error) {
	for i := start; ; i++ {
		if i, err = s.scan(from, i, escaped); err != nil {
			return c, err
		}
		d := s.in.rest()
		switch {
		case i == len(d), oneLine && s.class[d[i]]&ending != 0:
			return c, errOpenQuote
		case d[i] == '\r', d[i] == '\n' && d[i-1] != '\r':
			s.breaks++
		case d[i] == '"':
			after, err := s.skipSpaces(from, i+1)
			if err != nil {
				return c, err
			}
			if d = s.in.rest(); after > i+1 || after == len(d) || d[after] != '"' {
				ends, err := s.endsCell(after)
				if !ends && err == nil {
					err = errStrayQuote
				}
				return cell{start, i, true}, err
			}
			i++
		}
		s.seen |= escaped
	}
}

// scan returns the offset of the next byte in one of those classes, or of the end of the text.
func (s *splitter) scan(from, i int, stop byte) (int, error) {
	for {
		d := s.within(from)
		for ; i < len(d); i++ {
			if class := s.class[d[i]]; class != 0 {
				if class&stop != 0 {
					return i, nil
				}
				s.seen |= class
			}
		}
		if err := s.more(from); err != nil {
			return i, unlessEOF(err)
		}
	}
}

func (s *splitter) skipSpaces(from, i int) (int, error) {
	for ; ; i++ {
		if i >= len(s.within(from)) {
			if err := s.more(from); err != nil {
				return i, unlessEOF(err)
			}
		}
		if s.in.rest()[i] != ' ' || s.delimiter == " " {
			return i, nil
		}
	}
}

func (s *splitter) endsCell(i int) (bool, error) {
	s.end = i
	if d := s.in.rest(); i == len(d) || s.class[d[i]]&ending != 0 {
		return true, nil
	}
	return s.in.has(i, s.delimiter)
}

// within returns the window as far as the record at from, and its ending, may reach.
func (s *splitter) within(from int) []byte {
	d := s.in.rest()
	if len(d)-from > s.limit {
		return d[:from+s.limit+1]
	}
	return d
}

func (s *splitter) more(from int) error {
	if len(s.in.rest())-from > s.limit {
		return errTooLong
	}
	return s.in.fill()
}

// lineEnd returns the offset where the text of the line at from ends.
func (s *splitter) lineEnd(from int) (int, error) { return s.scan(from, from, ending) }

// text returns the content of cell i. It is good until the next call.
func (s *splitter) text(i int) []byte {
	c := s.cells[i]
	text := s.in.rest()[c.start:c.end]
	if c.quoted && s.seen&escaped != 0 {
		return s.unquote(text)
	}
	return text
}

// unquote makes each doubled quote single, and each CRLF a newline.
func (s *splitter) unquote(text []byte) []byte {
	s.scratch = s.scratch[:0]
	for j := 0; j < len(text); j++ {
		if text[j] == '"' || text[j] == '\r' && j+1 < len(text) && text[j+1] == '\n' {
			j++
		}
		s.scratch = append(s.scratch, text[j])
	}
	return s.scratch
}

// blankFrom reports whether the cells from i on hold nothing but white space.
func (s *splitter) blankFrom(i int) bool {
	for _, c := range s.cells[i:] {
		if len(bytes.TrimSpace(s.in.rest()[c.start:c.end])) > 0 {
			return false
		}
	}
	return true
}

// cursor is a place between the records of a CSV.
type cursor struct {
	at, line int // the offset in the window, and its line
	afterCR  bool
}

// toRecord moves c over line breaks, to the next text. It fails with io.EOF if there is none.
func (c *cursor) toRecord(in *window, limit int) error {
	for ; c.at <= limit; c.at++ {
		if c.at == len(in.rest()) {
			if err := in.fill(); err != nil {
				return err
			}
		}
		b := in.rest()[c.at]
		if b == '\r' || b == '\n' && !c.afterCR {
			c.line++
		}
		if c.afterCR = b == '\r'; b != '\r' && b != '\n' {
			return nil
		}
	}
	return errTooLong
}
