package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// SyntaxError says why text is not valid JSON, and at which byte.
type SyntaxError struct {
	Offset int
	Cause  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at byte %d: %s", e.Offset+1, e.Cause)
}

// explain has jsontext word the fault, so that the fast walk need not.
func explain(data []byte, tooDeep bool) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	if tooDeep {
		for dec.StackDepth() <= MaxDepth {
			if _, err := dec.ReadToken(); err != nil {
				break
			}
		}
		return &SyntaxError{int(dec.InputOffset()) - 1, fmt.Sprintf("nested deeper than the limit of %d", MaxDepth)}
	}
	_, err := dec.ReadValue()
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		if rest := data[dec.InputOffset():]; rest[0] == '\r' && at(rest, 1) != '\n' {
			return &SyntaxError{len(data) - len(rest), "a line ends in a lone CR; save the file with LF or CRLF"}
		}
		return &SyntaxError{len(data) - len(bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n")), "text after the end of the value"}
	case errors.As(err, &syntax) && !errors.Is(err, io.ErrUnexpectedEOF):
		return &SyntaxError{int(syntax.ByteOffset), syntax.Err.Error() + habit(data, int(syntax.ByteOffset))}
	case len(Trim(data)) == 0:
		return &SyntaxError{0, "there is no value"}
	}
	return &SyntaxError{len(data), "the text ends inside a value"}
}

// habit names what other languages allow and JSON does not, if that is the fault at offset.
func habit(data []byte, offset int) string {
	before, rest := Trim(data[:offset]), data[offset:]
	if at(rest, 0) == ',' {
		before, rest = rest[:1], Trim(rest[1:])
	}
	switch c := at(rest, 0); {
	case (c == '}' || c == ']') && at(before, len(before)-1) == ',':
		return "; remove the comma before the closing bracket"
	case c == '/' || c == '#':
		return "; JSON has no comments"
	case bytes.HasPrefix(rest, []byte("NaN")) || bytes.HasPrefix(rest, []byte("Inf")):
		return "; JSON has no NaN or Infinity, so write null"
	}
	return ""
}
