package system

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/lookup"
)

// course is what the batches of one origin share: a source, a request or a load.
type course struct {
	sys *System
	ctx context.Context
	// patience, if set, is how long to wait out an unavailable map or sink in place of failing.
	patience context.Context
	to       Output
	// outlet, if set, takes the place of to.Write. It is called out of turn, and awaits that itself.
	outlet func(t *trip, b *batch.Batch) error
}

// trip carries one batch through a graph, depth first, on one goroutine. The trips of an origin run
// side by side until each first needs its turn: at a sink, a serial actor or the output. So order is kept.
type trip struct {
	course
	before *turn // of the trip before this one, until that has ended

	seen     []snapshot
	tables   []*lookup.Table
	rejected []actors.Rejection
	refused  map[[2]int]bool // the places of those, since a message that fans out may fail many times
	held     int             // bytes of the batches that actors have made and that are still in use

	seenRoom   [4]snapshot
	tablesRoom [4]*lookup.Table
}

// turn is the end of a trip, which the next one waits for.
type turn struct {
	ended chan struct{}
	err   error
}

// snapshot is the version of a map that a trip keeps to, so that no message sees two.
type snapshot struct {
	name  string
	table *lookup.Table
}

// awaitTurn waits until the earlier trips have ended, and fails if one did.
func (t *trip) awaitTurn() error {
	if t.before == nil {
		return nil
	}
	<-t.before.ended
	return t.before.err
}

// run takes a delivery through the graph, entering at heads, and hands over what was rejected.
func (t *trip) run(heads []*node, d actors.Delivery) error {
	b := d.Batch
	messages, bytes := int64(b.Len()), int64(len(b.Data))
	t.sys.inFlight.add(messages, bytes)
	defer t.sys.inFlight.add(-messages, -bytes)

	t.seen, t.tables = t.seenRoom[:0], t.tablesRoom[:0]
	b.Check(t.sys.maxMessage)
	for _, f := range b.Faults {
		t.rejected = append(t.rejected, actors.Rejection{Source: b.Source, Line: f.Line, Input: f.Input, Err: f.Err})
	}
	if len(b.Faults) > 0 {
		heads[0].stats.in.Add(uint64(len(b.Faults)))
		heads[0].stats.rejected.Add(uint64(len(b.Faults)))
	}
	err := t.forward(heads, b, false)
	if earlier := t.awaitTurn(); earlier != nil {
		return earlier
	}
	if err == nil && len(t.rejected) > 0 {
		err = t.setAside(d)
	}
	return err
}

// forward sends b to each of some actors. With spent, nothing after them will read it.
func (t *trip) forward(to []*node, b *batch.Batch, spent bool) error {
	if b.Len() == 0 {
		return nil
	}
	if len(to) == 0 {
		return t.output(b)
	}
	for i, n := range to {
		if err := t.visit(n, b, spent && i == len(to)-1); err != nil {
			return err
		}
	}
	return nil
}

func (t *trip) output(b *batch.Batch) error {
	if t.outlet != nil {
		return t.outlet(t, b)
	}
	if err := t.awaitTurn(); err != nil {
		return err
	}
	if t.to.Write == nil {
		return errors.New("a message reached the output, and nothing takes it: end the graph in a sink, or set an Output")
	}
	return t.to.Write(b)
}

func (t *trip) visit(n *node, in *batch.Batch, spent bool) error {
	n.stats.in.Add(uint64(in.Len()))
	if n.Sink != nil || n.Serial {
		if err := t.awaitTurn(); err != nil {
			return err
		}
	}
	if n.Process == nil && n.Sink == nil { // a source, or a sink that is left out
		n.stats.out.Add(uint64(in.Len()))
		return t.forward(n.next, in, spent)
	}
	for from, count := 0, in.Len(); from < count; {
		var done actors.Outcome
		if err := t.persist(func() (err error) {
			done, err = t.attempt(n, in, from)
			return err
		}); err != nil {
			return err
		}
		for _, r := range done.Rejected {
			t.reject(n, in, r)
		}
		if len(done.Rejected) > 0 {
			n.stats.rejected.Add(uint64(len(done.Rejected)))
		}
		if from = done.Next; n.Sink != nil {
			n.stats.out.Add(uint64(in.Len() - len(done.Rejected)))
			if len(n.next) == 0 {
				return nil
			}
			return t.forward(n.next, in, spent)
		}
		n.stats.out.Add(uint64(done.Out.Len()))
		size := len(done.Out.Data)
		if t.held += size; spent && from == count && t.held > mostHeld {
			in.Shed()
		}
		err := t.forward(n.next, done.Out, true)
		t.held -= size
		if done.Out.Release(); err != nil {
			return err
		}
	}
	return nil
}

