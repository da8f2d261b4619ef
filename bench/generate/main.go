// Command generate writes a benchmark's table.csv, events.ndjson and spec.json to a folder.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/bench/internal/workload"
)

func main() {
	w := workload.Exact
	flag.IntVar(&w.Rows, "rows", w.Rows, "rows in the table")
	flag.StringVar(&w.Keys, "keys", w.Keys, "short, uuid, url, mixed-case, composite, prefix or cidr")
	flag.Float64Var(&w.Hits, "hits", w.Hits, "share of events whose key is in the table")
	flag.StringVar(&w.Shape, "shape", w.Shape, "event, tiny, flat, nested, numbers, text, unicode, escapes, frame and so on")
	flag.IntVar(&w.Size, "size", 1000, "bytes to which a shape such as flat fills its events")
	events := flag.Int("events", 1_000_000, "number of events")
	flag.Parse()
	if _, known := workload.Shapes[w.Shape]; !known || flag.NArg() != 1 || min(*events, w.Rows, w.Size) < 1 {
		log.Fatal("usage: generate [flags] FOLDER, with a known shape and numbers above 0; -h lists the flags")
	}
	dir := flag.Arg(0)
	measure.Must(os.MkdirAll(dir, 0o755))
	measure.Must(w.WriteTable(dir))
	measure.Get(w.WriteEvents(filepath.Join(dir, "events.ndjson"), workload.Written{Events: *events}))
	measure.WriteFile(dir, "spec.json", w.Spec(w.Lookup("")))
}
