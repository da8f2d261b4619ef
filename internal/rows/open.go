package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/atoll/atoll/internal/rawjson"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"
	xlsMagic  = "\xd0\xcf\x11\xe0"

	utf8Mark    = "\xef\xbb\xbf"
	utf16LEMark = "\xff\xfe"
	utf16BEMark = "\xfe\xff"
)

// utf16 holds the encoding that each UTF-16 byte-order mark stands for.
var utf16 = map[string]encoding.Encoding{
	utf16LEMark: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	utf16BEMark: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// open makes the window yield UTF-8, and returns the parser for its format.
func (r *Reader) open() (parser, error) {
	c, in := &r.config, &r.in
	var problem error
	report := func(field, text string) { problem = fmt.Errorf("%s: %s", c.option(field), text) }
	if c.Check(report); problem != nil {
		return nil, problem
	}
	name, packed := strings.CutSuffix(strings.ToLower(c.Name), ".gz")
	if err := r.unpack(packed); err != nil {
		return nil, err
	}
	mark := r.decode()
	format, err := r.format(path.Ext(name))
	if err != nil {
		return nil, err
	}
	// Input options hold for many files, of which only some may be CSV.
	if c.checkFormat(format, report); problem != nil && c.Table {
		return nil, problem
	}
	switch format {
	case formatCSV:
		p, dialect, err := openCSV(in, c, path.Ext(name) == ".tsv")
		if dialect.Delimiter != 0 {
			dialect.BOM, dialect.utf16 = mark != "", utf16[mark]
			r.dialect = dialect
		}
		return p, err
	case formatText:
		return &textParser{lines{in: in, config: c}}, nil
	}
	return openJSON(in, c)
}

// magic returns the one of those texts that the window starts with, or "".
// An error of the source stays in the window, where the parser meets it.
func (r *Reader) magic(texts ...string) string {
	for _, text := range texts {
		if found, _ := r.in.has(0, text); found {
			return text
		}
	}
	return ""
}

// unpack undoes gzip. The name alone does not say so: an HTTP client may have unpacked the body.
func (r *Reader) unpack(named bool) error {
	switch r.magic(gzipMagic, zipMagic, xlsMagic) {
	case zipMagic, xlsMagic:
		return errors.New("this is an Excel workbook or a zip archive, not text; save the sheet as CSV, or unpack the archive")
	case gzipMagic:
		// Limits on a request body count packed bytes, so input is unpacked only on request.
		if !named && !r.config.Table {
			return errors.New("this is gzip data; unpack it, or pass it as a file whose name ends in .gz")
		}
		r.in.wrap(func(packed io.Reader) (io.Reader, error) { return gzip.NewReader(packed) })
	}
	return nil
}

// decode consumes and returns the byte-order mark, and decodes any text but UTF-8,
// which the parsers check themselves so as to name the line.
func (r *Reader) decode() (mark string) {
	mark = r.magic(utf8Mark, utf16LEMark, utf16BEMark)
	r.in.pos += len(mark)
	charset := utf16[mark]
	if mark == "" {
		charset, _ = r.config.charset() // checked with the options
	}
	if charset != nil {
		decoder := charset.NewDecoder().Transformer
		if mark == "" {
			decoder = strict{decoder}
		}
		r.in.wrap(func(raw io.Reader) (io.Reader, error) { return transform.NewReader(raw, decoder), nil })
	}
	return mark
}

// strict spoils the U+FFFD that a decoder puts for what it cannot read, so that the parsers reject that line.
type strict struct{ transform.Transformer }

func (s strict) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = s.Transformer.Transform(dst, src, atEOF)
	if mark := []byte("\uFFFD"); bytes.Contains(dst[:nDst], mark) {
		copy(dst, bytes.ReplaceAll(dst[:nDst], mark, []byte("\xff\xff\xff")))
	}
	return nDst, nSrc, err
}

func (r *Reader) format(extension string) (string, error) {
	c := &r.config
	media, _, _ := strings.Cut(strings.ToLower(c.ContentType), ";")
	switch {
	case c.Format != "":
		return c.Format, nil
	case extension == ".csv", extension == ".tsv":
		return formatCSV, nil
	case extension == ".json", extension == ".ndjson", extension == ".jsonl":
		return formatJSON, nil
	case len(c.onlyFor(formatCSV)) > 0:
		return formatCSV, nil
	case !c.Table, len(c.onlyFor(formatJSON)) > 0, strings.Contains(media, "json"):
		return formatJSON, nil
	case strings.Contains(media, "csv"), strings.Contains(media, "separated-values"):
		return formatCSV, nil
	}
	for len(rawjson.Trim(r.in.rest())) == 0 && len(r.in.rest()) < firstChunk && r.in.fill() == nil {
		continue
	}
	switch start := rawjson.Trim(r.in.rest()); {
	case rawjson.IsObject(start), rawjson.IsArray(start):
		return formatJSON, nil
	case bytes.HasPrefix(start, []byte("<")):
		return "", fmt.Errorf("this looks like HTML or XML, not a table; if it is CSV, set %s", c.option("format"))
	}
	return formatCSV, nil
}
