// Package loadgen replays messages at a target, and measures the rate and the latency.
package loadgen

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/atoll/atoll/actors"
)

// Plan says how to replay.
type Plan struct {
	Duration time.Duration
	// Rate is in messages a second; zero is flat out.
	Rate        float64
	Concurrency int
	// Batch is the number of messages in one call.
	Batch int
}

// Target takes the messages of one call, and returns how many of them failed, and why.
type Target func(ctx context.Context, messages [][]byte) (failed int, err error)

// Report is what a replay measured. Latency is that of a call, in milliseconds.
type Report struct {
	Messages  int64   `json:"messages"`
	Failed    int64   `json:"failed"`
	Seconds   float64 `json:"seconds"`
	PerSecond float64 `json:"messagesPerSecond"`
	P50       float64 `json:"p50Ms"`
	P99       float64 `json:"p99Ms"`
	P999      float64 `json:"p999Ms"`
	Max       float64 `json:"maxMs"`
	// Unsent counts the messages that were due at a fixed rate and had not been sent by the end.
	Unsent int64 `json:"unsent"`
	// PeakMemory is in bytes, and is left for the caller to fill in.
	PeakMemory int64  `json:"peakMemoryBytes"`
	FirstError string `json:"firstError,omitzero"`
}

// grace is how long the calls that are under way at the end get to finish.
const grace = 30 * time.Second

type replay struct {
	Plan
	target   Target
	messages [][]byte // with the first Batch again at the end, so that a call is one slice
	count    int64
	start    time.Time

	calls  atomic.Int64 // that have been claimed
	pacing sync.Mutex   // held by the one worker that waits for the next call to be due

	mu      sync.Mutex
	latency *hdrhistogram.Histogram
	report  Report
}

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(24*time.Hour), 2) }

// Run replays messages, over and over, until the plan's duration is up or ctx ends.
//
// At a fixed rate, latency counts from when a call was due, not from when it was
// made, so a stall shows in every call that it held up, even one never made.
func Run(ctx context.Context, p Plan, messages [][]byte, target Target) Report {
	r := &replay{Plan: p, target: target, messages: messages[:len(messages):len(messages)], count: int64(len(messages)), latency: newHistogram(), start: time.Now()}
	for i := range p.Batch {
		r.messages = append(r.messages, messages[i%len(messages)])
	}
	calls, cancel := context.WithTimeout(ctx, p.Duration+grace)
	defer cancel()
	var workers sync.WaitGroup
	for range p.Concurrency {
		workers.Go(func() { r.work(calls) })
	}
	workers.Wait()
	took := time.Since(r.start)
	if p.Rate > 0 {
		took = max(took, min(p.Duration, r.due(r.calls.Load())))
		r.chargeUnsent(min(took, p.Duration), took)
	}
	ms := func(percent float64) float64 { return float64(r.latency.ValueAtPercentile(percent)) / 1e6 }
	r.report.Seconds, r.report.PerSecond = took.Seconds(), float64(r.report.Messages-r.report.Failed)/took.Seconds()
	r.report.P50, r.report.P99, r.report.P999, r.report.Max = ms(50), ms(99), ms(99.9), ms(100)
	return r.report
}

func (r *replay) due(call int64) time.Duration {
	return time.Duration(min(float64(call)*float64(r.Batch)/r.Rate, 1e9) * float64(time.Second))
}

// chargeUnsent records the calls that were due before end and never made, as late as they were at now.
func (r *replay) chargeUnsent(end, now time.Duration) {
	first, due := r.calls.Load(), int64(math.Ceil(end.Seconds()*r.Rate/float64(r.Batch)))
	r.report.Unsent = max(due-first, 0) * int64(r.Batch)
	for call, step := first, (due-first)/10_000+1; call < due; call += step {
		_ = r.latency.RecordValues(int64(now-r.due(call)), min(step, due-call)) // within the histogram's range
	}
}

// next claims a call and waits until it is due. It returns the time that its latency counts from.
func (r *replay) next(ctx context.Context) (call int64, from time.Duration, ok bool) {
	if r.Rate == 0 {
		from = time.Since(r.start)
		return r.calls.Add(1) - 1, from, from < r.Duration && ctx.Err() == nil
	}
	r.pacing.Lock()
	defer r.pacing.Unlock()
	if from = r.due(r.calls.Load()); max(from, time.Since(r.start)) >= r.Duration {
		return 0, 0, false
	}
	// A timer may be a millisecond late, which is more than most calls take, so the last stretch is spun.
	if early := from - time.Since(r.start) - 2*time.Millisecond; early > 0 {
		_ = actors.Sleep(ctx, early)
	}
	for ctx.Err() == nil && time.Since(r.start) < from {
		runtime.Gosched()
	}
	if ctx.Err() != nil {
		return 0, 0, false
	}
	return r.calls.Add(1) - 1, from, true
}

func (r *replay) work(ctx context.Context) {
	latency := newHistogram()
	var sent, failed int64
	var firstErr error
	for call, from, ok := r.next(ctx); ok; call, from, ok = r.next(ctx) {
		n, err := r.target(ctx, r.messages[call*int64(r.Batch)%r.count:][:r.Batch])
		if errors.Is(ctx.Err(), context.Canceled) {
			break // an interrupt is no failure of the target
		}
		_ = latency.RecordValue(int64(time.Since(r.start) - from)) // within the histogram's range
		sent, failed, firstErr = sent+int64(r.Batch), failed+int64(n), cmp.Or(firstErr, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latency.Merge(latency)
	r.report.Messages, r.report.Failed = r.report.Messages+sent, r.report.Failed+failed
	if firstErr != nil && r.report.FirstError == "" {
		r.report.FirstError = firstErr.Error()
	}
}
