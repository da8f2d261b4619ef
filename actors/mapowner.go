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
	failure  error // of the last load
	failures int   // in a row
	retryAt  time.Time
	timer    *time.Timer

	running *pendingLoad
	queued  *pendingLoad // asked for while another ran
}

func (o *mapOwner) receive(message any) {
	switch m := message.(type) {
	case *question:
		m.answer <- o.answer(m.refresh)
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
		for _, p := range []*pendingLoad{o.running, o.queued} {
			if p != nil {
				p.end(ErrStopped, result{err: ErrStopped})
			}
		}
		o.table, o.running, o.queued = nil, nil, nil
	}
}

func (o *mapOwner) answer(refresh bool) answer {
	switch {
	case refresh && o.running != nil:
		if o.queued == nil {
			o.queued = newPendingLoad()
		}
		return answer{pending: o.queued}
	case refresh, o.table == nil && (o.running != nil || !time.Now().Before(o.retryAt)):
	case o.failure != nil || o.Expiration == 0 || time.Since(o.status.LoadedAt) < o.Expiration:
		return answer{result: o.current()}
	case o.Background:
		o.load()
		return answer{result: o.current()}
	}
	o.load()
	return answer{pending: o.running}
}

func newPendingLoad() *pendingLoad { return &pendingLoad{done: make(chan struct{})} }

func (p *pendingLoad) end(own error, served result) {
	p.own, p.served = own, served
	close(p.done)
}

// current is what can be served without a load.
func (o *mapOwner) current() result {
	switch {
	case o.table == nil:
		return result{err: o.failure}
	case o.failure != nil && o.MaxStale > 0 && time.Since(o.status.LoadedAt) >= o.MaxStale:
		return result{err: fmt.Errorf("its values are older than maxStale (%s), and the refresh fails: %w", o.MaxStale, o.failure)}
	}
	return result{table: o.table}
}

func (o *mapOwner) load() {
	if o.running != nil {
		return
	}
	if o.running, o.queued = o.queued, nil; o.running == nil {
		o.running = newPendingLoad()
	}
	o.stopTimer()
	go func(present *lookup.Table) {
		start := time.Now()
		a := o.run(present)
		o.handle.send(loaded{a, time.Since(start)})
	}(o.table)
}

// run does one load, outside the mailbox. It keeps to the timeout even if the load is stuck and does not.
func (o *mapOwner) run(present *lookup.Table) result {
	ctx, cancel := context.WithCancel(o.ctx)
	defer cancel()
	var late <-chan time.Time
	if o.Timeout > 0 {
		late = time.After(o.Timeout)
	}
	ended := make(chan result, 1)
	go func() {
		var a result
		a.err = Protect(func() (err error) {
			a.table, err = o.Load(ctx, present)
			return err
		})
		ended <- a
	}()
	select {
	case a := <-ended:
		if errors.Is(a.err, ErrUnchanged) && present != nil {
			return result{table: present}
		}
		return a
	case <-late:
		return result{err: fmt.Errorf("the load took longer than its timeout of %s", o.Timeout)}
	case <-ctx.Done():
		return result{err: ErrStopped}
	}
}

func (o *mapOwner) finish(l loaded) {
	o.failure, o.status.LoadSeconds = l.err, l.took.Seconds()
	if l.err == nil {
		o.table, o.failures, o.status.LoadedAt = l.table, 0, time.Now()
		o.status.Loads++
		o.Logger.Info("map loaded", "map", o.Name, "rows", o.table.Len(), "bytes", o.table.Bytes(), "took", l.took.String())
	} else {
		o.fail()
	}
	o.running.end(l.err, o.current())
	if o.running = nil; o.queued != nil {
		o.load()
	}
}

func (o *mapOwner) fail() {
	o.failures++
	o.status.FailedLoads++
	pause := backoffTo(30*time.Second, o.failures) // a load costs its source more than a connection does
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
	s.Refreshing = o.running != nil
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
	case s.Refreshing:
		s.State = Loading
	default:
		s.State = Unloaded
	}
	return s
}
