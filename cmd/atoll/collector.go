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
	read := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	live, scanned, freed := max(read(0), 4<<20), read(1), read(2)
	// A small process can spare more to save time than one whose size matters.
	headroom := max(32<<20-live/8, 4<<20, live/64, min(scanned, live))
	if freed < 16<<20 { // the first load, which makes next to no garbage
		headroom = max(headroom, live/2)
	}
	debug.SetGCPercent(int(headroom * 100 / live))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
