package rows

import (
	"bytes"
	"unicode/utf8"

	"github.com/atoll/atoll/internal/rawjson"
)

// lines reads a window line by line.
type lines struct {
	in       *window
	config   *Config
	skipping bool // the window starts inside a line that was rejected
}

// next consumes a line, and returns it without its ending, as a slice of the window.
// The text is nil if the line is blank, or was rejected as too large.
func (l *lines) next() (text []byte, line int, err error) {
	in, limit := l.in, l.config.MaxMessage
	if l.skipping {
		if err := in.discardUntil("\n"); err != nil {
			return nil, 0, err
		}
		l.skipping = false
	}
	end, err := in.lineEnd(0, limit)
	if l.skipping = err == errTooLong; err != nil && !l.skipping {
		return nil, 0, err
	}
	text, line = in.rest()[:end], in.line
	if in.pos += end; text[end-1] == '\n' {
		text = text[:end-1]
		in.line++
	}
	if n := len(text); n > 0 && text[n-1] == '\r' {
		text = text[:n-1]
	}
	switch {
	case len(text) > limit:
		in.rejectLarge(line, text, limit)
	case len(rawjson.Trim(text)) > 0:
		return text, line, nil
	}
	return nil, line, nil
}

// textParser makes a string of each line.
type textParser struct{ lines }

func (p *textParser) parse() error {
	for in := p.in; !in.out.Full(); {
		switch text, line, err := p.next(); {
		case err != nil:
			return err
		case !utf8.Valid(text):
			in.reject(line, text, p.config.notUTF8())
		case text != nil:
			in.put(rawjson.AppendString(in.out.Data, text), line)
		}
	}
	return nil
}

// indent counts the white space that text starts with.
func indent(text []byte) int { return len(text) - len(bytes.TrimLeft(text, " \t\r\n")) }
