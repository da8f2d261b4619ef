package rows

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
)

const (
	// headerRows and headerBytes bound the search for the header.
	headerRows  = 100
	headerBytes = 1 << 20
	// listed is how many names an error shows.
	listed = 30
)

// header is one way to read a row as column names.
type header struct {
	delimiter string
	names     []string // trimmed, with "" for a column that has none
	named     int
	start     cursor
	end       cursor
	fits      bool // the next row has as many cells
}

// headerSearch reads the first rows of a CSV by each possible delimiter.
// It consumes only what lies before the first of them.
type headerSearch struct {
	in        *window
	config    *Config
	splitters []*splitter // the one for a single column first
	at        cursor
	rows      [][]header
}

// findHeader returns the header, or io.EOF if there are no rows.
func findHeader(in *window, c *Config, tsv bool) (header, error) {
	s := &headerSearch{in: in, config: c, at: cursor{line: 1}}
	delimiters := []string{",", ";", "\t", "|"}
	if tsv {
		delimiters = []string{"\t", ",", ";", "|"}
	}
	declared, err := s.declaredDelimiter()
	switch {
	case err != nil:
		return header{}, err
	case c.Delimiter != "":
		delimiters = []string{c.delimiter()}
	case declared != "":
		delimiters = []string{declared}
	case tsv && len(c.Key) == 0:
		delimiters = delimiters[:1]
	}
	for _, d := range delimiters {
		s.splitters = append(s.splitters, newSplitter(in, d, max(c.MaxMessage, headerBytes)))
	}
	for len(s.rows) < headerRows && !s.settled() {
		err := s.readRow()
		if err == nil {
			continue
		}
		// A source that failed is not a table without its key. Other errors the parser meets again, in their turn.
		if len(s.rows) == 0 || c.Table && unlessEOF(in.err) != nil {
			return header{}, err
		}
		break
	}
	return s.choose()
}

// declaredDelimiter passes over Excel's first line, sep=X, and returns the X.
func (s *headerSearch) declaredDelimiter() (string, error) {
	for _, form := range []struct{ before, after string }{{"sep=", ""}, {"SEP=", ""}, {`"sep=`, `"`}} {
		if found, err := s.in.has(0, form.before); err != nil {
			return "", err
		} else if !found {
			continue
		}
		end, err := newSplitter(s.in, ",", headerBytes).lineEnd(0)
		d := strings.TrimSuffix(string(s.in.rest()[len(form.before):end]), form.after)
		if r, size := utf8.DecodeRuneInString(d); err == nil && r != utf8.RuneError && r != '"' && strings.Trim(d, d[:size]) == "" {
			s.at.at = end
			return d[:size], nil
		}
	}
	return "", nil
}

// readRow adds the readings of the next row that is not blank or a comment.
func (s *headerSearch) readRow() error {
	for {
		limit := headerBytes
		if len(s.rows) == 0 {
			s.in.pos, s.in.line, s.at.at = s.in.pos+s.at.at, s.at.line, 0
		} else {
			limit += s.rows[0][0].end.at
		}
		if err := s.at.toRecord(s.in, limit); err == errTooLong && len(s.rows) == 0 {
			continue
		} else if err != nil {
			return err
		}
		row, err := s.readings()
		if err == errTooLong {
			err = batch.TooLargeError{Limit: s.config.MaxMessage}
		}
		if err != nil {
			return placedError{line: s.at.line, error: err}
		}
		s.at = widest(row).end
		if slices.ContainsFunc(row, func(h header) bool { return h.named == 0 && h.names != nil }) {
			continue
		}
		if n := len(s.rows); n > 0 {
			for i := range row {
				above := &s.rows[n-1][i]
				above.fits = above.named > 1 && len(row[i].names) >= above.width() && row[i].width() <= len(above.names)
			}
		}
		s.rows = append(s.rows, row)
		return nil
	}
}

// readings splits the row at the cursor by each delimiter. One that cannot has nil names.
func (s *headerSearch) readings() ([]header, error) {
	lineEnd, err := s.splitters[0].lineEnd(s.at.at)
	if err != nil {
		return nil, err
	}
	comment := s.config.Comment != "" && bytes.HasPrefix(s.in.rest()[s.at.at:], []byte(s.config.Comment))
	row := make([]header, len(s.splitters))
	for i, split := range s.splitters {
		h := &row[i]
		*h = header{delimiter: split.delimiter, start: s.at, end: cursor{at: lineEnd, line: s.at.line}}
		if comment {
			h.names = []string{}
			continue
		}
		if split.split(s.at.at, false) != nil {
			continue
		}
		h.end.at, h.end.line = split.end, s.at.line+split.breaks
		for j := range split.cells {
			if h.names = append(h.names, string(bytes.TrimSpace(split.text(j)))); h.names[j] != "" {
				h.named++
			}
		}
	}
	return row, nil
}

