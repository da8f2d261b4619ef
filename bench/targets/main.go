// Command targets measures what the matrix does not: the cost of one ask, memory, scaling and browsing.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/bench/internal/workload"
	"github.com/atoll/atoll/internal/loadgen"
	"github.com/atoll/atoll/system"
)

var (
	ctx   = context.Background()
	quiet = slog.New(slog.DiscardHandler)
)

func main() {
	measure.Workspace(func(dir, atoll string) {
		fmt.Println("| What | Measured | Target |\n|---|---|---|")
		singleAsk(dir)
		tableMemory(dir)
		scaling(dir, atoll)
		wholeMap(dir, atoll)
		largeMap(dir, atoll)
	})
}

func row(what, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", what, fmt.Sprintf(format, args...), target)
}

// loaded runs use on a system that holds the workload's table.
func loaded(dir string, w workload.Workload, use func(*system.System)) {
	measure.Must(w.WriteTable(dir))
	sys := measure.Get(system.New(ctx, []byte(w.Spec(w.Lookup(""))), system.WithFile(filepath.Join(dir, "spec.json")), system.WithLogger(quiet)))
	measure.Get(sys.Load(ctx, "M"))
	use(sys)
	measure.Must(sys.Close(ctx))
}

func someEvents(w workload.Workload, count int) (events [][]byte) {
	for event := range w.Events {
		if events = append(events, []byte(event)); len(events) == count {
			break
		}
	}
	return events
}

func singleAsk(dir string) {
	events := someEvents(workload.Exact, 100_000)
	each := func(ask func([]byte)) float64 {
		start := time.Now()
		for _, event := range events {
			ask(event)
		}
		return float64(time.Since(start).Nanoseconds()) / float64(len(events))
	}
	root := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return quiet })).Root
	echo := root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		if message, ok := c.Message().([]byte); ok {
			c.Respond(message)
		}
	}))
	loaded(dir, workload.Exact, func(sys *system.System) {
		input := measure.Get(sys.Input())
		var ours, bare []float64
		ratio := measure.MedianOf(9, func() float64 {
			ours = append(ours, each(func(event []byte) { measure.Get(input.Ask(ctx, event)) }))
			bare = append(bare, each(func(event []byte) { measure.Get(root.RequestFuture(echo, event, time.Minute).Result()) }))
			return bare[len(bare)-1] / ours[len(ours)-1]
		})
		row("One `Ask` beside a protoactor `RequestFuture` that does nothing", "2x as fast", "%.2fx as fast (%.0f ns, %.0f ns)", ratio, measure.Median(ours), measure.Median(bare))
	})
}

func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func tableMemory(dir string) {
	for _, keys := range []string{"short", "uuid", "url", "prefix", "mixed-case", "composite", "cidr"} {
		w := workload.Workload{Rows: 1_000_000, Keys: keys}
		names, size := w.TableHeader(), 0
		for i := range w.Rows { // {"name":"cell",…}
			size += len(w.Row(i)) + len(names) + 4*(strings.Count(names, ",")+1) + 3
		}
		before := liveHeap()
		loaded(dir, w, func(*system.System) {
			row("Heap for 1M rows with "+keys+" keys, beside their JSON", "1.3x", "%.2fx", (liveHeap()-before)/float64(size))
		})
	}
}

func scaling(dir, atoll string) {
	w := workload.Exact
	measure.Must(w.WriteTable(dir))
	measure.WriteFile(dir, "spec.json", w.Spec(w.Lookup("")))
	measure.Get(w.WriteEvents(filepath.Join(dir, "events.ndjson"), workload.Written{Events: 1_000_000}))
	var once, tenfold []float64
	ratio := measure.MedianOf(5, func() float64 {
		a := measure.Run(dir, "", atoll, "run", "spec.json", "events.ndjson")
		b := measure.Run(dir, "", append([]string{atoll, "run", "spec.json"}, slices.Repeat([]string{"events.ndjson"}, 10)...)...)
		once, tenfold = append(once, a.Memory), append(tenfold, b.Memory)
		return b.Seconds / a.Seconds
	})
	row("10M events beside 1M", "10x the time, no more memory", "%.1fx the time; %.0f MB beside %.0f MB", ratio, measure.Median(tenfold)/1e6, measure.Median(once)/1e6)
}

func wholeMap(dir, atoll string) {
	w := workload.Exact
	w.Rows = 4600 // 500 KB as one object
	measure.Must(w.WriteTable(dir))
	measure.WriteFile(dir, "spec.json", w.Spec(`{"type":"merge-read","params":{"sources":{"all":"{{LookupMap.M}}"}}}`))
	measure.Get(w.WriteEvents(filepath.Join(dir, "events.ndjson"), workload.Written{Events: 4000}))
	peak := measure.MedianOf(3, func() float64 { return measure.Run(dir, "", atoll, "run", "spec.json", "events.ndjson").Memory })
	row("Peak memory for `merge-read` of a 500 KB map into 4,000 messages", "200 MB", "%.0f MB", peak/1e6)
}

func largeMap(dir, atoll string) {
	w := workload.Exact
	w.Rows = 1_000_000
	var size float64
	loaded(dir, w, func(sys *system.System) { size = float64(sys.Maps()[0].Bytes) })
	measure.WriteFile(dir, "spec.json", w.Spec(w.Lookup("")))
	measure.Serve(dir, atoll, func(address string, pid int) {
		call := func(method, path string) (milliseconds float64) {
			start := time.Now()
			reply := measure.Get(http.DefaultClient.Do(measure.Get(http.NewRequest(method, address+"/api/maps/M/"+path, nil))))
			if body := measure.Get(io.ReadAll(reply.Body)); reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
				log.Panicf("%s: %s", path, body)
			}
			return time.Since(start).Seconds() * 1000
		}
		server := loadgen.NewServer(measure.Get(url.Parse(address+"/api/actors/lookup/trigger")), "", 8)
		load, stop := context.WithCancel(ctx)
		defer stop()
		reports := make(chan loadgen.Report, 1)
		events := someEvents(w, 100_000)
		go func() {
			reports <- loadgen.Run(load, loadgen.Plan{Duration: time.Minute, Concurrency: 8, Batch: 10}, events, server.Post)
		}()

		for range 10 {
			call(http.MethodPost, "refresh")
		}
		row("Peak memory over 10 refreshes of 1M rows under load, beside one table", "2.5x", "%.2fx (the table is %.0f MB)", measure.PeakMemory(pid)/size, size/1e6)
		n := 0
		first := call(http.MethodGet, "values?limit=100")
		later := measure.MedianOf(9, func() float64 {
			n++
			return call(http.MethodGet, fmt.Sprintf("values?limit=100&after=dev-0%d00000", n))
		})
		row("A page of those values after the first, under load", "100 ms", "%.1f ms (the first: %.0f ms)", later, first)
		slowest := 0.0
		for _, text := range []string{"dev-00424", "SILVER", "site", "tier", "nowhere"} {
			slowest = max(slowest, call(http.MethodGet, "values?limit=100&q="+text))
		}
		row("The slowest of five searches of them, under load", "1 s", "%.0f ms", slowest)
		stop()
		r := <-reports
		row("Lookups meanwhile", "none fails", "%d failed of %d; p99 %.0f ms", r.Failed, r.Messages, r.P99)
	})
}
