// Package batch holds the unit of work that actors pass on: messages as raw
// JSON in one buffer. A single message is a batch of one.
package batch

import (
	"fmt"
	"sync"

	"github.com/atoll/atoll/internal/rawjson"
)

const (
	// Size is the number of bytes at which a batch is full. A message is never split, so one may be larger.
	Size = 128 << 10
	// MaxMessage is the default limit on the bytes of one message.
	MaxMessage = 64 << 20

	maxCount = 4096
)

// Batch is a run of messages from one source. One goroutine uses it at a time.
type Batch struct {
	// Source names where the messages came from: a file, a URL or a topic.
	Source string
	// Data is the buffer that the messages lie in. A reader may fill it directly and call Mark.
	Data []byte
	// Faults are the records that the source could not turn into messages.
	Faults []Fault
	// Envelopes, if a source sets them, has one entry for each call of Add.
	Envelopes []Envelope

	spans  []span
	parent *Batch // the batch whose messages these were made from

	added *rawjson.NameSet

	indexed bool
	depth   int
	values  []rawjson.Value
	scanner rawjson.Scanner
	lines   []byte
}

type span struct {
	start, end int
	from       int  // the line in a source's batch; else the parent's message
	extends    bool // the text is that of the parent's object, with members added at the end
}

// Fault is a record that is not a valid message.
type Fault struct {
	Line  int
	Input []byte
	Err   error
}

// Envelope is what a broker's record carries beside its message.
type Envelope struct {
	Key     []byte
	Headers []Header
}

// Header is one header of a broker's record.
type Header struct {
	Name  string
	Value []byte
}

// TooLargeError says that a message is past the size limit.
type TooLargeError struct{ Limit int }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than the limit of %d bytes (--max-message)", e.Limit)
}

var pool = sync.Pool{New: func() any { return new(Batch) }}

// New returns an empty batch. Release it when done, to spare the collector.
func New() *Batch { return pool.Get().(*Batch) }

// Release gives up the batch and every slice that it returned.
func (b *Batch) Release() {
	if cap(b.Data)+cap(b.lines) > 16*Size {
		return
	}
	clear(b.values)
	b.scanner.Reset()
	b.Source, b.Faults, b.Envelopes, b.parent, b.added, b.indexed, b.depth = "", nil, nil, nil, nil, false, 0
	b.Data, b.spans, b.values = b.Data[:0], b.spans[:0], b.values[:0]
	pool.Put(b)
}

// Add appends a copy of message. Its line is its position, counted from 1.
func (b *Batch) Add(message []byte) {
	start := len(b.Data)
	b.Data = append(append(b.Data, message...), '\n')
	b.Mark(start, len(b.Data)-1, len(b.spans)+len(b.Faults)+1)
}

// Mark makes Data[start:end] the next message, found on that line of the source.
func (b *Batch) Mark(start, end, line int) {
	b.spans = append(b.spans, span{start: start, end: end, from: line})
	b.indexed = false
}

// Len is the number of messages.
func (b *Batch) Len() int { return len(b.spans) }

// Full reports whether the batch should be sent on before more is added.
func (b *Batch) Full() bool { return len(b.Data) >= Size || len(b.spans)+len(b.Faults) >= maxCount }

// At returns message i.
func (b *Batch) At(i int) []byte {
	if b.indexed {
		return b.values[i].Data
	}
	return b.Data[b.spans[i].start:b.spans[i].end]
}

// Lines returns the messages, each followed by a newline.
func (b *Batch) Lines() []byte {
	if b.parent != nil {
		return b.Data
	}
	b.lines = b.lines[:0]
	for i := range b.spans {
		b.lines = append(append(b.lines, b.At(i)...), '\n')
	}
	return b.lines
}

// Origin returns the line and the bytes with which message i entered the graph.
func (b *Batch) Origin(i int) (line int, input []byte) {
	for ; b.parent != nil; b = b.parent {
		i = b.spans[i].from
	}
	s := b.spans[i]
	return s.from, b.Data[s.start:s.end]
}

// Envelope returns what came with the record that message i was made from, if anything.
func (b *Batch) Envelope(i int) Envelope {
	if len(b.Envelopes) == 0 {
		return Envelope{}
	}
	line, _ := b.Origin(i)
	return b.Envelopes[line-1]
}
