package system

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// route finds where a batch enters, and admits it to that graph's gate.
type route func() (heads []*node, err error)

// into is the route to actors of one graph, for as long as that is open.
func into(heads ...*node) route {
	return func() ([]*node, error) {
		if !heads[0].graph.gate.enter() {
			return nil, ErrClosed
		}
		return heads, nil
	}
}

// stream is the entrance for one origin's batches. It starts a trip for each, and bounds the work in flight.
type stream struct {
	course
	// startOver, if set, makes batches wait out outages for as long as their graph runs, and then enter anew by this route.
	startOver  route
	route      route
	reading    actors.Reading
	source     *node                  // if the origin is an actor
	connection atomic.Pointer[string] // its state, as last logged

	// A batch takes one of the slots for each slotSize of bytes; one that is larger than all of them goes alone.
	budget *semaphore.Weighted
	slots  int64
	last   *turn
	// healthy ends with the first failure as its cause.
	healthy context.Context
	fail    context.CancelCauseFunc
}

const slotSize = 8 * batch.Size

func newStream(c course, r route, key []string) *stream {
	s := &stream{course: c, route: r, slots: int64(max(2*runtime.GOMAXPROCS(0), 4))}
	s.reading = actors.Reading{MaxMessage: c.sys.maxMessage, Key: key}
	s.budget = semaphore.NewWeighted(s.slots)
	s.healthy, s.fail = context.WithCancelCause(context.Background())
	return s
}

// Send implements actors.Inlet.
func (s *stream) Send(ctx context.Context, d actors.Delivery) error {
	cost := min(max(int64(len(d.Batch.Data)/slotSize), 1), s.slots)
	heads, err := s.admit(ctx, cost)
	if err != nil {
		d.Batch.Release()
		return err
	}
	before, mine := s.last, &turn{ended: make(chan struct{})}
	s.last = mine
	go func() {
		heads, mine.err = s.carry(heads, d, before)
		if mine.err != nil {
			s.fail(mine.err)
		}
		if d.Done != nil {
			d.Done(mine.err)
		}
		d.Batch.Release()
		heads[0].graph.gate.leave()
		close(mine.ended)
		s.budget.Release(cost)
	}()
	runtime.Gosched() // the trip runs next, on this core, whose cache has the batch; the source goes on wherever a core is free
	return nil
}

// carry takes a batch on its trip, and returns once the trip before has ended too. It also returns where the batch entered in the end.
func (s *stream) carry(heads []*node, d actors.Delivery, before *turn) ([]*node, error) {
	for {
		t, g := &trip{course: s.course, before: before}, heads[0].graph
		if s.startOver != nil {
			t.patience = g.stopping
		}
		err := actors.Protect(func() error { return t.run(heads, d) })
		if t.awaitTurn() != nil || s.startOver == nil || !errors.Is(err, errGaveUp) {
			return heads, err
		}
		next, gone := s.startOver()
		if gone != nil {
			return heads, err
		}
		g.gate.leave()
		if heads = next; next[0].graph == g {
			return heads, err
		}
	}
}

func (s *stream) admit(ctx context.Context, cost int64) (heads []*node, err error) {
	if err = s.budget.Acquire(ctx, cost); err != nil {
		return nil, err
	}
	if err = context.Cause(s.healthy); err == nil {
		heads, err = s.route()
	}
	if err != nil {
		s.budget.Release(cost)
	}
	return heads, err
}

// Flush implements actors.Inlet.
func (s *stream) Flush() error {
	if s.last == nil {
		return nil
	}
	<-s.last.ended
	return s.last.err
}

// Connected implements actors.Inlet.
func (s *stream) Connected(err error) {
	if s.source == nil {
		return
	}
	s.source.stats.up.Store(new(err == nil))
	state := fmt.Sprint(err)
	switch was := s.connection.Swap(&state); {
	case was != nil && *was == state:
	case err == nil:
		s.sys.logger.Info("connected", "actor", s.source.name)
	default:
		s.sys.logger.Warn("not connected; trying again", "actor", s.source.name, "error", err)
	}
}

// Reading implements actors.Inlet.
func (s *stream) Reading() actors.Reading { return s.reading }

// pour runs a source into the stream until it ends, ctx does, or a batch fails. Then it waits for what is in flight.
func (s *stream) pour(ctx context.Context, source actors.Source) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.healthy, cancel)()
	err := actors.Protect(func() error { return source(ctx, s) })
	if failure := s.Flush(); failure != nil {
		return failure
	}
	return err
}