// mostHeld is the size past which a trip frees each actor's output as soon as it can, in place of reusing it.
const mostHeld = 8 << 20

func (t *trip) reject(n *node, in *batch.Batch, r actors.Rejected) {
	line, input := in.Origin(r.Index)
	// Inputs are slices of one buffer, so the capacity left tells apart those of one line.
	if place := [2]int{line, cap(input)}; !t.refused[place] {
		if t.refused == nil {
			t.refused = map[[2]int]bool{}
		}
		t.refused[place] = true
		t.rejected = append(t.rejected, actors.Rejection{Source: in.Source, Line: line, Actor: n.name, Input: input, Err: r.Err})
	}
}

// attempt asks the maps that n needs, and then has a worker do a piece of the batch. While it waits for a map, it holds no worker.
func (t *trip) attempt(n *node, in *batch.Batch, from int) (done actors.Outcome, err error) {
	if t.ctx.Err() != nil {
		return done, context.Cause(t.ctx)
	}
	t.tables = t.tables[:0]
	for i := range n.Needs {
		table, err := t.table(n, i)
		if err != nil {
			return done, err
		}
		t.tables = append(t.tables, table)
	}
	done = n.work(actors.Task{Context: t.ctx, In: in, From: from, Tables: t.tables, MaxMessage: t.sys.maxMessage})
	if n.Sink != nil && t.ctx.Err() == nil {
		n.stats.up.Store(new(done.Err == nil))
	}
	if done.Err != nil {
		return done, &actors.UnavailableError{What: n.name, Err: done.Err}
	}
	return done, nil
}

// table returns the trip's version of the map for need i of n.
func (t *trip) table(n *node, i int) (table *lookup.Table, err error) {
	need := &n.Needs[i]
	at := slices.IndexFunc(t.seen, func(s snapshot) bool { return s.name == need.Map })
	switch {
	case need.Table != nil: // it has one version, and was checked with the spec
		return n.maps[i].Table(t.ctx)
	case at >= 0:
		table = t.seen[at].table
		if err = n.check(need, table); err != nil {
			t.seen = slices.Delete(t.seen, at, at+1) // only a newer version can end the wait
		}
		return table, err
	case n.maps[i] != nil:
		table, err = n.maps[i].Table(t.ctx)
	default:
		if table, err = t.sys.Table(t.ctx, need.Map); errors.Is(err, ErrNotFound) {
			err = &actors.UnavailableError{What: fmt.Sprintf("map %q", need.Map), Err: errors.New("it is no longer in the spec")}
		}
	}
	if err == nil {
		err = n.check(need, table)
	}
	if err == nil {
		t.seen = append(t.seen, snapshot{need.Map, table})
	}
	return table, err
}

func (n *node) check(need *actors.Need, table *lookup.Table) error {
	if err := need.Check(table); err != nil {
		return &actors.UnavailableError{What: fmt.Sprintf("map %q, as %s uses it", need.Map, n.name), Err: err}
	}
	return nil
}

// errGaveUp marks the failure of a patient trip that was stopped while it waited.
var errGaveUp = errors.New("stopped while waiting")

// persist calls try once or, for a patient origin, until it succeeds. Only the earliest trip keeps trying.
func (t *trip) persist(try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if err == nil || t.patience == nil {
			return err
		}
		if earlier := t.awaitTurn(); earlier != nil {
			return earlier
		}
		if t.patience.Err() == nil && failures&(failures-1) == 0 {
			t.sys.logger.Warn("messages are waiting, and will be tried again", "attempt", failures, "error", err)
		}
		if actors.Sleep(t.patience, actors.Backoff(failures)) != nil {
			return fmt.Errorf("%w for %w", errGaveUp, err)
		}
	}
}

// setAside hands over the rejected messages in the order of the input.
func (t *trip) setAside(d actors.Delivery) error {
	rejected := t.rejected
	slices.SortStableFunc(rejected, func(a, b actors.Rejection) int { return a.Line - b.Line })
	for i := range rejected {
		rejected[i].Source, rejected[i].Err = t.sys.secrets.Text(rejected[i].Source), t.sys.secrets.Error(rejected[i].Err)
	}
	return t.persist(func() error {
		switch {
		case d.DeadLetter != nil:
			return d.DeadLetter(t.ctx, rejected)
		case t.to.Reject != nil:
			return t.to.Reject(rejected)
		}
		for _, r := range rejected {
			if err := r.Log(t.ctx, t.sys.logger, "message rejected"); err != nil {
				return err
			}
		}
		return nil
	})
}
