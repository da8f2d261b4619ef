package rows

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/internal/rawjson"
)

const (
	// layoutLines is how many lines after a broken first one are searched for a good one.
	layoutLines = 8
	// wholeLine is the size up to which a line's array is checked whole before it is split.
	wholeLine = 1 << 20
)

// lenient leaves to the batch's check whatever can be rejected in one message alone.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonParser reads a value per line, or hands over to a document.
type jsonParser struct {
	lines
	doc     *document // set while a document is being read
	carry   []byte    // the window's own buffer
	scanner *rawjson.Scanner
}

func openJSON(in *window, c *Config) (parser, error) {
	p := &jsonParser{lines: lines{in: in, config: c}}
	if err := p.skipBlankLines(); err == io.EOF && c.Table {
		return nil, errEmpty
	} else if err != nil {
		return nil, err
	}
	if c.Rows != "" || c.Keyed != "" || p.spansLines() {
		p.doc = newDocument(in, c)
	}
	return p, nil
}

// skipBlankLines moves to the first line that has text, and reads the start of that text.
func (p *jsonParser) skipBlankLines() error {
	for in, blank := p.in, 0; ; {
		if blank == len(in.rest()) {
			if err := in.fill(); err != nil {
				return err
			}
		}
		switch c := in.rest()[blank]; {
		case c == '\n':
			in.pos, in.line, blank = in.pos+blank+1, in.line+1, 0
		case (c == ' ' || c == '\t' || c == '\r') && blank < wholeLine:
			blank++
		default:
			return nil
		}
	}
}

// spansLines tells a first value that is pretty-printed from one that is a line,
// good or bad. A line that was cut short shows by the whole value on a line after it.
func (p *jsonParser) spansLines() bool {
	in, margin := p.in, indent(p.in.rest())
	streamed := p.config.Split && rawjson.IsArray(in.rest()[margin:])
	start, end, whole := 0, 0, false
	for n := 0; n <= layoutLines; n++ {
		// The elements of an array must not wait for a line's end, which may never come.
		if start = end; streamed && bytes.IndexByte(in.rest()[start:], '\n') < 0 {
			return true
		}
		var err error
		if end, err = in.lineEnd(start, p.config.MaxMessage); err != nil {
			return n > 1 && !whole || n > 0 && err == errTooLong
		}
		line := in.rest()[start:end]
		text := rawjson.Trim(line)
		if len(text) == 0 {
			whole = whole || n == 1 // so that a cut line with only blank ones after it is a line
			continue
		}
		whole = indent(line) <= margin && jsontext.Value(text).IsValid(lenient...) &&
			(!streamed || rawjson.IsArray(text))
		if n == 0 && whole {
			return false
		}
		_, err = jsontext.NewDecoder(bytes.NewBuffer(in.rest()[:end]), lenient...).ReadValue()
		open := errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case n == 0:
			if !open && !streamed {
				return false // the first line is bad whatever follows
			}
		case err != nil && !open && whole:
			return false // a message of its own, which the first value cannot take
		case err == nil, indent(line) > margin, !whole && bytes.ContainsAny(text[:1], `"]},`):
			return true // the first value is complete, or this line can only be a part of one
		}
	}
	return true
}

func (p *jsonParser) parse() error {
	for !p.in.out.Full() {
		if p.doc == nil {
			if err := p.parseLines(); p.doc == nil || err != nil {
				return err
			}
		}
		if err := p.doc.step(); err != nil {
			return err
		}
		if p.doc.endedOnItsLine() {
			p.doc = nil
			if p.in.out.Len() > 0 {
				break // parseLines needs a batch without messages
			}
		}
	}
	return nil
}

// parseLines lends the window the batch's buffer, so that lines are read to where they stay.
func (p *jsonParser) parseLines() error {
	in, b := p.in, p.in.out
	if p.carry = in.buf; cap(p.carry) > wholeLine {
		p.carry = nil
	}
	in.buf, in.pos = append(b.Data[:0], in.rest()...), 0
	err := p.markLines()
	if b.Data = in.buf[:in.pos]; b.Len() == 0 {
		b.Data = b.Data[:0]
	}
	in.buf, in.pos = append(p.carry[:0], in.rest()...), 0
	return err
}

func (p *jsonParser) markLines() error {
	for in := p.in; !in.out.Full(); {
		if p.config.Split && !p.skipping {
			if giant, err := p.atGiantArray(); giant || err != nil {
				return err
			}
		}
		switch text, line, err := p.next(); {
		case err != nil:
			return err
		case text == nil:
		case p.config.Split && rawjson.IsArray(rawjson.Trim(text)):
			p.markElements(text, line)
		default:
			p.mark(text, line)
		}
	}
	return nil
}

// atGiantArray starts a document if the next line is an array too large to check whole.
func (p *jsonParser) atGiantArray() (bool, error) {
	limit := min(wholeLine, p.config.MaxMessage)
	end, err := p.in.lineEnd(0, limit)
	if err != nil && err != errTooLong {
		return false, err
	}
	if end <= limit || !rawjson.IsArray(rawjson.Trim(p.in.rest()[:end])) {
		return false, nil
	}
	p.doc = newDocument(p.in, p.config)
	return true, nil
}

func (p *jsonParser) markElements(text []byte, line int) {
	if p.scanner == nil {
		p.scanner = new(rawjson.Scanner)
	}
	p.scanner.Reset()
	var array rawjson.Value
	switch err := p.scanner.Scan(&array, text); {
	case err == nil:
		for i := range array.Len() {
			p.mark(array.At(i), line)
		}
	case jsontext.Value(text).IsValid(lenient...): // the fault is inside an element, which is rejected alone
		dec := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...)
		for _, _ = dec.ReadToken(); dec.PeekKind() != ']'; {
			element, _ := dec.ReadValue()
			p.mark(text[int(dec.InputOffset())-len(element):dec.InputOffset()], line)
		}
	default:
		p.in.reject(line, text, err)
	}
}

func (p *jsonParser) mark(message []byte, line int) {
	start := rawjson.Offset(p.in.buf, message)
	p.in.out.Mark(start, start+len(message), line)
}
