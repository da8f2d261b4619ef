package broker_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

func TestTheExamplesGiveWhatTheyPromise(t *testing.T) {
	topics := map[string]struct{ filter, in, out, dead string }{
		"kafka": {"orders", "orders", "orders-enriched", "orders-dead"},
		"nats":  {"scans", "scans", "parcels.*", "dead"},
		"mqtt":  {"plant/+/temp", "plant/T-17/temp", "areas/+", "dead/temp"},
	}
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		file := func(name string) string {
			return strings.TrimSpace(testkit.Read(t, filepath.Join(testkit.Root(), "examples", r.kind, name)))
		}
		topic := topics[r.kind]
		must(t, r.Prepare(topic.filter, "atoll"))
		out, dead := r.read(topic.out), r.read(topic.dead)
		start(t, json.RawMessage(regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(file("spec.json"), r.address)))
		r.publish(topic.in, append(strings.Split(file("input.ndjson"), "\n"), "{oops")...)
		for line := range strings.SplitSeq(file("expected.ndjson"), "\n") {
			out.await(line)
		}
		dead.await("{oops")
	})
}
