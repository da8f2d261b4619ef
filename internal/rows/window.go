package rows

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/atoll/atoll/actors/batch"
)

var (
	// errPause says that the batch must go out before the source is read again, as that could block.
	errPause = errors.New("a batch is ready")
	// errTooLong says that a record went on past the size limit.
	errTooLong = errors.New("the record is too long")
)

const (
	firstChunk = 1 << 10 // most HTTP bodies are small
	excerptLen = 1 << 10 // what a fault keeps of a record that is too large
)

// window is the part of a source that was read and is not yet consumed. A parser
// consumes whole records only, so after errPause it starts the same record again.
// That happens once per batch, which keeps the time linear however small the reads are.
type window struct {
	src   io.Reader
	err   error // what ended src
	out   *batch.Batch
	buf   []byte
	pos   int
	line  int // of buf[pos]
	chunk int // the size of a read; it grows while reads come back full
}

func (w *window) rest() []byte { return w.buf[w.pos:] }

// fill adds at least one byte to rest, or fails.
func (w *window) fill() error {
	if w.err != nil {
		return w.err
	}
	if w.out.Len()+len(w.out.Faults) > 0 {
		return errPause
	}
	if w.pos > 0 {
		w.buf, w.pos = w.buf[:copy(w.buf, w.rest())], 0
	}
	held := len(w.buf)
	if cap(w.buf)-held < w.chunk/2 {
		w.buf = slices.Grow(w.buf, max(w.chunk, held))
	}
	space := w.buf[held:min(cap(w.buf), held+w.chunk)]
	n := 0
	for n == 0 && w.err == nil {
		n, w.err = w.src.Read(space)
	}
	if n == 0 {
		return w.err
	}
	if w.buf = w.buf[:held+n]; n == len(space) {
		w.chunk = min(4*w.chunk, batch.Size)
	}
	return nil
}

// has reports whether text stands at that offset of rest. It reads on only while that is still possible.
func (w *window) has(at int, text string) (bool, error) {
	for {
		held := w.rest()[at:]
		if n := min(len(held), len(text)); string(held[:n]) != text[:n] || n == len(text) {
			return string(held[:n]) == text, nil
		}
		if err := w.fill(); err != nil {
			return false, unlessEOF(err)
		}
	}
}

// lineEnd returns the offset in rest just past the line that starts at from.
// It fails with io.EOF if there is none, and with errTooLong if limit bytes hold no end.
func (w *window) lineEnd(from, limit int) (int, error) {
	for searched := from; ; {
		rest := w.rest()
		if i := bytes.IndexByte(rest[searched:], '\n'); i >= 0 {
			return searched + i + 1, nil
		}
		if searched = len(rest); searched-from-len("\r") > limit {
			return searched, errTooLong
		}
		if err := w.fill(); err == io.EOF && searched > from {
			return searched, nil
		} else if err != nil {
			return searched, err
		}
	}
}

// discardUntil consumes what comes before the next of those bytes, without holding it.
func (w *window) discardUntil(stops string) error {
	for {
		if i := bytes.IndexAny(w.rest(), stops); i >= 0 {
			w.pos += i
			return nil
		}
		w.pos = len(w.buf)
		if err := w.fill(); err != nil {
			return err
		}
	}
}

// wrap puts a decoder between the source and the window.
func (w *window) wrap(decode func(io.Reader) (io.Reader, error)) {
	held := []io.Reader{bytes.NewReader(w.rest()), w.src}
	if w.err != nil {
		held[1] = failingReader{w.err}
	}
	w.buf, w.pos = nil, 0
	w.src, w.err = decode(io.MultiReader(held...))
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

// reject notes a record that is not a message.
func (w *window) reject(line int, input []byte, err error) {
	w.out.Faults = append(w.out.Faults, batch.Fault{Line: line, Input: bytes.Clone(input), Err: err})
}

// rejectLarge notes a record that is past the limit, of which input is the start.
func (w *window) rejectLarge(line int, input []byte, limit int) {
	w.reject(line, input[:min(len(input), limit, excerptLen)], batch.TooLargeError{Limit: limit})
}

// put takes data, which is the batch's Data with one message appended.
func (w *window) put(data []byte, line int) {
	w.out.Mark(len(w.out.Data), len(data), line)
	w.out.Data = data
}

func unlessEOF(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}
