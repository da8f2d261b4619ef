package httpapi

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/system"
)

// call is one request on its way through the server.
type call struct {
	server *Server
	w      http.ResponseWriter
	r      *http.Request
	start  time.Time
	status int

	lane lane
	held int // the room that it has
	paid int // the part of that which is still free to use

	bodyRead bool
	out      output
	to       system.Output // the methods of out, bound once
}

var calls = sync.Pool{New: func() any {
	c := new(call)
	c.to = system.Output{Write: c.collect, Reject: c.out.reject}
	return c
}}

func newCall(s *Server, w http.ResponseWriter, r *http.Request, l lane) *call {
	c := calls.Get().(*call)
	c.server, c.w, c.r, c.lane, c.start = s, w, r, l, time.Now()
	return c
}

func (c *call) release() {
	c.leave()
	*c = call{out: c.out, to: c.to}
	calls.Put(c)
}

// enter takes a request's first room. A quarter of it is for the body and the reply, so small ones need no more.
func (c *call) enter(cost int) error {
	err := c.hold(cost)
	c.paid = cost / 4
	return err
}

// hold takes room for n more bytes, until the request ends.
func (c *call) hold(n int) error {
	if c.paid -= n; c.paid >= 0 {
		return nil
	}
	n, c.paid = -c.paid, 0
	if !c.server.room.take(c.lane, n) {
		return errFull
	}
	c.held += n
	return nil
}

// leave drops what the request holds.
func (c *call) leave() {
	if c.out.reset(); c.held > 0 {
		c.server.room.give(c.lane, c.held)
		c.held = 0
	}
}

// context limits the time that the system spends on a request with a body of that size.
func (c *call) context(size int) context.Context {
	l := &c.server.limits
	return &deadline{Context: c.r.Context(), start: c.start, work: l.work + time.Duration(size/stride)*time.Second, total: l.total}
}

// readBody reads the body into buf, which is empty. It takes room as the bytes arrive, not as they are announced.
func (c *call) readBody(buf []byte, limit int, advice string) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %s; %s", humanize.IBytes(uint64(limit)), advice)
	}
	most := limit
	if announced := c.r.ContentLength; announced > int64(limit) {
		return buf, tooLarge()
	} else if announced >= 0 {
		most = int(announced)
	}
	for size, earned := 0, stride; !c.bodyRead; {
		if len(buf) == size {
			size = min(max(2*size, 16<<10), most+1) // the last byte shows a body that goes on
			if err := c.hold(size - len(buf)); err != nil {
				return buf, err
			}
			if size > cap(buf) {
				buf = append(make([]byte, 0, size), buf...)
			}
		}
		n, err := c.r.Body.Read(buf[len(buf):size])
		buf, c.bodyRead = buf[:len(buf)+n], err == io.EOF
		switch {
		case len(buf) > limit:
			return buf, tooLarge()
		case c.bodyRead:
		case errors.Is(err, os.ErrDeadlineExceeded):
			return buf, refuse(http.StatusRequestTimeout, "the body came too slowly; each MiB must arrive within %s", c.server.limits.patience)
		case err != nil:
			return buf, refuse(http.StatusBadRequest, "cannot read the body: %v", err)
		case len(buf) >= earned:
			earned = len(buf) + stride
			_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(c.server.limits.patience))
		}
	}
	return buf, nil
}

var jsonHeaders = http.Header{
	"Content-Type":           {"application/json"},
	"Cache-Control":          {"no-store"},
	"X-Content-Type-Options": {"nosniff"},
}

// send replies with the pieces of a body. The values of headers are shared, and never changed.
func (c *call) send(status int, headers http.Header, body ...[]byte) {
	size := 0
	for _, piece := range body {
		size += len(piece)
	}
	maps.Copy(c.w.Header(), headers)
	if size > 2<<10 || status >= http.StatusBadRequest { // net/http counts a small body itself, unless it is flushed
		c.w.Header().Set("Content-Length", strconv.Itoa(size))
	}
	c.status = status
	c.w.WriteHeader(status)
	for _, piece := range body {
		for part := range slices.Chunk(piece, stride) {
			c.allowWrite()
			if _, err := c.w.Write(part); err != nil {
				return // nobody is left to tell
			}
		}
	}
}

func (c *call) allowWrite() {
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(c.server.limits.patience))
}

// verbatim keeps rows and specs as they were written, and lets a client's bad text into an error.
var verbatim = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

func sendJSON[T any](c *call, status int, value T) error {
	text, err := json.Marshal(value, verbatim)
	if err == nil && c.r.Method == http.MethodGet { // the reply to a change is small, and must not be refused once that is made
		err = c.hold(len(text))
	}
	if err == nil {
		c.send(status, jsonHeaders, text, newline)
	}
	return err
}

var newline = []byte{'\n'}
