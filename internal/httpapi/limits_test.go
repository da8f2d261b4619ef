package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/internal/testkit"
)

func TestLargeBodyIsRefusedBeforeItIsRead(t *testing.T) {
	s := serve(t, echoActor, func(s *setup) { s.maxMessage = 1000 })
	fits := `"` + strings.Repeat("x", 998) + `"`
	s.do("POST "+echoPath, fits).is(fits + "\n")
	s.do("POST "+echoPath, fits+" ").has(413, "--max-message")
	s.replyOn(s.dial(postHead(echoPath, 1<<40))).has(413)
	s.replyOn(s.dial(postHead("/api/actors", 1<<40))).has(413)
	s.replyOn(s.dial("POST " + echoPath + " HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n" + fits + fits)).has(413)
}

func TestClientThatSendsAllBeforeReadingSeesTheRefusal(t *testing.T) {
	s := serve(t, echoActor, func(s *setup) { s.maxMessage = 1000 })
	s.replyOn(s.dial(postHead(echoPath, 8<<20) + strings.Repeat(" ", 8<<20))).has(413)
}

func TestReplyIsBounded(t *testing.T) {
	s := serve(t, echoActor, func(s *setup) { s.reply = 100 })
	s.do("POST "+echoPath, strings.Repeat("1\n", 50)).has(200)
	s.do("POST "+echoPath, strings.Repeat("1\n", 51)).has(413, "the reply", "fewer messages")
}

func TestSlowMapLeavesRoomForOtherActors(t *testing.T) {
	s := serve(t, slowSpec, func(s *setup) { s.room = 8 * light })
	var waiting []<-chan reply
	for range 4 {
		waiting = append(waiting, s.later("POST "+slowPath, `{"k":"a"}`))
	}
	s.untilHeld(4 * light)
	if full := s.do("POST "+slowPath, `{"k":"a"}`).has(503, "full"); full.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	s.do("POST "+echoPath, "1").is("1\n")
	s.do("GET /api/maps/M", "").has(200, `"state":"loading"`)
	s.do("GET /healthz", "").has(200)
	s.origin.rows <- `{"k":"a","v":1}`
	for _, result := range waiting {
		(<-result).is(`{"k":"a","v":1}` + "\n")
	}
}

func TestBodiesAndRepliesCountAgainstTheRoom(t *testing.T) {
	s := serve(t, `[`+echoActor+`, {"type": "json", "params": {"template": "`+strings.Repeat("x", 100_000)+`"}}]`, func(s *setup) { s.room = 1 << 20 })
	s.do("POST "+echoPath, "1\n2").has(200)
	s.do("POST "+echoPath, strings.Repeat("1\n", 6)).has(503, "full")
	s.do("POST "+echoPath, strings.Repeat(" ", 600_000)).has(503, "full")
	s.do("POST "+echoPath, `"`+strings.Repeat("11", 70_000)+`"`).has(200)
	s.do("POST "+echoPath, "["+strings.Repeat("1,", 70_000)+"1]").has(503, "full") // for its index
}

func TestAnnouncedBodyTakesNoRoomUntilItArrives(t *testing.T) {
	s := serve(t, echoActor)
	conn := s.dial(postHead(echoPath, 64<<20) + "[")
	s.untilHeld(light + 16<<10 - light/4)
	must(t, conn.Close())
	s.untilHeld(0)
}

func TestSlowClientsTimeOut(t *testing.T) {
	s := serve(t, `{"name": "echo", "type": "json", "params": {"template": "`+strings.Repeat("x", 1<<20)+`"}}`,
		func(s *setup) { s.patience = 500 * time.Millisecond })
	header, body := s.dial("GET /healthz HTTP/1.1\r\n"), s.dial(postHead(echoPath, 100)+"[")
	deaf := s.dial(postHead(echoPath, 64) + strings.Repeat("1\n", 32))
	_, err := io.ReadAll(header)
	must(t, err)
	s.replyOn(body).has(408, "too slowly")
	_, err = deaf.Read(make([]byte, 1))
	must(t, err)
	s.untilHeld(0)
}

func TestWaitForAMapOutlastsTheOtherLimits(t *testing.T) {
	s := serve(t, slowSpec, func(s *setup) { s.patience, s.work = 300*time.Millisecond, 300*time.Millisecond })
	result := s.later("POST "+slowPath, `{"k":"a"}`)
	s.untilHeld(light)
	_, _ = io.ReadAll(s.dial("GET")) // which takes the server's patience
	s.origin.rows <- `{"k":"a"}`
	(<-result).has(200)
}

func TestWaitForAMapEnds(t *testing.T) {
	s := serve(t, slowSpec, func(s *setup) { s.total = 20 * time.Millisecond })
	s.do("GET /api/maps/M/values", "").has(503, "longer than its limit")
}

// diamonds is a spec in which one message takes 2^40 ways, and gives no output.
func diamonds() string {
	nodes, links := `{"name": "40", "type": "lookup", "params": {"key": "k", "function": "filter", "lookup": {"a": 1}}}`, []string{}
	for i := range 40 {
		for _, name := range []string{"%d", "%d-left", "%d-right"} {
			nodes += "," + strings.Replace(echoActor, "echo", fmt.Sprintf(name, i), 1)
		}
		for _, side := range []string{"left", "right"} {
			links = append(links, fmt.Sprintf(`{"from": "%d", "to": "%[1]d-%[2]s"}, {"from": "%[1]d-%[2]s", "to": "%[3]d"}`, i, side, i+1))
		}
	}
	return `{"actors": [` + nodes + `], "links": [` + strings.Join(links, ",") + `]}`
}

func TestEndlessFanOutEnds(t *testing.T) {
	s := serve(t, "", func(s *setup) { s.work = 50 * time.Millisecond })
	s.do("POST /api/actors", diamonds()).has(201)
	s.do("POST /api/actors/0/trigger", "{}").has(503, "longer than its limit of 50ms")
}

func TestWorkEndsWhenTheClientHangsUp(t *testing.T) {
	for path, spec := range map[string]string{"/api/actors/0/trigger": diamonds(), slowPath: slowSpec} {
		s := serve(t, spec)
		conn := s.dial(postHead(path, 2) + "{}")
		s.untilHeld(light)
		must(t, conn.Close())
		s.untilHeld(0)
		s.do("GET /metrics", "").has(200, `trigger",status="499"} 1`)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	s := serve(t, "", func(s *setup) { s.connections = 1 })
	first := s.dial("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
	s.replyOn(first).has(200)
	if _, err := s.dial("").Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("a connection past the limit gave %v", err)
	}
	must(t, first.Close())
	testkit.Until(t, "both have closed", func() bool { return s.connections.Load() == 0 })
	s.do("GET /healthz", "").has(200)
}

func TestDrainFinishesRequestsInFlight(t *testing.T) {
	s := serve(t, slowSpec)
	result := s.later("POST "+slowPath, `{"k":"a"}`)
	s.untilHeld(light)
	s.stop()
	testkit.Until(t, "the listener has closed", func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err != nil || conn.Close() != nil
	})
	s.origin.rows <- `{"k":"a","v":1}`
	(<-result).has(200, `"v":1`)
	must(t, <-s.stopped)
}
