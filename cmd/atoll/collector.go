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
	const least = 16 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64(), 4<<20)
	headroom := max(least, live/16, min(2*samples[1].Value.Uint64(), live))
	debug.SetGCPercent(int(headroom * 100 / live))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
