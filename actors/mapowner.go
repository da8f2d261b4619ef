package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/atoll/atoll/lookup"
)

// mapOwner is the state of a map actor. Only its mailbox touches it, and it
// lives outside the actor instance, so that a restart keeps the table.
type mapOwner struct {
	MapConfig
	handle *Map
	ctx    context.Context

	table    *lookup.Table
	status   MapStatus
	loading  bool
	failure  error // of the last load
	failures int   // in a row
	retryAt  time.Time
	timer    *time.Timer

	waiting []*question // for the load that runs
	queued  []*question // for the load after it
}

func (o *mapOwner) receive(message any) {
	switch m := message.(type) {
	case *question:
		o.answer(m)
	case loaded:
		o.finish(m)
	case statusQuestion:
		m <- o.report()
	case retry:
		if o.failure != nil || o.table == nil {
			o.load()
		}
	case changed:
		o.load()
	case stop:
		o.stopTimer()
		for _, q := range append(o.waiting, o.queued...) {
			q.answer <- answer{err: ErrStopped}
		}
		o.table, o.waiting, o.queued = nil, nil, nil
	}
}

func (o *mapOwner) answer(q *question) {
	switch {
	case q.refresh && o.loading:
		o.queued = append(o.queued, q)
	case q.refresh, o.table == nil && (o.loading || !time.Now().Before(o.retryAt)):
		o.wait(q)
	case o.failure != nil || o.Expiration == 0 || time.Since(o.status.LoadedAt) < o.Expiration:
		q.answer <- o.current()
	case o.Background:
		o.load()
		q.answer <- o.current()
	default:
		o.wait(q)
	}
}

func (o *mapOwner) wait(q *question) {
	o.waiting = append(o.waiting, q)
	o.load()
}

// current is what can be served without a load.
func (o *mapOwner) current() answer {
	switch {
	case o.table == nil:
		return answer{err: o.failure}
	case o.failure != nil && o.MaxStale > 0 && time.Since(o.status.LoadedAt) >= o.MaxStale:
		return answer{err: fmt.Errorf("its values are older than maxStale (%s), and the refresh fails: %w", o.MaxStale, o.failure)}
	}
	return answer{table: o.table}
}

func (o *mapOwner) load() {
	if o.loading {
		return
	}
	o.loading = true
	o.stopTimer()
	go func(present *lookup.Table) {
		start := time.Now()
		a := o.run(present)
		o.handle.send(loaded{a, time.Since(start)})
	}(o.table)
}

// run does one load, outside the mailbox. It keeps to the timeout even if the load is stuck and does not.
func (o *mapOwner) run(present *lookup.Table) answer {
	ctx, cancel := context.WithCancel(o.ctx)
	defer cancel()
	var late <-chan time.Time
	if o.Timeout > 0 {
		late = time.After(o.Timeout)
	}
	result := make(chan answer, 1)
	go func() {
		var a answer
		a.err = Protect(func() (err error) {
			a.table, err = o.Load(ctx, present)
			return err
		})
		result <- a
	}()
	select {
	case a := <-result:
		if errors.Is(a.err, ErrUnchanged) && present != nil {
			return answer{table: present}
		}
		return a
	case <-late:
		return answer{err: fmt.Errorf("the load took longer than its timeout of %s", o.Timeout)}
	case <-ctx.Done():
		return answer{err: ErrStopped}
	}
}

func (o *mapOwner) finish(l loaded) {
	o.loading, o.failure, o.status.LoadSeconds = false, l.err, l.took.Seconds()
	if l.err == nil {
		o.table, o.failures, o.status.LoadedAt = l.table, 0, time.Now()
		o.status.Loads++
		o.Logger.Info("map loaded", "map", o.Name, "rows", o.table.Len(), "bytes", o.table.Bytes(), "took", l.took.String())
	} else {
		o.fail()
	}
	for _, q := range o.waiting {
		if q.refresh {
			q.answer <- l.answer
		} else {
			q.answer <- o.current()
		}
	}
	if o.waiting, o.queued = o.queued, nil; len(o.waiting) > 0 {
		o.load()
	}
}

func (o *mapOwner) fail() {
	o.failures++
	o.status.FailedLoads++
	pause := Backoff(o.failures)
	o.retryAt = time.Now().Add(pause)
	if o.table != nil || o.Preload {
		o.timer = time.AfterFunc(pause, func() { o.handle.send(retry{}) })
	}
	if o.table == nil {
		o.Logger.Error("map failed to load", "map", o.Name, "error", o.failure)
	} else {
		o.Logger.Warn("map is stale: its refresh failed, and the last good values stay", "map", o.Name, "error", o.failure)
	}
}

func (o *mapOwner) stopTimer() {
	if o.timer != nil {
		o.timer.Stop()
	}
}

func (o *mapOwner) report() MapStatus {
	s := o.status
	s.Refreshing = o.loading
	if o.table != nil {
		s.Rows, s.Bytes = o.table.Len(), o.table.Bytes()
	}
	switch {
	case o.failure != nil:
		s.State, s.LastError = Stale, o.failure.Error()
		if o.current().err != nil {
			s.State = Failed
		}
	case o.table != nil:
		s.State = Ready
	case o.loading:
		s.State = Loading
	default:
		s.State = Unloaded
	}
	return s
}
