package system

import (
	"context"
	"fmt"
	"sync"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// teller gathers the messages told to one actor into batches of whatever is waiting.
type teller struct {
	stream  *stream
	sending []*node // where the batch that is being sent enters
	failed  sync.Once

	mu      sync.Mutex
	waiting *batch.Batch
	heads   []*node       // where that enters; it has a place in their graph, so no drain can pass it by
	taken   chan struct{} // closed when it has been taken
	pumping bool
}

// Tell sends one message in at the actor, and does not wait for the result, which goes to
// the system's Output, in order. It waits only while too much is in flight.
//
// Told messages wait out an unavailable map or sink, and after a reload start over in the
// new graph. If some fail all the same, that is logged, and the next Tell and Close say why.
func (a *Actor) Tell(ctx context.Context, message []byte) error {
	heads, err := a.enter()
	if err != nil {
		return err
	}
	defer heads[0].graph.gate.leave()
	t, err := a.teller()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.waiting != nil && (t.waiting.Full() || t.heads[0] != heads[0]) && ctx.Err() == nil {
		taken := t.taken
		t.mu.Unlock()
		select {
		case <-taken:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if t.waiting == nil {
		t.waiting, t.heads, t.taken = batch.New(), heads, make(chan struct{})
		heads[0].graph.gate.stay()
	}
	if t.waiting.Add(message); !t.pumping {
		t.pumping = true
		go t.pump()
	}
	return nil
}

// teller returns the actor's teller. One that has failed says why, and gives way to a new one.
func (a *Actor) teller() (*teller, error) {
	s := a.sys
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tellers[a.name]
	if t == nil {
		t = new(teller)
		t.stream = newStream(course{sys: s, ctx: s.running, to: s.output}, func() ([]*node, error) {
			t.sending[0].graph.gate.stay()
			return t.sending, nil
		}, nil)
		t.stream.startOver, s.tellers[a.name] = a.enter, t
	}
	if err := context.Cause(t.stream.healthy); err != nil {
		delete(s.tellers, a.name)
		return nil, s.hide(err)
	}
	return t, nil
}

func (t *teller) pump() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.waiting != nil {
		b := t.waiting
		t.waiting, t.sending = nil, t.heads
		close(t.taken)
		t.mu.Unlock()
		t.note(t.stream.Send(t.stream.ctx, actors.Delivery{Batch: b, Done: t.note}))
		t.sending[0].graph.gate.leave()
		t.mu.Lock()
	}
	t.sending, t.heads, t.pumping = nil, nil, false
}

func (t *teller) note(err error) {
	if err != nil {
		t.failed.Do(func() { t.stream.sys.noteFailure(fmt.Errorf("told messages were lost: %w", err)) })
	}
}
