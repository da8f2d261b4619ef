// Package actors holds the map actor and the actor types that specs name.
//
// An actor type is a struct of settings whose Build method returns what the actor
// does. Package system supplies the rest: mailboxes, links, order, flow control and metrics.
// It alone needs Scope, Built, Need, NewJob, Outcome, Lookups and NewMap.
package actors

import (
	"context"
	"errors"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/lookup"
)

// Type is a kind of actor that a spec can name.
type Type struct {
	Name string
	// Doc says in a sentence what it does.
	Doc string
	// IO marks a type that reaches outside the process or makes its own messages. A restricted spec may not use it.
	IO bool
	// Settings returns a pointer to a new struct, whose tagged fields are filled from the actor's params.
	Settings func() Settings
}

// Settings are the params of one actor. The fields' tags declare them:
//
//	json:"name" doc:"what it means" required:"true" default:"5m" enum:"a,b" min:"1" secret:"true"
//
// A field is a string, bool, number, time.Duration, struct or Value, or a pointer, slice or map of those.
type Settings interface {
	// Build checks the settings and returns the actor. It does no I/O, and reports
	// problems on env. It is called even if some settings were bad; those are zero.
	Build(env *Env) Actor
}

// Value is a setting that is kept as the JSON that the spec gives.
type Value = settings.Node

// Actor is what one actor does. Exactly one of Process, Source and Sink is set.
type Actor struct {
	// Process handles message i of job.In, and emits any number of messages.
	// An error or a panic rejects that message. It runs on many goroutines at once.
	Process func(job *Job, i int) error
	// Serial makes Process run on one goroutine at a time and see each source's messages in order.
	Serial bool

	// Source makes messages.
	Source Source
	// Endless marks a source that runs until it is stopped. Its messages wait out an unavailable map or sink.
	Endless bool
	// Files are the files that a source reads, which a map can watch, or that a sink writes.
	Files []string

	// Sink delivers all of job.In, and returns once that is confirmed. It rejects a
	// message that can never be delivered. An error means that the sink is unavailable;
	// it may then be given the same batch again. Batches of one source come one at a time, in order.
	Sink func(job *Job) error

	// Close, if set, is called once the last message has gone through.
	Close func() error

	keyColumns []string
	sets       func(field string) bool     // whether the actor sets a top-level field, whatever the message had
	plan       func([]*lookup.Table) *plan // if the actor knows which names of a message it touches
	trusted    bool                        // emits valid JSON by construction
}

// Source sends messages until it has no more or ctx is done. Ending for ctx is no failure.
type Source func(ctx context.Context, in Inlet) error

// Inlet is where a source's messages enter the graph. Send and Flush are for one goroutine at a time.
type Inlet interface {
	// Send starts a batch on its way, and waits only while too much is in flight. It takes
	// the batch over even if it fails, which it does for ctx, or once an earlier batch has.
	Send(ctx context.Context, d Delivery) error
	// Flush waits until each batch sent so far is done, and returns the first failure.
	Flush() error
	// Connected reports the state of a source's connection, for the log and the metrics: nil, or why it is down.
	Connected(err error)
	// Reading says what the messages are wanted for.
	Reading() Reading
}

// Delivery is a batch from a source, with the source's part in acknowledging it.
type Delivery struct {
	Batch *batch.Batch
	// DeadLetter, if set, keeps the batch's rejected messages in place of the
	// system's handler. For an endless source it is called until it succeeds.
	DeadLetter func(ctx context.Context, rejected []Rejection) error
	// Done, if set, is called once for each batch that Send accepted, in order. With nil,
	// every message is delivered, filtered out or kept as rejected, and may be acknowledged.
	// After an error, every later batch fails too.
	Done func(err error)
}

// Reading is what a source should know about the use of its messages.
type Reading struct {
	// MaxMessage is the limit on the bytes of one message.
	MaxMessage int
	// Key names the columns by which to find the header of a CSV.
	Key []string
	// KeyRequired means that the messages are the rows of a map, so each must have Key.
	KeyRequired bool
	// Current means that a map holds just what this source sent in its last run.
	// If nothing has changed since, the source may send nothing and return ErrUnchanged.
	Current bool
}

// ErrUnchanged tells a map to keep its table as if it had loaded it again.
var ErrUnchanged = errors.New("the source has not changed")

// Builtin returns the types that every system has. Connectors are in subpackages, and are linked only if named.
func Builtin() []Type {
	return []Type{
		lookupType, frameLookupType, frameConfigType, workerType,
		mergeReadType, jsonType, instanceType,
		fileType, httpType, generatorType, logType,
	}
}
