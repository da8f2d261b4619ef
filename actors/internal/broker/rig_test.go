package broker_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/kafka"
	"github.com/atoll/atoll/actors/mqtt"
	"github.com/atoll/atoll/actors/nats"
	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

type (
	params = testbroker.Params
	actor  = testbroker.Actor
	config = testbroker.Config
)

// patience is how long a broker waits for a silent consumer, in the tests that must outlast it.
const patience = 3 * time.Second

var connectors = system.WithTypes(slices.Concat(kafka.Types(), nats.Types(), mqtt.Types())...)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests mostly wait; the command line overrides it
	testkit.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a broker, and the numbered messages that a test has published to its topic "in".
type rig struct {
	testbroker.Broker
	t       *testing.T
	kind    string
	address string
	sent    int
}

// newRig does not start the broker.
func newRig(t *testing.T, kind string, c config) *rig {
	if c.Address, c.Dir = freeAddress(t), t.TempDir(); kind == "mqtt" {
		c.Program = testkit.Need(t, testbroker.MQTTPrograms...)
	}
	i := slices.IndexFunc(testbroker.Kinds, func(k testbroker.Kind) bool { return k.Name == kind })
	r := &rig{Broker: testbroker.Kinds[i].New(c), t: t, kind: kind, address: c.Address}
	t.Cleanup(r.Stop)
	return r
}

// freeAddress has a port below those that the system hands out, so that no connection takes it while its broker is down.
func freeAddress(t *testing.T) string {
	for {
		address := fmt.Sprint("127.0.0.1:", firstPort+int(ports.Add(1)))
		if listener, err := net.Listen("tcp", address); err == nil {
			must(t, listener.Close())
			return address
		}
	}
}

var (
	firstPort = 10000 + rand.N(15000)
	ports     atomic.Int32
)

// open starts the broker, with the topic "in" for the group "atoll".
func (r *rig) open() *rig {
	must(r.t, r.Start())
	must(r.t, r.Prepare("in", "atoll"))
	return r
}

func forEachKind(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range testbroker.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(t, kind.Name)
		})
	}
}

func forEachBroker(t *testing.T, c config, test func(t *testing.T, r *rig)) {
	forEachKind(t, func(t *testing.T, kind string) { test(t, newRig(t, kind, c).open()) })
}

func (r *rig) publish(topic string, values ...string) {
	r.t.Helper()
	client, err := r.Dial("", "")
	must(r.t, err)
	defer client.Close()
	raw := make([][]byte, len(values))
	for i, value := range values {
		raw[i] = []byte(value)
	}
	must(r.t, client.Publish(topic, raw))
}

// numbered returns the next messages.
func (r *rig) numbered(count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(`{"k":"a","i":%d}`, r.sent+i)
	}
	r.sent += count
	return values
}

func (r *rig) send(count int) {
	r.t.Helper()
	r.publish("in", r.numbered(count)...)
}

func (r *rig) consumer(member int) actor { return r.Consumer("in", "atoll", member) }

var enrich = actor{Type: "lookup", Params: params{"key": "k", "function": "enrich", "lookup": params{"a": params{"v": 1}}}}

// relay is the spec that enriches "in" into "out".
func (r *rig) relay(member int) []actor {
	return []actor{r.consumer(member), enrich, r.Producer("out")}
}

// with returns a, with some params set or, for nil, left out.
func with(a actor, changes params) actor {
	a.Params = maps.Clone(a.Params)
	maps.Copy(a.Params, changes)
	maps.DeleteFunc(a.Params, func(_ string, value any) bool { return value == nil })
	return a
}

func encode(t *testing.T, spec any) []byte {
	text, err := json.Marshal(spec)
	must(t, err)
	return text
}

// reader keeps all that arrives on a topic.
type reader struct {
	*rig
	topic   string
	mu      sync.Mutex
	records []testbroker.Record
	counts  map[string]int
}

// read makes the topic, and follows it through restarts of the broker.
func (r *rig) read(topic string) *reader {
	group := "reader" + strings.NewReplacer(".", "", "/", "", "*", "", "+", "").Replace(topic)
	must(r.t, r.Prepare(topic, group))
	out := &reader{rig: r, topic: topic, counts: map[string]int{}}
	ctx := r.t.Context()
	var reading sync.WaitGroup
	reading.Go(func() {
		for ; ctx.Err() == nil; _ = actors.Sleep(ctx, 50*time.Millisecond) {
			if client, err := r.Dial(topic, group); err == nil {
				_ = client.Consume(ctx, out.keep)
				client.Close()
			}
		}
	})
	r.t.Cleanup(reading.Wait)
	return out
}

func (r *reader) keep(records []testbroker.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = append(r.records, records...)
	for _, record := range records {
		r.counts[string(record.Value)]++
	}
	return nil
}

func (r *reader) count(value string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[value]
}

func (r *reader) all() []testbroker.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}

// await returns the record with that value, once it has arrived.
func (r *reader) await(value string) testbroker.Record {
	r.t.Helper()
	testkit.Until(r.t, fmt.Sprintf("%q has %.80q", r.topic, value), func() bool { return r.count(value) > 0 })
	all := r.all()
	return all[slices.IndexFunc(all, func(record testbroker.Record) bool { return string(record.Value) == value })]
}

func enriched(i int) string { return fmt.Sprintf(`{"k":"a","i":%d,"v":1}`, i) }

// awaitAll waits for each of the first count numbered messages, enriched.
func (r *reader) awaitAll(count int) {
	r.t.Helper()
	for i := range count {
		testkit.Until(r.t, fmt.Sprintf("message %d of %d has arrived", i, count), func() bool { return r.count(enriched(i)) > 0 })
	}
}

// exactly checks, once all writers have stopped, that the topic has count messages and no more.
func (r *reader) exactly(count int) {
	r.t.Helper()
	r.publish(r.topic, slices.Repeat([]string{"end"}, testbroker.Partitions)...)
	testkit.Until(r.t, "each partition has ended", func() bool { return r.count("end") >= testbroker.Partitions })
	if got := len(r.all()) - r.count("end"); got != count {
		r.t.Errorf("%q has %d messages, want %d", r.topic, got, count)
	}
}
