package system

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// Actor is a place to send messages into a system. It goes by name, so it stays good across a reload.
type Actor struct {
	sys   *System
	name  string // empty for the input of the system's own spec
	graph []string
}

// Actor returns the actor with that name, or ErrNotFound.
func (s *System) Actor(name string) (*Actor, error) {
	if _, err := s.state.Load().node(name); err != nil {
		return nil, err
	}
	return &Actor{sys: s, name: name}, nil
}

// Input returns the entrance of the system's own spec: the actors that nothing
// links to, sources aside. It gives ErrNotFound if there is none.
func (s *System) Input() (*Actor, error) {
	input := &Actor{sys: s}
	if _, err := input.heads(s.state.Load()); err != nil {
		return nil, err
	}
	return input, nil
}

func (st *state) node(name string) (*node, error) {
	if n := st.nodes[name]; n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("actor %q: %w", name, ErrNotFound)
}

// Name is the actor's name.
func (a *Actor) Name() string { return a.name }

// Spawned names all the actors that were spawned with this one, if it came from Spawn.
func (a *Actor) Spawned() []string { return a.graph }

// Reading is what a source should know to read messages for this actor.
func (a *Actor) Reading() actors.Reading {
	heads, _ := a.heads(a.sys.state.Load())
	return actors.Reading{MaxMessage: a.sys.maxMessage, Key: firstKey(heads, nil)}
}

func (a *Actor) heads(st *state) ([]*node, error) {
	if a.name != "" {
		n, err := st.node(a.name)
		if err != nil {
			return nil, err
		}
		return n.alone[:], nil
	}
	if len(st.graph.heads) == 0 {
		return nil, fmt.Errorf("an actor that takes input: %w", ErrNotFound)
	}
	return st.graph.heads, nil
}

// enter is the route to the actor as it is now.
func (a *Actor) enter() ([]*node, error) {
	for {
		st := a.sys.state.Load()
		heads, err := a.heads(st)
		switch {
		case err != nil || heads[0].graph.gate.enter():
			return heads, err
		case st == a.sys.state.Load():
			return nil, ErrClosed
		}
	}
}

// Ask sends one message in at the actor, and returns the graph's output: nil for
// none, or one JSON value, or several on lines of their own. A message that is set
// aside gives an *actors.Rejection, and a map or sink that cannot serve an *actors.UnavailableError.
func (a *Actor) Ask(ctx context.Context, message []byte) ([]byte, error) {
	b := batch.New()
	b.Add(message)
	var reply []byte
	err := a.AskBatch(ctx, b, Output{
		Write: func(out *batch.Batch) error {
			reply = append(reply, out.Lines()...)
			return nil
		},
		Reject: func(rejected []actors.Rejection) error {
			first := rejected[0]
			first.Input = bytes.Clone(first.Input)
			return &first
		},
	})
	if b.Release(); err != nil || reply == nil {
		return nil, err
	}
	return reply[:len(reply)-1], nil
}

// AskBatch sends the messages of b in at the actor, on the caller's goroutine, and
// returns once they have gone through. It is much faster than an Ask for each. The caller keeps b.
func (a *Actor) AskBatch(ctx context.Context, b *batch.Batch, to Output) error {
	heads, err := a.enter()
	if err != nil {
		return err
	}
	defer heads[0].graph.gate.leave()
	t := trips.Get().(*trip)
	t.course = course{sys: a.sys, ctx: ctx, to: to}
	err = t.run(heads, actors.Delivery{Batch: b})
	*t = trip{}
	trips.Put(t)
	return a.sys.hide(err)
}

var trips = sync.Pool{New: func() any { return new(trip) }}

// Feed runs a source into the actor, on all cores and in order, until it ends and
// its messages have gone through. If ctx ends first, they are given up.
func (a *Actor) Feed(ctx context.Context, source actors.Source, to Output) error {
	err := newStream(course{sys: a.sys, ctx: ctx, to: to}, a.enter, a.Reading().Key).pour(ctx, source)
	return a.sys.hide(cmp.Or(err, context.Cause(ctx)))
}

// hide takes the secrets out of an error's text. A rejection has been through that.
func (s *System) hide(err error) error {
	if _, ok := errors.AsType[*actors.Rejection](err); ok {
		return err
	}
	return s.secrets.Error(err)
}
