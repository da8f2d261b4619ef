package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/internal/testbroker"
)

// bench is a broker with the topics "in" and "out".
type bench struct {
	kind       testbroker.Kind
	dir, atoll string

	testbroker.Broker
	address string
	ctx     context.Context // ends if the run hangs
	sent    int
}

// run calls use with a copy of b whose broker is new.
func (b bench) run(shared bool, use func(*bench)) {
	listener := measure.Get(net.Listen("tcp", "127.0.0.1:0"))
	b.address, b.dir = listener.Addr().String(), measure.Get(os.MkdirTemp(b.dir, ""))
	measure.Must(listener.Close())
	defer func() { _ = os.RemoveAll(b.dir) }()
	config := testbroker.Config{Address: b.address, Dir: b.dir, Shared: shared, Volatile: true}
	for _, name := range testbroker.MQTTPrograms {
		if _, err := exec.LookPath(name); err == nil || config.Program == "" {
			config.Program = name
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	b.Broker, b.ctx = b.kind.New(config), ctx
	measure.Must(b.Start())
	defer b.Stop()
	measure.Must(b.Prepare("in", "copies"))
	measure.Must(b.Prepare("out", "check"))
	use(&b)
}

const tableRows = 10_000

// event is message i, of about 190 bytes.
func event(i int, enriched bool) []byte {
	key := i * 7919 % tableRows
	text := fmt.Appendf(nil, `{"i":%d,"asset":"MCH-%05d","time":"2026-01-02T03:%02d:%02d.%03dZ","value":%d.%02d,"unit":"kPa",`+
		`"quality":"good","source":{"gateway":"gw-%d","protocol":"opc-ua"},"tags":["line-%d","shift"]`, i, key, i/60%60, i%60, i%997, i%509, i%97, i%31, i%7)
	if enriched {
		text = fmt.Appendf(text, `,"area":"area-%d"`, key%50)
	}
	return append(text, '}')
}

// send publishes the next events.
func (b *bench) send(count int) {
	client := measure.Get(b.Dial("", ""))
	defer client.Close()
	for end := b.sent + count; b.sent < end; {
		values := make([][]byte, min(3000, end-b.sent))
		for i := range values {
			values[i] = event(b.sent+i, false)
		}
		measure.Must(client.Publish("in", values))
		b.sent += len(values)
	}
}

// await returns how many messages the copies have delivered, once that is at least count.
func (b *bench) await(count int, copies ...counter) int {
	for poll := time.Tick(20 * time.Millisecond); ; <-poll {
		total := 0
		for _, delivered := range copies {
			total += delivered()
		}
		if total >= count {
			return total
		}
		measure.Must(b.ctx.Err())
	}
}

// rate times one copy on a backlog, from its first confirmed write to its last, so that starting and joining a group are left out.
func (b *bench) rate(count int, with func(member int, use func(counter))) (rate float64) {
	b.send(count)
	runtime.GC()
	with(0, func(c counter) {
		first, began := b.await(1, c), time.Now()
		rate = float64(b.await(count, c)-first) / time.Since(began).Seconds()
	})
	return rate
}

// shares adds copies until there are three, and returns the percentage of a live stream that each handles.
func (b *bench) shares(count int, copies []counter) (shares [3]float64) {
	if len(copies) < len(shares) {
		b.withAtoll(len(copies), func(c counter) { shares = b.shares(count, append(copies, c)) })
		return shares
	}
	// A group takes some heartbeats to settle. Until a trickle has reached all three, it has not.
	for slices.Min(shares[:]) == 0 {
		time.Sleep(500 * time.Millisecond)
		shares = b.round(300, copies)
	}
	return b.round(count, copies)
}

func (b *bench) round(count int, copies []counter) (shares [3]float64) {
	for i, delivered := range copies {
		shares[i] = float64(delivered())
	}
	b.send(count)
	b.await(b.sent, copies...)
	for i, delivered := range copies {
		shares[i] = 100 * (float64(delivered()) - shares[i]) / float64(count)
	}
	return shares
}

// check reads "out", and fails unless it starts with each event once, byte for byte.
func (b *bench) check(enriched bool) {
	client := measure.Get(b.Dial("out", "check"))
	defer client.Close()
	ctx, finish := context.WithCancel(b.ctx)
	defer finish()
	seen, missing := make([]bool, b.sent), b.sent
	measure.Must(client.Consume(ctx, func(records []testbroker.Record) error {
		for _, r := range records {
			number, _, _ := bytes.Cut(bytes.TrimPrefix(r.Value, []byte(`{"i":`)), []byte(","))
			i, _ := strconv.Atoi(string(number))
			if i < 0 || i >= b.sent || seen[i] || !bytes.Equal(r.Value, event(i, enriched)) {
				return fmt.Errorf("this output is wrong or repeated: %s", r.Value)
			}
			if seen[i], missing = true, missing-1; missing == 0 {
				finish()
			}
		}
		return nil
	}))
	if missing > 0 {
		measure.Must(fmt.Errorf("%d messages are missing", missing))
	}
}
