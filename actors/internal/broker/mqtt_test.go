package broker_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

// sendAt publishes the next messages with the built program.
func (r *rig) sendAt(qos, count int) {
	dir := r.t.TempDir()
	testkit.Write(r.t, dir, "spec.json", string(encode(r.t, with(r.Producer("in"), params{"qos": qos}))))
	if got := testkit.Run(r.t, dir, strings.Join(r.numbered(count), "\n"), "run", "spec.json"); got.Status != 0 {
		r.t.Fatalf("got %+v", got)
	}
}

func TestMQTTWorksAtEachQoS(t *testing.T) {
	t.Parallel()
	for qos := range 3 {
		r := newRig(t, "mqtt", config{}).open()
		out, level := r.read("out"), params{"qos": qos}
		c := start(t, []actor{with(r.consumer(0), level), enrich, with(r.Producer("out"), level)})
		c.awaitConnected(true)
		r.sendAt(qos, 1000)
		out.awaitAll(r.sent)
		c.stop()
		out.exactly(r.sent)
	}
}

func TestMQTTStaysConnectedWhileQoS0BacksUp(t *testing.T) {
	r := only(t, "mqtt", config{Patience: patience})
	out := r.read("out")
	c := r.slowly(with(r.consumer(0), params{"qos": 0, "maxInFlight": 10}), outlast)
	c.awaitConnected(true)
	r.sendAt(0, 2000)
	if out.awaitAll(r.sent); strings.Contains(c.String(), "not connected") {
		t.Error("the connection was lost")
	}
}

func TestMQTTGivesARetainedMessageOnce(t *testing.T) {
	r := only(t, "mqtt", config{})
	must(t, start(t, with(r.Producer("state"), params{"retain": true})).ask(`"kept"`))
	first, out := collect(t, r.Consumer("state", "new", 0))
	out.awaitSaid("kept")
	first.stop()
	second, out := collect(t, r.Consumer("state", "new", 0))
	second.awaitConnected(true)
	r.publish("state", `"fresh"`)
	if out.awaitSaid("fresh"); strings.Contains(out.String(), "kept") {
		t.Errorf("got %s", out)
	}
}

func TestMQTTLogsADeadLetterThatNobodyWouldGet(t *testing.T) {
	r := only(t, "mqtt", config{})
	const message = "all of the broken message, with password=this"
	r.publish("in", message)
	log := newTranscript(t)
	errorsOnly := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
	start(t, r.burying(enrich, r.Producer("out")), system.WithLogger(errorsOnly))
	log.awaitSaid(message)
	log.awaitSaid("nobody subscribes")
}

func TestMQTTWritersNeverTakeOverASession(t *testing.T) {
	r := only(t, "mqtt", config{})
	out, away := r.read("out"), with(r.consumer(0), params{"clientId": "plant-dead"})
	c := start(t, away)
	c.awaitConnected(true)
	c.stop()
	r.send(100)
	must(t, start(t, with(r.Producer("other"), params{"clientId": "plant-dead"})).ask("1"))
	burying := start(t, with(r.Consumer("other", "atoll", 0), params{"clientId": "plant", "deadLetter": "dead"}))
	burying.awaitConnected(true)
	r.publish("other", "broken")
	burying.awaitSaid("nobody subscribes")
	start(t, []actor{away, enrich, r.Producer("out")})
	out.awaitAll(r.sent)
}

func TestMQTTSaysThatASessionHasAnOldSubscription(t *testing.T) {
	r := only(t, "mqtt", config{})
	r.publish("in", "42")
	c, out := collect(t, r.Consumer("other", "atoll", 0))
	c.awaitSaid("earlier spec")
	out.awaitSaid("42")
}

func TestMQTTNeverFallsBackToALowerQoS(t *testing.T) {
	t.Parallel()
	r := newRig(t, "mqtt", config{})
	r.Broker.(*testbroker.MQTT).Settings = []string{"max_qos 0"}
	r.open()
	start(t, r.consumer(0)).awaitSaid("only QoS 0")
	wantError(t, start(t, r.Producer("out")).ask("1"), "at most QoS 0")
}

func TestMQTTWaitsOutAForbiddenTopicUnlessTheMessageChoseIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "mqtt", config{})
	r.Broker.(*testbroker.MQTT).Settings = []string{"acl_file " + testkit.Write(t, t.TempDir(), "acl", "topic readwrite in\n")}
	r.open()
	for topic, outage := range map[string]bool{"out": true, "${*}": false} {
		err := start(t, r.Producer(topic)).ask(`"out"`)
		wantError(t, err, "not authorized")
		if _, got := errors.AsType[*actors.UnavailableError](err); got != outage {
			t.Errorf("%s gave %v", topic, err)
		}
	}
}

func TestMQTTSaysThatTheBrokerForgotTheSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, "mqtt", config{})
	r.Broker.(*testbroker.MQTT).Settings = []string{"persistence false"}
	c := start(t, r.open().consumer(0))
	c.awaitConnected(true)
	r.Stop()
	must(t, r.Start())
	c.awaitSaid("forgotten the session")
}
