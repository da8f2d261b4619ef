package actors

import (
	"bytes"
	"context"
	"fmt"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/expression"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/template"
	"github.com/atoll/atoll/lookup"
)

// pieceSize is the output at which an actor pauses for that to be sent on, so
// that memory stays flat however much larger its output is than its input.
const pieceSize = 8 * batch.Size

// Task is what package system asks of an actor: to go through In, starting at From.
type Task struct {
	Context context.Context
	In      *batch.Batch
	From    int
	// Tables has a table for each of the actor's Needs.
	Tables     []*lookup.Table
	MaxMessage int
}

// Outcome is what came of a Task.
type Outcome struct {
	// Out is what the actor emitted; the caller releases it. A sink has none.
	Out *batch.Batch
	// Next is the first message that is still to do.
	Next     int
	Rejected []Rejected
	// Err says why a sink is unavailable.
	Err error
}

// Rejected is a message of a Task that an actor failed on.
type Rejected struct {
	Index int
	Err   error
}

// Job is an actor's work on one batch, and the scratch space that it reuses for the next.
type Job struct {
	Task

	actor    *Built
	lookups  *Lookups
	values   []rawjson.Value
	out      *batch.Batch
	rejected []Rejected
	verify   bool // what is emitted may be invalid or too deep

	refs           template.Run
	machine        expression.Machine
	matcher        lookup.Matcher
	messages, rows window
	match          match
	element        [1]rawjson.Value // what references see in place of the message
	plan           *plan
	tally          tally
	merger         rawjson.Merger
	scanner        rawjson.Scanner
	buffers        [2][]byte
	memo           []byte // something that holds for the whole task, once an actor has set it
}

// NewJob returns a job for one of an actor's workers. Its lookups are added to lookups.
func NewJob(actor *Built, lookups *Lookups) *Job {
	j := &Job{actor: actor, lookups: lookups}
	j.tally.conflict = j.tally.addConflict
	return j
}

// Run does the job's Task, or as much as makes one piece of output.
func (j *Job) Run() (o Outcome) {
	var reads, adds *rawjson.NameSet
	if j.actor.plan != nil {
		j.plan = j.actor.plan(j.Tables)
		reads, adds = &j.plan.touched, &j.plan.added
	}
	if j.actor.refs.Used() {
		j.values = j.In.Values()
	} else if j.actor.Sink == nil {
		j.values = j.In.Locate(reads)
	}
	j.refs.Start(j.actor.refs, j.Tables, j.values, j.MaxMessage)
	if j.actor.Sink != nil {
		o.Next, o.Err = j.In.Len(), Protect(func() error { return j.actor.Sink(j) })
	} else {
		depth := j.In.Depth()
		for _, t := range j.Tables {
			depth = max(depth, t.Depth()+1)
		}
		depth += j.actor.nest
		if j.verify = depth > rawjson.MaxDepth || !j.actor.trusted; j.verify {
			depth = rawjson.MaxDepth
		}
		j.out = j.In.Derive(depth, adds)
		for o.Next = j.From; j.more(o.Next); {
			o.Next = j.process(o.Next)
		}
	}
	o.Out, o.Rejected = j.out, j.rejected
	j.finish()
	return o
}

func (j *Job) more(i int) bool { return i < len(j.values) && len(j.out.Data) < pieceSize }

// process goes on from message i until the piece is full or a message panics.
func (j *Job) process(i int) (next int) {
	emitted := 0
	defer func() {
		if cause := recover(); cause != nil {
			j.out.Truncate(emitted)
			j.Reject(i, fmt.Errorf("panic: %v", cause))
			j.messages.reset()
			j.refs.Start(j.actor.refs, j.Tables, j.values, j.MaxMessage)
			next = i + 1
		}
	}()
	for ; j.more(i); i++ {
		emitted = j.out.Len()
		if err := j.actor.Process(j, i); err != nil {
			j.out.Truncate(emitted)
			j.Reject(i, err)
		}
	}
	return i
}

// finish reports the counts, and lets go of all that belongs to the task, so that an idle actor pins no old table.
func (j *Job) finish() {
	j.tally.flush(j.lookups)
	j.refs.Stop()
	j.messages.reset()
	j.rows.reset()
	j.match, j.element[0], j.plan = match{}, rawjson.Value{}, nil
	j.scanner.Reset()
	j.Task, j.values, j.out, j.rejected, j.memo, j.merger.Protect = Task{}, nil, nil, nil, nil, nil
	for i, buffer := range j.buffers {
		if cap(buffer) > pieceSize {
			j.buffers[i] = nil
		}
	}
}

// Reject sets message i aside. It is for sinks; Process returns its error.
func (j *Job) Reject(i int, err error) { j.rejected = append(j.rejected, Rejected{i, err}) }

// Emit sends on a copy of message, as made from message i. It fails if that is not JSON or is past a limit.
func (j *Job) Emit(i int, message []byte) error {
	return j.put(i, append(j.out.Data, rawjson.Trim(message)...), false)
}

// AppendText appends t, filled in for message i. If check is set, it must accept the text of each reference.
func (j *Job) AppendText(dst []byte, t *Text, i int, check func(text []byte) error) ([]byte, error) {
	return j.refs.AppendText(dst, t, i, check)
}

// put emits the message that was appended to j.out.Data; see batch.Put.
func (j *Job) put(i int, data []byte, extends bool) error {
	if err := j.fits(data); err != nil {
		return err
	}
	if j.verify {
		start := len(j.out.Data)
		j.scanner.Reset()
		if err := j.scanner.Scan(new(rawjson.Value), data[start:]); err != nil {
			return fmt.Errorf("the result is %w", err)
		}
		if j.scanner.Multiline() {
			data = rawjson.AppendCompact(data[:start], bytes.Clone(data[start:]))
		}
	}
	j.out.Put(data, i, extends)
	return nil
}

// fits checks the size of the message that is being appended to j.out.Data.
func (j *Job) fits(data []byte) error {
	if len(data)-len(j.out.Data) > j.MaxMessage {
		return batch.TooLargeError{Limit: j.MaxMessage}
	}
	return nil
}

// Protect calls f, and turns a panic into an error.
func Protect(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return f()
}
