package loadgen

import (
	"context"
	"runtime/metrics"
	"time"

	"github.com/atoll/atoll/actors"
)

// OwnMemory is the memory that this process has from the system and has not given back.
func OwnMemory(context.Context) int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// Peak reads a gauge four times a second while work runs, and returns the highest reading.
func Peak(ctx context.Context, gauge func(context.Context) int64, work func()) int64 {
	ctx, cancel := context.WithCancel(ctx)
	peak := make(chan int64)
	go func(highest int64) {
		for actors.Sleep(ctx, 250*time.Millisecond) == nil {
			highest = max(highest, gauge(ctx))
		}
		peak <- highest
	}(gauge(ctx))
	work()
	cancel()
	return <-peak
}
