package httpapi

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// deadline is a request's context with two limits: on the time that actors work on it, and on
// its time in all. The system polls Err before each actor, and calls Done only to wait for a map or a
// sink. So the time between two polls is work unless Done was called, and most requests need no timer.
type deadline struct {
	context.Context
	start       time.Time
	work, total time.Duration

	polled, worked atomic.Int64 // durations
	waited         atomic.Bool  // since the last poll

	once   sync.Once
	armed  atomic.Bool
	timed  context.Context // ends with the request's own, at the latest
	cancel context.CancelCauseFunc
}

func (d *deadline) arm() {
	d.once.Do(func() {
		watch(d.Context)
		d.timed, d.cancel = context.WithCancelCause(d.Context)
		timer := time.AfterFunc(d.total-time.Since(d.start), func() { d.expire("the request", d.total) })
		context.AfterFunc(d.timed, func() { timer.Stop() })
		d.armed.Store(true)
	})
}

func (d *deadline) expire(what string, limit time.Duration) {
	d.cancel(fmt.Errorf("%s took longer than its limit of %s: %w", what, limit, context.DeadlineExceeded))
}

func (d *deadline) current() context.Context {
	if d.armed.Load() {
		return d.timed
	}
	return d.Context
}

func (d *deadline) Done() <-chan struct{} {
	d.waited.Store(true)
	d.arm()
	return d.timed.Done()
}

func (d *deadline) Err() error {
	now := int64(time.Since(d.start))
	if now > int64(10*time.Millisecond) { // by now it matters whether the client is still there
		d.arm()
	}
	if last := d.polled.Swap(now); last > 0 && !d.waited.Swap(false) && d.worked.Add(now-last) > int64(d.work) {
		d.arm()
		d.expire("the actors' work", d.work)
	}
	return d.current().Err()
}

// Value is how context.Cause finds the cause.
func (d *deadline) Value(key any) any { return d.current().Value(key) }
