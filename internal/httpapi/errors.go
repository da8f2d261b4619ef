package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/system"
)

// refusal is an error as a client gets it.
type refusal struct {
	status   int
	Message  string           `json:"error"`
	Problems []system.Problem `json:"problems,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

var errFull = refuse(http.StatusServiceUnavailable, "the server is full; try again shortly, with fewer or smaller requests at once")

// statusClientGone is nginx's status for a request whose client hung up. Only the metrics see it.
const statusClientGone = 499

// mostListed is the number of problems or rejected messages that a reply lists.
const mostListed = 100

var statuses = []struct {
	err    error
	status int
}{
	{context.Canceled, statusClientGone},
	{context.DeadlineExceeded, http.StatusServiceUnavailable},
	{system.ErrClosed, http.StatusServiceUnavailable},
	{system.ErrNotFound, http.StatusNotFound},
	{system.ErrForbidden, http.StatusForbidden},
	{system.ErrNameTaken, http.StatusConflict},
	{system.ErrTooMany, http.StatusTooManyRequests},
}

func (c *call) explain(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	r := &refusal{status: http.StatusInternalServerError}
	if bad, ok := errors.AsType[*system.SpecError](err); ok {
		bad.Problems = bad.Problems[:min(len(bad.Problems), mostListed)]
		r.status, r.Problems = http.StatusBadRequest, bad.Problems
	}
	r.Message = err.Error()
	if _, ok := errors.AsType[*actors.UnavailableError](err); ok && c.r.Context().Err() == nil {
		r.status = http.StatusServiceUnavailable // whatever its cause matches
		return r
	}
	for _, s := range statuses {
		if errors.Is(err, s.err) {
			r.status = s.status
			break
		}
	}
	return r
}

// fail replies with an error.
func (c *call) fail(err error) {
	c.leave()
	r := c.explain(err)
	switch h := c.w.Header(); r.status {
	case http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		h.Set("WWW-Authenticate", "Bearer")
	case http.StatusInternalServerError:
		c.server.log.Error("request failed", "route", c.lane.route, "error", err)
	}
	c.server.log.Debug("request refused", "route", c.lane.route, "status", r.status, "error", err)
	text, _ := json.Marshal(r, verbatim) // it holds only text and numbers
	if !c.bodyRead && (c.r.ContentLength < 0 || c.r.ContentLength > 64<<10) && c.r.ProtoMajor == 1 {
		c.w.Header().Set("Connection", "close")
		_ = http.NewResponseController(c.w).EnableFullDuplex()
		defer c.linger()
	}
	c.send(r.status, jsonHeaders, text, newline)
}

// linger discards for a moment what a refused client is still sending. Many read no
// reply until they have sent all, and would see a reset connection in place of the error.
func (c *call) linger() {
	control := http.NewResponseController(c.w)
	if control.Flush() == nil && control.SetReadDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = io.CopyN(io.Discard, c.r.Body, 128<<20)
	}
}
