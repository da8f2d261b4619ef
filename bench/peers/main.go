// Command peers times Atoll beside DuckDB, jq and Miller on the same join, in turn, and checks that the outputs agree.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"hash/maphash"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/bench/internal/workload"
)

var (
	events = flag.Int("events", 1_000_000, "number of events")
	runs   = flag.Int("runs", 5, "runs for each median")
	chart  = flag.String("chart", "", "also draw the result in this SVG `file`")
)

// result is one tool's medians on one workload.
type result struct {
	workload, tool         string
	seconds, memory, ratio float64
}

func main() {
	flag.Parse()
	for _, program := range []string{"duckdb", "jq", "mlr"} {
		if _, err := exec.LookPath(program); err != nil {
			log.Fatalf("%s is not on PATH; conda-forge has duckdb-cli, jq and miller", program)
		}
	}
	prefix, large := workload.Exact, workload.Exact
	prefix.Keys, large.Rows = "prefix", 1_000_000
	var results []result
	measure.Workspace(func(dir, atoll string) {
		fmt.Println("| Workload | Tool | Seconds | Atoll is faster by | Peak memory, MB | Order kept |\n|---|---|--:|--:|--:|---|")
		results = slices.Concat(compare(dir, atoll, "exact", workload.Exact), compare(dir, atoll, "prefix", prefix), compare(dir, atoll, "large", large))
	})
	if *chart != "" {
		measure.Must(os.WriteFile(*chart, draw(results), 0o644))
	}
}

func compare(dir, atoll, name string, w workload.Workload) (results []result) {
	measure.Must(w.WriteTable(dir))
	measure.Get(w.WriteEvents(filepath.Join(dir, "events.ndjson"), workload.Written{Events: *events}))
	all := tools(atoll, w.Keys == "prefix")
	costs := make([][]measure.Cost, len(all))
	var want []uint64
	kept := make([]string, len(all))
	for round := range *runs + 1 { // the first round warms up, and is the one that is checked
		for i, t := range all {
			_ = os.Remove(filepath.Join(dir, "out"))
			if cost := measure.Run(dir, t.stdout, t.command...); round > 0 {
				costs[i] = append(costs[i], cost)
				continue
			}
			got := fingerprints(filepath.Join(dir, "out"))
			if i == 0 {
				want = got
			}
			if kept[i] = "yes"; !slices.Equal(got, want) {
				kept[i] = "no"
			}
			if len(got) != *events || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				log.Panicf("%s: the output of %s differs from Atoll's", name, t.name)
			}
		}
	}
	for i, t := range all {
		var seconds, memory, ratios []float64
		for round, c := range costs[i] {
			seconds, memory, ratios = append(seconds, c.Seconds), append(memory, c.Memory), append(ratios, c.Seconds/costs[0][round].Seconds)
		}
		r := result{name, t.name, measure.Median(seconds), measure.Median(memory), measure.Median(ratios)}
		fmt.Printf("| %s | %s | %.2f | %.1fx | %.0f | %s |\n", name, t.name, r.seconds, r.ratio, r.memory/1e6, kept[i])
		results = append(results, r)
	}
	return results
}

var seed = maphash.MakeSeed()

// fingerprints hashes each line in a form that ignores spacing, escapes and the order of fields.
func fingerprints(path string) (hashes []uint64) {
	file := measure.Get(os.Open(path))
	defer func() { measure.Must(file.Close()) }()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		value := jsontext.Value(lines.Text())
		measure.Must(value.Canonicalize())
		hashes = append(hashes, maphash.Bytes(seed, value))
	}
	measure.Must(lines.Err())
	return hashes
}
