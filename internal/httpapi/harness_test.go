package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

// site is a real server on loopback.
type site struct {
	*Server
	t       testing.TB
	address string
	client  *http.Client
	spec    atomic.Pointer[string] // what a reload reads
	origin  *origin
	stop    context.CancelFunc
	stopped chan error
}

// setup is what a test may change before the server starts.
type setup struct {
	Config
	limits
	maxMessage int
}

// origin is the source of the actor type "origin". Each load waits for its next row, and fails on "".
type origin struct{ rows chan string }

type originSettings struct{ origin *origin }

func (s *originSettings) Build(*actors.Env) actors.Actor {
	return actors.Actor{Source: func(ctx context.Context, in actors.Inlet) error {
		return actors.SendRows(ctx, in, "origin", func(emit func([]byte) error) error {
			select {
			case row := <-s.origin.rows:
				if row == "" {
					return errors.New("the origin is down")
				}
				return emit([]byte(row))
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}}
}

const (
	echoActor = `{"name": "echo", "type": "json", "params": {"template": "${*}"}}`
	slowSpec  = `{"maps": [{"name": "M", "sourceType": "dynamic", "primaryKey": "k", "pipeline": [{"type": "origin"}]}],
		"actors": [{"name": "L", "type": "lookup", "params": {"key": "k", "map": "M", "function": "enrich"}}, ` + echoActor + `], "links": []}`
	echoPath = "/api/actors/echo/trigger"
	slowPath = "/api/actors/L/trigger"
)

var exampleFile = filepath.Join(testkit.Root(), "examples", "serve", "spec.json")

func serve(t testing.TB, spec string, changes ...func(*setup)) *site {
	t.Helper()
	s := &site{t: t, origin: &origin{make(chan string, 1)}, client: &http.Client{Transport: new(http.Transport)}, stopped: make(chan error, 1)}
	s.spec.Store(&spec)
	read := func() ([]byte, error) { return []byte(*s.spec.Load()), nil }
	set := setup{Config{Registry: prometheus.NewRegistry(), ReadSpec: read}, defaultLimits(64 << 20), 64 << 20}
	set.work = set.total // so that a slow machine fails no test
	for _, change := range changes {
		change(&set)
	}
	sys, err := system.New(t.Context(), []byte(spec), system.WithFile(exampleFile), system.WithRegistry(set.Registry),
		system.WithLogger(slog.New(slog.DiscardHandler)), system.WithMaxMessage(set.maxMessage),
		system.WithTypes(actors.Type{Name: "origin", IO: true, Settings: func() actors.Settings { return &originSettings{s.origin} }}))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	interrupt, stop := context.WithCancel(t.Context())
	s.Server, s.address, s.stop = newServer(sys, set.Config, set.limits), listener.Addr().String(), stop
	go func() {
		s.stopped <- s.Serve(interrupt, t.Context(), listener)
		close(s.stopped)
	}()
	t.Cleanup(func() {
		if err := <-s.stopped; err != nil && !errors.Is(err, context.Canceled) { // it gives up on what a test has left open
			t.Error(err)
		}
		s.client.CloseIdleConnections()
		must(t, sys.Close(context.Background()))
		s.untilHeld(0)
	})
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// untilHeld waits until the requests in flight hold just that much room.
func (s *site) untilHeld(n int) {
	s.t.Helper()
	testkit.Until(s.t, fmt.Sprintf("requests hold %d bytes", n), func() bool { return s.limits.room-s.room.left() == n })
}

// reply is a response, read whole.
type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// do makes a call such as "GET /healthz", with headers as names and values, and holds the reply against the OpenAPI description.
func (s *site) do(call, body string, headers ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		s.t.Error(err)
		return reply{t: s.t}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	r := s.read(response, err)
	if err == nil {
		s.checkDescribed(request, r)
	}
	return r
}

// later is do in the background.
func (s *site) later(call, body string) <-chan reply {
	result := make(chan reply, 1)
	go func() { result <- s.do(call, body) }()
	return result
}

func (s *site) read(response *http.Response, err error) reply {
	s.t.Helper()
	var body bytes.Buffer
	if err == nil {
		_, err = io.Copy(&body, response.Body)
		_ = response.Body.Close()
	}
	if err != nil {
		s.t.Error(err)
		return reply{t: s.t}
	}
	return reply{s.t, response.StatusCode, response.Header, body.String()}
}

// dial opens a connection and sends the start of a request.
func (s *site) dial(text string) net.Conn {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.address)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	must(s.t, err)
	return conn
}

func (s *site) replyOn(conn net.Conn) reply {
	s.t.Helper()
	return s.read(http.ReadResponse(bufio.NewReader(conn), nil))
}

func postHead(path string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", path, length)
}

// has checks the status, that the body holds each of some texts, and that an error is JSON.
func (r reply) has(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Fatalf("%s is not in %.2000s", text, r.body)
		}
	}
	if status >= 400 && (decode[refusal](r).Message == "" || r.header.Get("Content-Type") != "application/json") {
		r.t.Fatalf("not a JSON error: %.500s", r.body)
	}
	return r
}

// is checks that the reply is a success with just that body.
func (r reply) is(body string) {
	r.t.Helper()
	if r.has(http.StatusOK); r.body != body {
		r.t.Fatalf("got %.500q, want %.500q", r.body, body)
	}
}

func (r reply) lacks(text string) {
	r.t.Helper()
	if strings.Contains(r.body, text) {
		r.t.Fatalf("%s is in %.2000s", text, r.body)
	}
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	must(r.t, json.Unmarshal([]byte(r.body), &value, verbatim))
	return value
}
