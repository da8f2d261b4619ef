// Package rows streams tables and input messages from JSON, CSV and text into
// batches, and writes messages as CSV.
package rows

import (
	"errors"
	"fmt"
	"io"

	"github.com/atoll/atoll/actors/batch"
)

// Reader turns a stream of bytes into batches of messages.
type Reader struct {
	config  Config
	in      window
	parser  parser
	dialect Dialect
	err     error
}

// parser reads one format from a window into the window's batch.
type parser interface {
	// parse returns nil when the batch is full, and passes on what fill returns.
	parse() error
}

// placedError ends the read, at another place than the window's line.
type placedError struct {
	line, column int
	error
}

var errEmpty = errors.New("it is empty, with no header and no rows")

// NewReader returns a Reader of r. It reads nothing before the first Read.
func NewReader(r io.Reader, c Config) *Reader {
	if c.MaxMessage <= 0 {
		c.MaxMessage = batch.MaxMessage
	}
	in := window{src: r, line: 1, chunk: firstChunk}
	if c.Split = c.Split || c.Table; c.Split {
		in.chunk = batch.Size
	}
	return &Reader{config: c, in: in}
}

// Read fills the empty batch b with what is ready, and waits only while b is empty.
// JSON messages are not yet checked. Bad records go to b.Faults. The error is
// io.EOF at the end, or starts with name:line; b may hold messages beside either.
func (r *Reader) Read(b *batch.Batch) error {
	b.Source = r.config.Name
	if r.err != nil {
		return r.err
	}
	r.in.out = b
	var err error
	if r.parser == nil {
		r.parser, err = r.open()
	}
	if err == nil {
		err = r.parser.parse()
	}
	if r.in.out = nil; err != nil && err != errPause {
		r.err = r.place(err)
	}
	return r.err
}

// Dialect returns how a CSV was written, once Read was called. For other formats it is zero.
func (r *Reader) Dialect() Dialect {
	if p, ok := r.parser.(*csvParser); ok {
		r.dialect.DecimalComma = p.typed.sawComma
	}
	return r.dialect
}

func (r *Reader) place(err error) error {
	if err == io.EOF {
		return err
	}
	at, ok := errors.AsType[placedError](err)
	if !ok {
		at = placedError{line: r.in.line, error: err}
	}
	if at.column > 0 {
		return fmt.Errorf("%s:%d:%d: %w", r.config.Name, at.line, at.column, at.error)
	}
	return fmt.Errorf("%s:%d: %w", r.config.Name, at.line, at.error)
}
