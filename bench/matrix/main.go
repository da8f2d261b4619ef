// Command matrix times each actor, kind of key, table size and shape of message through the shell, Go and HTTP, and prints a table.
package main

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/bench/internal/workload"
	"github.com/atoll/atoll/internal/loadgen"
	"github.com/atoll/atoll/system"
)

var (
	only      = flag.String("only", "", "run only the cells that match this `pattern`")
	runs      = flag.Int("runs", 3, "readings for each median")
	each      = flag.Duration("each", 300*time.Millisecond, "length of one reading through Go or HTTP")
	shellOnly = flag.Bool("shell", false, "time only the shell")
	keep      = flag.String("keep", "", "leave the last cell's files in this `folder`, for profiling")
)

func main() {
	flag.Parse()
	measure.Workspace(func(dir, atoll string) {
		all := cells()
		base := prepare(all[0], filepath.Join(dir, "base"), atoll)
		fmt.Println("| Cell | Start, ms | Shell | Time per row | Time per byte | Go, single | Go, batches | HTTP, single | HTTP, batches |")
		fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
		for _, c := range all {
			if !regexp.MustCompile(*only).MatchString(c.name) {
				continue
			}
			b := prepare(c, cmp.Or(*keep, filepath.Join(dir, "cell")), atoll)
			var seconds, ratios []float64
			for range *runs {
				seconds = append(seconds, b.shell())
				ratios = append(ratios, seconds[len(seconds)-1]/base.shell())
			}
			ratio := measure.Median(ratios)
			fmt.Printf("| %s | %.0f | %.0f | %.2fx | %.2fx |", c.name, b.start*1000, b.rows/measure.Median(seconds)/1000,
				ratio*base.rows/b.rows, ratio*base.bytes/b.bytes)
			if *shellOnly || c.Shape == "csv" {
				fmt.Println(" | | | |")
				continue
			}
			for _, rate := range append(b.inProcess(), b.overHTTP()...) {
				fmt.Printf(" %.0f |", rate/1000)
			}
			fmt.Println()
		}
	})
}

// bench is a cell with its files written.
type bench struct {
	cell
	dir, atoll, input string
	rows, bytes       float64 // of the input
	start             float64 // seconds to start and load the table
	messages          [][]byte
}

func prepare(c cell, dir, atoll string) *bench {
	b := &bench{cell: c, dir: dir, atoll: atoll, input: "events.ndjson"}
	if c.Shape == "csv" {
		b.input = "events.csv"
	}
	measure.Must(os.MkdirAll(dir, 0o755))
	measure.Must(c.WriteTable(dir))
	measure.WriteFile(dir, "spec.json", c.Spec(c.actors))
	measure.WriteFile(dir, "none.ndjson", "")
	// Enough that the run outlasts the load, which is taken off its time.
	scale := 1 + c.Rows/2_000_000
	n := measure.Get(c.WriteEvents(filepath.Join(dir, b.input), workload.Written{Events: 1_000_000 * scale, Bytes: 200e6 * scale}))
	b.rows, b.bytes = float64(n.Events*b.rowsEach()), float64(n.Bytes)
	b.start = measure.MedianOf(*runs, func() float64 { return measure.Run(dir, "", atoll, "run", "spec.json", "none.ndjson").Seconds })

	b.shell() // the first use of memory is slow on a virtual machine

	size := 0
	for event := range c.Events {
		if b.messages, size = append(b.messages, []byte(event)), size+len(event)+24; size > 32<<20 {
			break
		}
	}
	return b
}

func (b *bench) rowsEach() int { return max(workload.Shapes[b.Shape].Rows, 1) }

// shell is the seconds of one run from file to file, less those to start.
func (b *bench) shell() float64 {
	command := []string{b.atoll, "run", "spec.json", b.input}
	if b.csvOut {
		command = append(command, "--output-format", "csv")
	}
	return measure.Run(b.dir, "out", command...).Seconds - b.start
}

// rates replays the messages singly and then in batches of about 1,000 rows or 200 KB, and returns the rows a second.
func (b *bench) rates(concurrency [2]int, target loadgen.Target) (rates []float64) {
	batch := max(2, min(1000/b.rowsEach(), 200_000/len(bytes.Join(b.messages[:10], nil))*10))
	for i, size := range []int{1, batch} {
		rates = append(rates, measure.MedianOf(*runs, func() float64 {
			report := loadgen.Run(context.Background(), loadgen.Plan{Duration: *each, Concurrency: concurrency[i], Batch: size}, b.messages, target)
			if report.Failed > 0 {
				log.Panicf("%s: %s", b.name, report.FirstError)
			}
			return report.PerSecond * float64(b.rowsEach())
		}))
	}
	return rates
}

func (b *bench) inProcess() []float64 {
	ctx, spec := context.Background(), filepath.Join(b.dir, "spec.json")
	sys := measure.Get(system.New(ctx, measure.Get(os.ReadFile(spec)), system.WithFile(spec), system.WithLogger(slog.New(slog.DiscardHandler))))
	defer func() { measure.Must(sys.Close(ctx)) }()
	measure.Get(sys.Load(ctx, "M"))
	cores := runtime.GOMAXPROCS(0)
	rates := b.rates([2]int{cores, cores}, loadgen.InProcess(measure.Get(sys.Input())))

	// A cell that misses when it should hit would time the wrong work.
	if l := sys.Actors()[0].Lookups; l != nil && l.Hits+l.Misses+l.NoKey > 0 {
		if hits := float64(l.Hits) / float64(l.Hits+l.Misses+l.NoKey); math.Abs(hits-b.Hits) > 0.05 {
			log.Panicf("%s: the hit rate is %.2f, not %.2f", b.name, hits, b.Hits)
		}
	}
	return rates
}

var firstType = regexp.MustCompile(`"type":"([^"]+)"`)

func (b *bench) overHTTP() (rates []float64) {
	measure.Serve(b.dir, b.atoll, func(address string, _ int) {
		trigger := measure.Get(url.Parse(address + "/api/actors/" + firstType.FindStringSubmatch(b.actors)[1] + "/trigger"))
		server := loadgen.NewServer(trigger, "", 32)
		defer server.Close()
		rates = b.rates([2]int{32, 4}, server.Post)
	})
	return rates
}
