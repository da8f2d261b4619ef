package httpapi

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/atoll/atoll/internal/testkit"
)

func TestBodyIsReadAsForRun(t *testing.T) {
	s := serve(t, echoActor)
	many := strings.Repeat("1\n22\n", 20_000) // more than is kept from the first reading
	for body, want := range map[string]string{
		`{"n":1.50,"big":9007199254740993}`:  `{"n":1.50,"big":9007199254740993}` + "\n",
		" 1 \r\n":                            "1\n",
		"\n\n1\n\n\"a\"\r\n[]":               "1\n\"a\"\n[]\n",
		"\xef\xbb\xbf{}":                     "{}\n",
		"\xff\xfe[\x00]\x00":                 "[]\n",
		"{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n": "{\"a\":1}\n{\"a\":2}\n",
		many:                                 many,
		many[:5000]:                          many[:5000],
	} {
		s.do("POST "+echoPath, body, "Content-Type", "text/csv").is(want)
	}
	s.do("POST "+echoPath, "").has(204)
	s.do("POST "+echoPath, " \n").has(204)
	s.do("POST /api/actors/nope/trigger", "{}").has(404, "nope")
	s.replyOn(s.dial("POST " + echoPath + " HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n")).is("[1]\n")
}

func TestBadJSONProcessesNothing(t *testing.T) {
	s := serve(t, echoActor)
	for body, place := range map[string]string{
		`{"a":`:                               "body:1",
		"1 2":                                 "body:1",
		"\"\xff\"":                            "body:1",
		"1\n{\n2\n":                           "body:2",
		"{\n \"a\": 1\n}\n{\n \"a\" 2\n}":     "body:5:6",
		strings.Repeat("1\n", 50_000) + "x\n": "body:50001",
		strings.Repeat("[", 1001) + strings.Repeat("]", 1001): "body:1",
		"\x1f\x8b\x08": "gzip",
	} {
		s.do("POST "+echoPath, body).has(400, place, "nothing was processed")
	}
	s.do("GET /api/actors/echo", "").has(200, `"in":0,`)
}

func TestRejectedMessagesAreListedBesideTheOthersOutput(t *testing.T) {
	s := serve(t, `{"name": "L", "type": "lookup", "params": {"key": "k", "function": "map", "onMiss": "reject", "lookup": {"a": "x\ny"}}}`)
	const hit, miss = "{\"k\":\"a\"}\n", "{\"k\":\"b\"}\n"
	s.do("POST "+slowPath, miss).has(422, `"error":"body:1: L: `, `"rejectedCount":1,`, `"output":[]`)
	s.do("POST "+slowPath, "\n"+miss).has(422, `"line":2,`)
	s.do("POST "+slowPath, hit+miss+hit).has(422, `{"line":2,"actor":"L",`, `"output":["x\ny","x\ny"]`)

	report := decode[struct {
		Rejected []struct{} `json:"rejected"`
		Output   []string   `json:"output"`
	}](s.do("POST "+slowPath, strings.Repeat(hit, 90_000)+strings.Repeat(miss, 9000)).has(422, `"rejectedCount":9000,`))
	if len(report.Rejected) != mostListed || len(report.Output) != 90_000 {
		t.Errorf("%d rejected messages and %d others are listed", len(report.Rejected), len(report.Output))
	}
	s.do("POST "+slowPath, hit).is("\"x\\ny\"\n")
}

func TestRepliesNeverMix(t *testing.T) {
	s := serve(t, echoActor)
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 100 {
				body := strings.Repeat(fmt.Sprintf("[%d,%d]\n", client, i), 1+i%3*200)
				if got := s.do("POST "+echoPath, body); got.body != body {
					t.Errorf("sent %.20q, got %.20q", body, got.body)
				}
			}
		})
	}
	clients.Wait()
}

func TestFailedMapIsUnavailableAndNeverAMiss(t *testing.T) {
	s := serve(t, slowSpec)
	s.origin.rows <- ""
	s.do("POST "+slowPath, `{"k":"a"}`).has(503, `map \"M\"`, "the origin is down")
	s.do("GET /api/maps/M", "").has(200, `"state":"failed"`, "the origin is down")
	s.origin.rows <- `{"k":"a","v":1}`
	testkit.Until(t, "the map has loaded", func() bool { return s.do("POST "+slowPath, `{"k":"a"}`).status == 200 })
}

// discard is a ResponseWriter that allocates nothing.
type discard http.Header

func (d discard) Header() http.Header            { return http.Header(d) }
func (discard) Write(p []byte) (int, error)      { return len(p), nil }
func (discard) SetWriteDeadline(time.Time) error { return nil }
func (discard) WriteHeader(int)                  {}

// BenchmarkTrigger measures what the server adds to net/http.
func BenchmarkTrigger(b *testing.B) {
	s := serve(b, `{"name": "L", "type": "lookup", "params": {"key": "k", "function": "enrich", "lookup": {"a": {"site": "north", "tier": 1}}}}`)
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			text, body := strings.Repeat(`{"k":"a","note":"`+strings.Repeat("x", 170)+"\"}\n", count), new(strings.Reader)
			w, r := discard{}, httptest.NewRequest(http.MethodPost, "http://localhost"+slowPath, io.NopCloser(body))
			r.ContentLength = int64(len(text))
			b.ReportAllocs()
			for b.Loop() {
				body.Reset(text)
				s.dispatch(w, r)
			}
		})
	}
}