// settled reports whether the rows so far decide the header. Input does not wait
// for a better one than it has: the source may be a quiet pipe.
func (s *headerSearch) settled() bool {
	c, n := s.config, len(s.rows)
	switch {
	case n > 0 && len(c.Columns) > 0, n > 1 && len(c.Key) == 0:
		return true
	case n < 2:
		return false
	}
	h, found := s.keyed()
	if found && h.fits {
		return true
	}
	drained := len(rawjson.Trim(s.in.rest()[s.at.at:])) == 0
	return drained && !c.Table && (found && h.start != s.rows[n-1][0].start || !found && widest(s.rows[0]).fits)
}

// keyed returns the first row that names the key. If the row under it does not fit, it
// may be a title, and gives way to one close below that fits, and is wider or has another delimiter.
func (s *headerSearch) keyed() (first header, found bool) {
	const titleRows = 4
	firstAt := 0
	for i, row := range s.rows {
		row = slices.DeleteFunc(slices.Clone(row), func(h header) bool { return !hasAll(h.names, s.config.Key) || s.isData(i, h) })
		if len(row) == 0 {
			continue
		}
		h := widest(row)
		differs := h.named > first.named || h.delimiter != first.delimiter
		if !found || differs && h.fits && i-firstAt <= titleRows {
			first, firstAt, found = h, i, true
		}
		if first.fits {
			break
		}
	}
	return first, found
}

// isData reports whether row i only happens to name the key, as the country ID does: it
// spells it another way, and stands under two or more rows that are all as full as itself.
func (s *headerSearch) isData(i int, h header) bool {
	if i < 2 || h.named < 2 || !slices.ContainsFunc(s.config.Key, func(key string) bool { return !slices.Contains(h.names, key) }) {
		return false
	}
	return !slices.ContainsFunc(s.rows[:i], func(above []header) bool {
		return !slices.ContainsFunc(above, func(a header) bool { return a.delimiter == h.delimiter && a.named >= h.named })
	})
}

func (s *headerSearch) choose() (header, error) {
	c, first := s.config, widest(s.rows[0])
	if len(c.Columns) > 0 {
		for _, h := range s.rows[0] {
			if len(h.names) == len(c.Columns) && (len(h.names) > 1 || h.delimiter == s.splitters[0].delimiter) {
				first = h
				break
			}
		}
		first.names, first.end = nil, first.start
		for _, name := range c.Columns {
			first.names = append(first.names, strings.TrimSpace(name))
		}
		if c.needsKey() && !hasAll(first.names, c.Key) {
			return first, fmt.Errorf("%s does not name the key %s", c.option("columns"), list(c.Key))
		}
		return first, nil
	}
	h, found := s.keyed()
	if !found || len(c.Key) == 0 {
		h = first
	}
	if !found && c.needsKey() { // for the error, the likeliest header
		if i := slices.IndexFunc(s.rows, func(row []header) bool { return widest(row).fits }); i >= 0 {
			h = widest(s.rows[i])
		}
	}
	var err error
	switch text := s.in.rest()[h.start.at:h.end.at]; {
	case !utf8.Valid(text):
		err = c.notUTF8()
	case bytes.IndexByte(text, 0) >= 0:
		err = fmt.Errorf("the header has NUL bytes; if the text is UTF-16, set %s to utf-16le or utf-16be", c.option("encoding"))
	case h.names == nil:
		err = errStrayQuote
	case !found && c.needsKey():
		err = fmt.Errorf(`no header row names the key %s; the columns are %s. Set "primaryKey" (--primary-key) to one of them, or %s if there is no header`,
			list(c.Key), list(h.names[:h.width()]), c.option("columns"))
	default:
		return h, nil
	}
	return h, placedError{line: h.start.line, error: err}
}

// width counts the columns up to the last that has a name.
func (h header) width() int {
	n := len(h.names)
	for n > 0 && h.names[n-1] == "" {
		n--
	}
	return n
}

// widest picks the reading that the next row fits, and then the one with the most
// cells. In a tie the comma loses, as it is the likeliest to be part of a name.
func widest(row []header) header {
	best := row[0]
	for _, h := range row[1:] {
		more := len(h.names) - len(best.names)
		if h.fits && !best.fits || h.fits == best.fits && (more > 0 || more == 0 && len(h.names) > 1 && best.delimiter == ",") {
			best = h
		}
	}
	return best
}

func hasAll(names, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return len(matching(names, name)) == 0 })
}

// matching returns the positions of a name as it is spelled, or else in any letter case.
func matching(names []string, name string) (positions []int) {
	name = strings.TrimSpace(name)
	exact := slices.Contains(names, name)
	for i, other := range names {
		if other == name || !exact && strings.EqualFold(other, name) {
			positions = append(positions, i)
		}
	}
	return positions
}

// list writes names for an error.
func list(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), listed)] {
		quoted = append(quoted, fmt.Sprintf("%q", rawjson.Excerpt([]byte(name))))
	}
	if len(names) > listed {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}
