package httpapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/rows"
	"github.com/atoll/atoll/system"
)

// bodyName stands where a file's name would in the place of an error.
const bodyName = "body"

func (s *Server) trigger(c *call) error {
	actor, err := s.sys.Actor(c.lane.name)
	if err != nil {
		return err
	}
	body := batch.New()
	defer body.Release()
	if body.Data, err = c.readBody(body.Data, s.sys.MaxMessage(), "send fewer messages at once, or raise --max-message"); err != nil {
		return err
	}
	if err := c.reserveIndex(body.Data); err != nil {
		return err
	}
	if isOneMessage(body) {
		err = actor.AskBatch(c.context(len(body.Data)), body, c.to)
	} else {
		err = c.askAll(actor, body.Data)
	}
	if err == nil {
		c.sendOutput()
	}
	return err
}

// reserveIndex takes room for locating the fields and elements of a large body, which
// for one dense message is many times its size. The reply may use the same room.
func (c *call) reserveIndex(body []byte) error {
	if len(body) <= batch.Size {
		return nil
	}
	n := min(32*bytes.Count(body, []byte{','}), c.server.limits.reply)
	err := c.hold(n)
	c.paid += n
	return err
}

// isOneMessage makes the usual body, one line of JSON, a message where it lies.
func isOneMessage(body *batch.Batch) bool {
	if bytes.IndexByte(rawjson.Trim(body.Data), '\n') >= 0 || bytes.HasPrefix(body.Data, newline) {
		return false
	}
	body.Source = bodyName
	body.Mark(0, len(body.Data), 1)
	body.Check(len(body.Data))
	return body.Len() == 1
}

const (
	// indexSize is about what a checked message takes beside its text.
	indexSize = 256
	// mostKept is the size up to which a body's checked batches are kept. A larger body is
	// read twice, because the index of tiny messages is many times their size.
	mostKept = 4 << 20
)

// askAll sends the messages of a body through, once all of them have proved to be JSON.
func (c *call) askAll(actor *system.Actor, body []byte) error {
	var kept []*batch.Batch
	defer func() {
		for _, b := range kept {
			b.Release()
		}
	}()
	size := 0
	err := eachBatch(body, func(b *batch.Batch) error {
		n := len(b.Data) + indexSize*b.Len()
		if size += n; size > mostKept {
			b.Release()
			return nil
		}
		kept = append(kept, b)
		return c.hold(n)
	})
	if err != nil {
		return err
	}
	ctx := c.context(len(body))
	if size > mostKept {
		return eachBatch(body, func(b *batch.Batch) error {
			defer b.Release()
			return actor.AskBatch(ctx, b, c.to)
		})
	}
	for _, b := range kept {
		if err := actor.AskBatch(ctx, b, c.to); err != nil {
			return err
		}
	}
	return nil
}

// eachBatch hands the checked batches of a body over to take, and stops at the first that is not all JSON.
func eachBatch(body []byte, take func(*batch.Batch) error) error {
	limit := 2*len(body) + 1 // the body's own limit has been kept, and UTF-16 may grow
	reader := rows.NewReader(bytes.NewReader(body), rows.Config{Name: bodyName, MaxMessage: limit})
	for {
		b := batch.New()
		err := reader.Read(b)
		if b.Check(limit); len(b.Faults) > 0 {
			err = &actors.Rejection{Source: bodyName, Line: b.Faults[0].Line, Err: b.Faults[0].Err}
		}
		if err != nil && err != io.EOF {
			b.Release()
			return refuse(http.StatusBadRequest, "%v; nothing was processed", err)
		}
		if refused := take(b); refused != nil || err != nil {
			return refused
		}
	}
}

// output gathers what comes of a request's messages, since the status is known only at the end.
type output struct {
	pieces [][]byte // so that a large reply is never copied to grow
	size   int

	rejected int
	listed   []byte // the first rejected messages, as elements of a JSON array
	first    string
}

const pieceSize = 4 * batch.Size

// reset empties o, and keeps a buffer for the next request.
func (o *output) reset() {
	var pieces [][]byte
	if len(o.pieces) == 1 && cap(o.pieces[0]) <= 2*pieceSize {
		pieces = append(o.pieces[:0], o.pieces[0][:0])
	}
	*o = output{pieces: pieces}
}

func (c *call) collect(b *batch.Batch) error {
	o, lines := &c.out, b.Lines()
	if o.size += len(lines); o.size > c.server.limits.reply {
		return refuse(http.StatusRequestEntityTooLarge, "the reply would be larger than the limit of %s; send fewer messages at once",
			humanize.IBytes(uint64(c.server.limits.reply)))
	}
	if err := c.hold(len(lines)); err != nil {
		return err
	}
	if last := len(o.pieces) - 1; last >= 0 && len(o.pieces[last])+len(lines) <= pieceSize {
		o.pieces[last] = append(o.pieces[last], lines...)
	} else {
		o.pieces = append(o.pieces, bytes.Clone(lines))
	}
	return nil
}

func (o *output) reject(rejected []actors.Rejection) error {
	for i := range min(len(rejected), mostListed-o.rejected) {
		r := &rejected[i]
		if o.first == "" {
			o.first = r.Error()
		} else {
			o.listed = append(o.listed, ',')
		}
		o.listed = rawjson.AppendString(fmt.Appendf(o.listed, `{"line":%d,"actor":`, r.Line), r.Actor)
		o.listed = append(rawjson.AppendString(append(o.listed, `,"error":`...), r.Err.Error()), '}')
	}
	o.rejected += len(rejected)
	return nil
}

var linesType = []string{"application/x-ndjson"}

func (c *call) sendOutput() {
	switch o := &c.out; {
	case o.rejected > 0:
		c.send(http.StatusUnprocessableEntity, jsonHeaders, o.report()...)
	case o.size == 0:
		c.send(http.StatusNoContent, nil)
	default:
		c.w.Header()["Content-Type"] = linesType
		c.send(http.StatusOK, nil, o.pieces...)
	}
}

// report words the rejections, with the output of the other messages, whose lines it turns into elements in place.
func (o *output) report() [][]byte {
	head := rawjson.AppendString([]byte(`{"error":`), o.first)
	body := [][]byte{fmt.Appendf(head, `,"rejectedCount":%d,"rejected":[%s],"output":[`, o.rejected, o.listed)}
	for _, piece := range o.pieces {
		for line := range bytes.Lines(piece) {
			line[len(line)-1] = ','
		}
		body = append(body, piece)
	}
	body[len(body)-1] = bytes.TrimSuffix(body[len(body)-1], []byte{','})
	return append(body, []byte("]}\n"))
}
