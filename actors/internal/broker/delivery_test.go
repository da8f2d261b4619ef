package broker_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

func TestAKilledCopyLosesNothing(t *testing.T) {
	forEachBroker(t, config{Patience: patience}, func(t *testing.T, r *rig) {
		out := r.read("out")
		busy := launch(t, r.relay(0))
		r.send(100)
		out.awaitAll(r.sent)
		r.send(3000)
		busy.kill()

		// This one is sure to hold messages when it dies, since its sink is down.
		stuck := launch(t, []actor{r.consumer(0), enrich, newRig(t, r.kind, config{}).Producer("out")})
		r.send(1000)
		stuck.awaitSaid("messages are waiting")
		stuck.kill()

		launch(t, r.relay(0))
		out.awaitAll(r.sent)
	})
}

func TestACleanStopAndStartRepeatsNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out := r.read("out")
		for round := range 3 {
			r.send(4000)
			before := len(out.all())
			p := launch(t, r.relay(0))
			testkit.Until(t, "messages flow", func() bool { return len(out.all()) > before })
			if round == 2 {
				out.awaitAll(r.sent)
			} else {
				r.send(500)
			}
			must(t, p.Process.Signal(os.Interrupt))
			must(t, p.Wait())
		}
		out.exactly(r.sent)
	})
}

func TestABrokerRestartLosesNothing(t *testing.T) {
	forEachBroker(t, config{Patience: patience}, func(t *testing.T, r *rig) {
		out := r.read("out")
		r.send(1000)
		r.Stop()
		c := start(t, r.relay(0))
		c.awaitSaid("cannot reach")
		c.awaitConnected(false)
		must(t, r.Start())
		out.await(enriched(0))
		c.awaitConnected(true)

		r.send(3000)
		r.Stop()
		c.awaitConnected(false)
		must(t, r.Start())
		r.send(1000)
		out.awaitAll(r.sent)
		c.awaitConnected(true)
	})
}

func TestAFailingSinkPausesTheStream(t *testing.T) {
	forEachBroker(t, config{Patience: patience}, func(t *testing.T, r *rig) {
		sink := newRig(t, r.kind, config{Patience: patience}).open()
		out := sink.read("out")
		spec := []actor{r.consumer(0), enrich, with(sink.Producer("out"), params{"timeout": "3s"})}
		first := start(t, spec)
		r.send(1000)
		out.awaitAll(r.sent)

		sink.Stop()
		r.send(2000)
		first.awaitSaid("messages are waiting")
		first.stop() // acknowledges none of what waits
		second := start(t, spec)
		second.awaitSaid("messages are waiting")
		must(t, sink.Start())
		out.awaitAll(r.sent)
	})
}

// slowly is a copy whose map's load is done when load is.
func (r *rig) slowly(consumer actor, load func(ctx context.Context) error) running {
	table := actors.Rows("table", func(ctx context.Context, emit func([]byte) error) error {
		return errors.Join(load(ctx), emit([]byte(`{"k":"a","v":1}`)))
	})
	return start(r.t, params{
		"maps":   []params{{"name": "M", "sourceType": "dynamic", "primaryKey": "k", "pipeline": []params{{"type": "table"}}}},
		"actors": []actor{consumer, with(enrich, params{"lookup": nil, "map": "M"}), r.Producer("out")},
	}, system.WithTypes(table))
}

func outlast(ctx context.Context) error { return actors.Sleep(ctx, 2*patience+patience/2) }

func TestAMapLoadThatOutlastsTheBrokersPatienceLosesAndRepeatsNothing(t *testing.T) {
	forEachBroker(t, config{Patience: patience}, func(t *testing.T, r *rig) {
		out := r.read("out")
		r.send(3000)
		var loads atomic.Int32
		c := r.slowly(r.consumer(0), func(ctx context.Context) error {
			if loads.Add(1) == 1 {
				return errors.New("the source is down")
			}
			return outlast(ctx)
		})
		out.awaitAll(r.sent)
		c.stop()
		out.exactly(r.sent)
	})
}

func TestAReloadLosesAndRepeatsNothing(t *testing.T) {
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out := r.read("out")
		c := start(t, r.relay(0))
		for range 3 {
			first := r.sent
			r.send(2500)
			out.await(enriched(first))
			must(t, c.Reload(t.Context(), encode(t, r.relay(0))))
		}
		out.awaitAll(r.sent)
		c.stop()
		out.exactly(r.sent)
	})
}

func TestCopiesJoinAndLeaveWithoutLoss(t *testing.T) {
	forEachBroker(t, config{Shared: true, Patience: patience}, func(t *testing.T, r *rig) {
		out := r.read("out")
		join := func(member int) running {
			spec := r.relay(member)
			if r.kind == "mqtt" {
				spec[0] = with(spec[0], params{"unsubscribeOnStop": true, "maxInFlight": 50})
			}
			c := start(t, spec)
			testkit.Until(t, "the new copy has a share", func() bool {
				r.send(60)
				return c.taken() > 0
			})
			return c
		}
		first, second := join(0), join(1)
		r.send(2000)
		first.stop()
		join(2)
		r.send(2000)
		second.stop()
		r.send(500)
		out.awaitAll(r.sent)
	})
}

func TestOrderIsKept(t *testing.T) {
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		out, lanes := r.read("out"), 1
		spec := r.relay(0)
		if r.kind == "kafka" { // order holds within a partition, so all go to one
			spec[2], lanes = with(spec[2], params{"key": "same"}), testbroker.Partitions
		}
		r.send(6000)
		start(t, spec)
		out.awaitAll(r.sent)
		places := map[string]int{}
		for place, record := range out.all() {
			places[string(record.Value)] = place
		}
		for i := lanes; i < r.sent; i++ {
			if places[enriched(i)] < places[enriched(i-lanes)] {
				t.Fatalf("message %d came before %d", i, i-lanes)
			}
		}
	})
}

// It is not parallel, so that the goroutines of other tests hold still.
func TestAStoppedCopyLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("github.com/nats-io/nats-server/v2/server/ats.Register.func1"))
	for _, kind := range testbroker.Kinds {
		t.Run(kind.Name, func(t *testing.T) {
			r := newRig(t, kind.Name, config{}).open()
			out, dead := r.read("out"), r.read("dead")
			r.send(10)
			r.publish("in", "broken")
			start(t, r.burying(enrich, r.Producer("out")))
			out.awaitAll(r.sent)
			dead.await("broken")
		})
	}
}
