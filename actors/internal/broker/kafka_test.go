package broker_test

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
)

// only is a test's start for one kind of broker.
func only(t *testing.T, kind string, c config) *rig {
	t.Parallel()
	return newRig(t, kind, c).open()
}

// kcat is a client that is built on librdkafka, not on franz-go.
func (r *rig) kcat(stdin string, args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), testkit.Need(r.t, "kcat"), append(args, "-q", "-b", r.address)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("kcat: %v: %s", err, out)
	}
	return string(out)
}

func TestKafkaRecordsKeepTheirKeyAndHeaders(t *testing.T) {
	r := only(t, "kafka", config{})
	for _, topic := range []string{"out", "rekeyed", "dead"} {
		must(t, r.Prepare(topic, ""))
	}
	r.kcat("gone|\nbad|{\ngood|{\"k\":\"a\"}\n", "-P", "-t", "in", "-p", "0", "-K|", "-Z", "-z", "gzip", "-H", "trace=7")
	start(t, append(r.burying(enrich, r.Producer("out")), with(r.Producer("rekeyed"), params{"key": "v${v}"})))
	for _, c := range []struct{ topic, count, want string }{
		{"out", "1", `good {"k":"a","v":1} trace=7;`},
		{"rekeyed", "1", `v1 {"k":"a","v":1} trace=7;`},
		{"dead", "2", `gone NULL trace=7,atoll-error=the record is a tombstone`},
		{"dead", "2", `bad { trace=7,atoll-error=`},
		{"dead", "2", `atoll-source=in/0/1;`},
	} {
		if got := r.kcat("", "-C", "-t", c.topic, "-c", c.count, "-o", "beginning", "-Z", "-f", "%k %s %h;"); !strings.Contains(got, c.want) {
			t.Errorf("%s has %q, want %q", c.topic, got, c.want)
		}
	}
}

func TestKafkaPassesOverAbortedRecordsAndSkippedTombstones(t *testing.T) {
	r := only(t, "kafka", config{})
	client, err := kgo.NewClient(kgo.SeedBrokers(r.address), kgo.TransactionalID("t"), kgo.DefaultProduceTopic("in"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	for _, value := range [][]byte{[]byte(`"aborted"`), nil, []byte(`"committed"`)} {
		must(t, client.BeginTransaction())
		must(t, client.ProduceSync(t.Context(), kgo.SliceRecord(value)).FirstErr())
		must(t, client.EndTransaction(t.Context(), string(value) != `"aborted"`))
	}
	c, out := collect(t, with(r.consumer(0), params{"tombstones": "skip"}))
	if out.awaitSaid("committed"); c.taken() != 1 || c.Actors()[0].Rejected != 0 {
		t.Errorf("got %s and %+v", out, c.Actors()[0])
	}
}

func TestKafkaStartsAtTheEndOnlyIfAsked(t *testing.T) {
	r := only(t, "kafka", config{})
	r.publish("in", `"old"`)
	_, out := collect(t, with(r.consumer(0), params{"start": "latest"}))
	testkit.Until(t, "a new record has arrived", func() bool {
		r.publish("in", `"new"`)
		return out.String() != ""
	})
	if strings.Contains(out.String(), "old") {
		t.Errorf("got %s", out)
	}
}

func TestKafkaSaysThatATopicIsMissingAndWaitsForIt(t *testing.T) {
	r := only(t, "kafka", config{})
	c, out := collect(t, r.Consumer("late", "atoll", 0))
	c.awaitSaid("UNKNOWN_TOPIC")
	must(t, r.Prepare("late", ""))
	r.publish("late", "42")
	out.awaitSaid("42")
}

func TestKafkaMovesPartitionsAwayFromACopyThatWaitsForItsMap(t *testing.T) {
	r := only(t, "kafka", config{Patience: patience})
	out, loaded := r.read("out"), make(chan struct{})
	finishLoad := sync.OnceFunc(func() { close(loaded) })
	defer finishLoad()
	r.send(600)
	waiting := r.slowly(r.consumer(0), func(context.Context) error {
		<-loaded
		return nil
	})
	waiting.awaitTaken()
	other := start(t, r.relay(1))
	r.send(600)
	testkit.Until(t, "the other copy has done half", func() bool { return len(out.all()) >= r.sent/2 })
	other.stop()

	// What now finishes on the partitions that had moved must not turn their offsets back.
	finishLoad()
	out.awaitAll(r.sent)
	waiting.stop()
	commits := r.Broker.(*testbroker.Kafka).Cluster.GroupInfo("atoll").Commits["in"]
	for p := range int32(testbroker.Partitions) {
		if got := commits[p].Offset; got != int64(r.sent/testbroker.Partitions) {
			t.Errorf("partition %d is committed to %d", p, got)
		}
	}
}

func TestKafkaLooksForTheEndOnlyOnce(t *testing.T) {
	r := only(t, "kafka", config{})
	out, latest := r.read("out"), with(r.consumer(0), params{"start": "latest"})
	r.publish("in", `{"k":"old"}`)
	stuck := start(t, []actor{latest, newRig(t, "kafka", config{}).Producer("out")})
	testkit.Until(t, "each partition has a commit", func() bool {
		group := r.Broker.(*testbroker.Kafka).Cluster.GroupInfo("atoll")
		return group != nil && len(group.Commits["in"]) == testbroker.Partitions
	})
	r.send(600)
	stuck.awaitSaid("messages are waiting")
	stuck.stop()
	c := start(t, []actor{latest, enrich, r.Producer("out")})
	out.awaitAll(r.sent)
	c.stop()
	out.exactly(r.sent)
}
