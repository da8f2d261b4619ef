package main

import (
	"fmt"
	"strings"

	"github.com/atoll/atoll/bench/internal/workload"
)

// cell is one row of the matrix: a workload, and the actors that it goes through.
type cell struct {
	name string
	workload.Workload
	actors string
	csvOut bool
}

func cells() (all []cell) {
	exact := workload.Exact
	with := func(name string, change func(*workload.Workload), params string) {
		w := exact
		change(&w)
		all = append(all, cell{name: name, Workload: w, actors: w.Lookup(params)})
	}
	shaped := func(shape string) func(*workload.Workload) { return func(w *workload.Workload) { w.Shape = shape } }
	actor := func(name, shape, kind, params string) {
		with(name, shaped(shape), "")
		all[len(all)-1].actors = fmt.Sprintf(`{"type":%q,"params":{%s}}`, kind, params)
	}
	usual := shaped("event")

	with("exact", usual, "")
	for _, keys := range []string{"prefix", "cidr", "composite", "mixed-case", "uuid", "url"} {
		with("keys "+keys, func(w *workload.Workload) { w.Keys = keys }, "")
	}
	for _, rows := range []int{10, 1000, 1_000_000, 10_000_000} {
		with(fmt.Sprint("rows ", rows), func(w *workload.Workload) { w.Rows = rows }, "")
	}
	for _, hits := range []float64{0, 0.5, 1} {
		with(fmt.Sprintf("hits %.0f%%", hits*100), func(w *workload.Workload) { w.Hits = hits }, "")
	}
	with("shape tiny 50 B", shaped("tiny"), "")
	with("shape nested key", shaped("nested key"), "")
	for _, shape := range []string{"flat", "flat spaced", "nested", "nested spaced", "numbers", "text", "unicode", "escapes"} {
		for _, size := range []int{1000, 50_000} {
			with(fmt.Sprintf("shape %s %d KB", shape, size/1000), func(w *workload.Workload) { w.Shape, w.Size = shape, size }, "")
		}
	}
	with("shape array of 100 rows", shaped("frame"), "")
	for _, function := range []string{"filter", "exclude", "map"} {
		with("function "+function, usual, `"function":"`+function+`",`)
	}
	with("conflict keep", shaped("conflict"), "")
	with("conflict overwrite", shaped("conflict"), `"onConflict":"overwrite",`)
	with("target new", usual, `"target":"device",`)
	with("target existing", usual, `"target":"link",`)
	with("fields", usual, `"fields":{"place":"site","tier":"tier"},`)
	with("prefix", usual, `"prefix":"device_",`)
	with("default, half miss", func(w *workload.Workload) { w.Hits = 0.5 }, `"default":{"site":"unknown","owner":"${link.ip}"},`)

	for _, param := range []string{"target", "prefix"} {
		var chain []string
		for i := range 5 {
			chain = append(chain, exact.Lookup(fmt.Sprintf(`%q:"t%d_",`, param, i)))
		}
		all = append(all, cell{name: "chain of 5, each with a " + param, Workload: exact, actors: strings.Join(chain, ",")})
	}

	const entry = `{{LookupMap.M}}[${device_id}]`
	actor("DF_LOOKUP per row", "frame", "DF_LOOKUP", `"lookupField":"device_id","map":"M"`)
	actor("DF_LOOKUP frames", "frames", "DF_LOOKUP", `"lookupField":"device_id","map":"M","outputFields":["site","tier"]`)
	actor("DF_CONFIG_FROM_QUERY", "frames", "DF_CONFIG_FROM_QUERY", `"configFrameIndex":1,"configField":"name","valueField":"value","outputMapping":{"limit":"limit"}`)
	actor("lookup-worker", "key", "lookup-worker", `"lookupTable":`+exact.Inline())
	actor("json subscript", "event", "json", `"template":{"seq":"${seq}","site":"`+entry+`['site']"}`)
	actor("json subscript, rows 1000000", "event", "json", `"template":{"seq":"${seq}","site":"`+entry+`['site']"}`)
	all[len(all)-1].Rows = 1_000_000
	actor("merge-read", "event", "merge-read", `"sources":{"device":"`+entry+`"}`)
	actor("instance", "event", "instance", `"merge":true,"attributes":{"scaled":"${value} * 1.5 + ${link.dbm}","gold":"`+entry+`['tier'] == 'gold'"}`)

	with("csv in", shaped("csv"), "")
	with("csv in and out", shaped("csv"), "")
	all[len(all)-1].csvOut = true
	return all
}
