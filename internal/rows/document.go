package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
)

// document streams JSON whose values need not keep to lines. The window keeps
// what the decoder has read ahead, which gives lines and columns.
type document struct {
	in     *window
	config *Config
	dec    *jsontext.Decoder
	fed    int   // how much of the window the decoder has
	offset int64 // of the window, as the decoder counts
	column int   // of the window, from 0
	first  int   // the line where the document starts

	path    rawjson.Path
	entered int      // how many of the open containers lead to the rows, or hold them
	found   bool     // the current top-level value has the rows
	name    []byte   // the last member name, as written
	names   []string // some of the names beside the path, for the error
	scanner rawjson.Scanner
}

func newDocument(in *window, c *Config) *document {
	d := &document{in: in, config: c, first: in.line}
	d.path, _ = c.path() // checked with the options
	d.dec = jsontext.NewDecoder(d, lenient...)
	return d
}

// Read feeds the decoder. The decoder keeps its state on an error, so a step can be tried again after errPause.
func (d *document) Read(p []byte) (int, error) {
	if d.fed == len(d.in.rest()) {
		// The decoder cannot pass over a value without holding it.
		if d.fed-batch.Size > max(d.config.MaxMessage, batch.MaxMessage) {
			return 0, errTooLong
		}
		if err := d.in.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(p, d.in.rest()[d.fed:])
	d.fed += n
	return n, nil
}

// endedOnItsLine reports whether the first value is over and took one line, so that lines follow.
func (d *document) endedOnItsLine() bool {
	return d.dec.StackDepth() == 0 && d.in.line == d.first && !d.selects()
}

// selects reports whether the options say where the rows are.
func (d *document) selects() bool { return d.config.Rows != "" || d.config.Keyed != "" }

// step reads one row, or one token on the way to the rows.
func (d *document) step() error {
	kind, depth := d.dec.PeekKind(), d.dec.StackDepth()
	parent, count := d.dec.StackIndex(depth)
	switch {
	case kind == 0, depth > d.entered:
		return d.token()
	case kind == ']', kind == '}':
		return d.leave()
	case parent == '{' && count%2 == 0:
		return d.readName(depth)
	case depth > len(d.path), !d.selects() && (kind != '[' || !d.config.Split):
		return d.row()
	case depth == 0:
		d.found = false
		return d.enter(kind, depth)
	}
	step := d.path[depth-1]
	if parent == '{' && string(d.nameText()) == step.Name || parent == '[' && step.IsIndex && int64(step.Index) == count {
		return d.enter(kind, depth)
	}
	return d.token()
}

func (d *document) token() error {
	if _, err := d.dec.ReadToken(); err != nil {
		return d.explain(err)
	}
	d.advance(d.dec.InputOffset())
	return nil
}

func (d *document) readName(depth int) error {
	name, err := d.dec.ReadValue()
	if err != nil {
		return d.explain(err)
	}
	d.name = append(d.name[:0], name...)
	if depth <= len(d.path) && len(d.names) <= listed {
		d.names = append(d.names, string(d.nameText()))
	}
	d.advance(d.dec.InputOffset())
	return nil
}

func (d *document) nameText() []byte { return rawjson.Text(d.name) }

// enter opens a container on the path, or the one that holds the rows.
func (d *document) enter(kind jsontext.Kind, depth int) error {
	if err := d.token(); err != nil {
		return err
	}
	c, is := d.config, rawjson.Kind([]byte{byte(kind)})
	switch {
	case d.found:
		return fmt.Errorf("the path %q in %s occurs twice in the document", c.Rows, c.option("rows"))
	case depth < len(d.path):
		if kind != '{' && kind != '[' {
			return fmt.Errorf("the path %q in %s leads into %s", c.Rows, c.option("rows"), is)
		}
	case c.Keyed != "" && kind != '{':
		return fmt.Errorf("%s needs an object of rows by key, but this is %s", c.option("keyed"), is)
	case c.Keyed == "" && kind == '{':
		return fmt.Errorf("the path %q in %s leads to an object, not an array; if it holds rows by key, set %s", c.Rows, c.option("rows"), c.option("keyed"))
	case c.Keyed == "" && kind != '[':
		return fmt.Errorf("the path %q in %s leads to %s, not an array", c.Rows, c.option("rows"), is)
	}
	d.entered, d.found, d.names = depth+1, depth == len(d.path), d.names[:0]
	return nil
}

func (d *document) leave() error {
	if err := d.token(); err != nil {
		return err
	}
	if d.entered--; d.found {
		return nil
	}
	missing := fmt.Sprintf("the path %q in %s is not in the document", d.config.Rows, d.config.option("rows"))
	if len(d.names) == 0 {
		return errors.New(missing)
	}
	return fmt.Errorf("%s; in the place of %q it has %s", missing, d.path[d.entered].Name, list(d.names))
}

func (d *document) row() error {
	value, err := d.dec.ReadValue()
	if err != nil {
		return d.explain(err)
	}
	in, end := d.in, d.dec.InputOffset()
	d.advance(end - int64(len(value)))
	line := in.line
	d.advance(end)
	switch {
	case rawjson.IsNumber(value) && d.entered > 0 && len(in.rest()) == 0:
		// The text ends here, so the number may have lost digits. The next step fails.
	case len(value) > d.config.MaxMessage:
		in.rejectLarge(line, value, d.config.MaxMessage)
	case d.config.Keyed != "":
		d.putKeyed(value, line)
	default:
		in.put(append(in.out.Data, value...), line)
	}
	return nil
}

// putKeyed makes a row of the last name and its value.
func (d *document) putKeyed(value []byte, line int) {
	in, field := d.in, d.config.Keyed
	members := rawjson.Inside
	if d.scanner.Reset(); !rawjson.IsObject(value) {
		if field == "value" {
			in.reject(line, value, fmt.Errorf(`%s cannot be "value": a row that is not an object goes under that name`, d.config.option("keyed")))
			return
		}
		members = func(value []byte) []byte { return append([]byte(`"value":`), value...) }
	}
	row := d.scanner.Read(value)
	switch own := row.Get(field); {
	case own == nil:
		data := append(rawjson.AppendName(append(in.out.Data, '{'), field), d.name...)
		if inside := members(value); len(inside) > 0 {
			data = append(append(data, ','), inside...)
		}
		in.put(append(data, '}'), line)
	case bytes.Equal(rawjson.Text(own), d.nameText()):
		in.put(append(in.out.Data, value...), line)
	default:
		in.reject(line, value, fmt.Errorf("the row under the key %s has its own %q, which is %s; give the key another name in %s",
			rawjson.Excerpt(d.name), field, rawjson.Excerpt(own), d.config.option("keyed")))
	}
}

// advance consumes the window up to an offset of the decoder.
func (d *document) advance(offset int64) {
	n := int(offset - d.offset)
	text := d.in.rest()[:n]
	if breaks := bytes.Count(text, []byte("\n")); breaks > 0 {
		d.in.line += breaks
		d.column = -bytes.LastIndexByte(text, '\n') - 1
	}
	d.in.pos, d.fed, d.column, d.offset = d.in.pos+n, d.fed-n, d.column+n, offset
}

// explain turns the decoder's error into the window's, or into one with a line and a column.
func (d *document) explain(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == io.EOF:
		return d.in.err
	case errors.Is(err, errPause):
		return errPause
	case errors.Is(err, errTooLong):
		d.advance(d.offset + int64(len(d.in.rest())-len(bytes.TrimLeft(d.in.rest(), ",: \t\r\n"))))
		return batch.TooLargeError{Limit: d.config.MaxMessage}
	case isSyntax && !errors.Is(err, io.ErrUnexpectedEOF):
		d.advance(max(d.offset, syntax.ByteOffset))
		return placedError{d.in.line, d.column + 1, fmt.Errorf("invalid JSON: %w", syntax.Err)}
	}
	d.advance(d.offset + int64(len(bytes.TrimRight(d.in.rest(), " \t\r\n"))))
	if d.in.err != io.EOF && d.in.err != nil {
		return d.in.err
	}
	return placedError{d.in.line, d.column + 1, errors.New("invalid JSON: the text ends inside a value")}
}
