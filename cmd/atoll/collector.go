package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector sets the heap's headroom after each collection, unless GOGC is set.
//
// By default Go lets the heap double, which beside large tables wastes as much memory
// again. Tables hold no pointers, so collecting costs only as much as the rest of the heap.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/heap/frees:bytes"}}
	metrics.Read(samples)
	live, scanned, freed := max(samples[0].Value.Uint64(), 4<<20), samples[1].Value.Uint64(), samples[2].Value.Uint64()
	headroom := max(6<<20, live/48, min(2*scanned, live))
	if freed < 16<<20 { // the first load, which makes next to no garbage
		headroom = max(24<<20, live/2)
	}
	debug.SetGCPercent(int(headroom * 100 / live))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
