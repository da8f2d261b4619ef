package system

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// teller gathers the messages told to one actor into batches of whatever is waiting.
type teller struct {
	stream *stream
	giveUp context.CancelFunc // on an unavailable map or sink

	mu      sync.Mutex
	waiting *batch.Batch
	taken   chan struct{} // closed when the waiting batch has been taken
	pumping bool
	pumps   sync.WaitGroup
	lost    error // why a batch could not be sent
	ended   error
}

// Tell sends one message in at the actor, and does not wait for the result, which goes to
// the system's Output, in order. It waits only while too much is in flight. Told messages
// wait out an unavailable map or sink. Once one has failed, Tell and Close say why.
func (a *Actor) Tell(ctx context.Context, message []byte) error {
	t, err := a.teller()
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.waiting != nil && t.waiting.Full() && ctx.Err() == nil {
		taken := t.taken
		t.mu.Unlock()
		select {
		case <-taken:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	if err := cmp.Or(t.ended, t.lost, context.Cause(t.stream.healthy), context.Cause(ctx)); err != nil {
		return a.sys.hide(err)
	}
	if t.waiting == nil {
		t.waiting, t.taken = batch.New(), make(chan struct{})
	}
	if t.waiting.Add(message); !t.pumping {
		t.pumping = true
		t.pumps.Go(t.pump)
	}
	return nil
}

func (a *Actor) teller() (*teller, error) {
	s := a.sys
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if _, err := a.heads(s.state.Load()); err != nil {
		return nil, err
	}
	t := s.tellers[a.name]
	if t == nil {
		t = new(teller)
		c := course{sys: s, ctx: s.running, to: s.output}
		c.patience, t.giveUp = context.WithCancel(s.running)
		t.stream, s.tellers[a.name] = newStream(c, a.enter, nil), t
	}
	return t, nil
}

func (t *teller) pump() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.waiting != nil {
		b := t.waiting
		t.waiting = nil
		close(t.taken)
		t.mu.Unlock()
		err := t.stream.Send(t.stream.ctx, actors.Delivery{Batch: b})
		t.mu.Lock()
		t.lost = cmp.Or(t.lost, err)
	}
	t.pumping = false
}

// finishTelling lets the messages told to some actors go through, without waiting out any more outages, and says if any did not.
func (s *System) finishTelling(of func(name string) bool) error {
	var ending []*teller
	s.mu.Lock()
	for name, t := range s.tellers {
		if of(name) {
			ending = append(ending, t)
			delete(s.tellers, name)
		}
	}
	s.mu.Unlock()
	var failures []error
	for _, t := range ending {
		t.mu.Lock()
		t.ended = ErrClosed
		t.mu.Unlock()
		t.giveUp()
		t.pumps.Wait()
		failures = append(failures, cmp.Or(t.stream.Flush(), t.lost))
	}
	return errors.Join(failures...)
}
