package broker_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
)

func (r *rig) burying(lookup, producer actor) []actor {
	return []actor{with(r.consumer(0), params{"deadLetter": "dead"}), lookup, producer}
}

// awaitLetter waits for a dead letter with exactly these bytes, and checks its cause.
func (r *reader) awaitLetter(value, cause string) {
	r.t.Helper()
	headers := r.await(value).Headers
	if !strings.Contains(headers["atoll-error"], cause) || !strings.HasPrefix(headers["atoll-source"], "in") {
		r.t.Errorf("the dead letter %.80q has the headers %q, want a cause with %q", value, headers, cause)
	}
}

func TestADeadLetterHasTheOriginalBytesAndTheCause(t *testing.T) {
	bad := map[string]string{
		`{"k": "a",`: "JSON", "\xff\x00\r\n": "JSON", "": "JSON",
		"{ \"k\":\n\"no\\r\\n\\u0000\uffffrow\" }": "lookup",
	}
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out, dead := r.read("out"), r.read("dead")
		for value := range bad {
			r.send(20)
			r.publish("in", value)
		}
		r.send(20)
		c := start(t, r.burying(with(enrich, params{"onMiss": "reject"}), r.Producer("out")))
		out.awaitAll(r.sent)
		for value, cause := range bad {
			dead.awaitLetter(value, cause)
		}
		c.stop()
		dead.exactly(len(bad))
	})
}

func TestWithoutADeadLetterTopicARejectedMessageIsLoggedWhole(t *testing.T) {
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out := r.read("out")
		r.publish("in", "all of the broken message")
		r.send(10)
		start(t, r.relay(0)).awaitSaid("all of the broken message")
		out.awaitAll(r.sent)
	})
}

// noise does not compress.
func noise(size int) (text string) {
	for len(text) < size {
		text += rand.Text()
	}
	return text[:size]
}

func TestWhatIsTooLargeForTheBrokerNeitherBlocksNorVanishes(t *testing.T) {
	forEachBroker(t, config{MaxBytes: 4096}, func(t *testing.T, r *rig) {
		out, dead := r.read("out"), r.read("dead")
		grows, nearlyFull := `{"k":"big"}`, noise(4010)
		r.send(100)
		r.publish("in", grows)
		r.publish("in", nearlyFull) // its dead letter, with the headers, is past the limit
		r.publish("in", "small")
		r.send(100)
		c := start(t, r.burying(with(enrich, params{"lookup": params{"a": params{"v": 1}, "big": params{"v": noise(8000)}}}), r.Producer("out")))
		out.awaitAll(r.sent)
		dead.awaitLetter(grows, "-producer")
		dead.awaitLetter("small", "JSON")
		c.awaitSaid(nearlyFull)
		c.stop()
		out.exactly(r.sent)
	})
}

func TestAFailedDeadLetterAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"kafka", "nats"} { // MQTT has no topic that is missing
		r := newRig(t, kind, config{}).open()
		r.publish("in", "broken")
		first := start(t, r.burying(enrich, r.Producer("out")))
		first.awaitSaid("writing dead letters")
		first.stop()
		dead := r.read("dead")
		start(t, r.burying(enrich, r.Producer("out")))
		dead.awaitLetter("broken", "JSON")
	}
}

func TestAMessageCannotAddLevelsOrWildcardsToATopic(t *testing.T) {
	prefixes := map[string]string{"kafka": "out-", "nats": "out.", "mqtt": "out/"}
	bad := map[string][]string{
		"kafka": {"a/b", "a b", "é", "nosuchtopic"},
		"nats":  {"a.b", "*", ">", "a b", "nosuchsubject"},
		"mqtt":  {"a/b", "+", "#", "a\uffff"},
	}
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out := r.read(prefixes[r.kind] + "ok")
		c := start(t, []actor{r.Producer(prefixes[r.kind] + "${to}")})
		for _, to := range append(bad[r.kind], "", "a\r\nb", "\x00", strings.Repeat("x", 70000)) {
			err := c.ask(string(encode(t, params{"to": to})))
			if _, rejected := errors.AsType[*actors.Rejection](err); !rejected {
				t.Errorf("%.20q gave %v, want a rejection", to, err)
			}
		}
		wantError(t, c.ask(`{}`), "missing or empty")
		noun := cmp.Or(map[string]string{"nats": "subject"}[r.kind], "topic")
		wantError(t, start(t, with(r.Producer("in"), params{noun: "${to}"})).ask(`{"to":"$SYS"}`), "$")
		must(t, c.ask(`{"to":"ok"}`))
		out.await(`{"to":"ok"}`)
	})
}

func TestARunOverFilesFailsPlainlyWithoutItsBroker(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		r, dir := newRig(t, kind, config{}), t.TempDir()
		testkit.Write(t, dir, "spec.json", string(encode(t, r.Producer("out"))))
		got := testkit.Run(t, dir, "{}\n", "run", "spec.json")
		if got.Status != 1 || !strings.Contains(got.Stderr, "cannot reach") || !strings.Contains(got.Stderr, r.address) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestABrokerThatFallsSilentIsUnavailable(t *testing.T) {
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		must(t, r.Prepare("out", "reader"))
		if k, ok := r.Broker.(*testbroker.Kafka); ok { // the broker's own address would lead round a proxy
			k.Cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
		}
		address := swallow(t, r.address, "hush")
		c := start(t, json.RawMessage(strings.ReplaceAll(string(encode(t, with(r.Producer("out"), params{"timeout": "3s"}))), r.address, address)))
		err := c.ask(`"hush"`)
		if _, unavailable := errors.AsType[*actors.UnavailableError](err); !unavailable {
			t.Errorf("got %v, want an outage", err)
		}
		testkit.Until(t, "a new connection works", func() bool { return c.ask(`"again"`) == nil })
	})
}

// swallow is a proxy that stops passing on what a client writes once that has held word.
func swallow(t *testing.T, address, word string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(client, server net.Conn) {
		go func() { _, _ = io.Copy(client, server) }()
		for buffer := make([]byte, 1<<16); ; {
			n, err := client.Read(buffer)
			if err != nil || strings.Contains(string(buffer[:n]), word) {
				_, _ = io.Copy(io.Discard, client)
				_, _ = client.Close(), server.Close()
				return
			}
			_, _ = server.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", address); err == nil {
				go pass(client, server)
			}
		}
	}()
	return listener.Addr().String()
}
