package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// The headers that a dead letter gets: why it was rejected, and where it was read.
const (
	errorHeader  = "atoll-error"
	sourceHeader = "atoll-source"
)

// bury writes dead letters. One that the broker will never take is logged whole, so that it neither blocks the stream nor vanishes.
func (f *Feed[R]) bury(ctx context.Context, records []R, rejected []actors.Rejection) error {
	letters := make([]Message, len(rejected))
	for i, r := range rejected {
		m := f.consumer.Original(records[r.Line-1])
		m.Headers = slices.DeleteFunc(m.Headers, func(h batch.Header) bool { return h.Name == errorHeader || h.Name == sourceHeader })
		m.Headers = append(m.Headers, header(errorHeader, r.Cause()), header(sourceHeader, m.Topic))
		m.Topic = f.consumer.DeadLetter
		letters[i] = m
	}
	if err := f.letters.publish(letters, true); err != nil {
		return fmt.Errorf("writing dead letters: %w", err)
	}
	for i, m := range letters {
		if r := rejected[i]; m.Refused != nil {
			original := f.consumer.Original(records[r.Line-1])
			r.Source, r.Input = original.Topic, original.Value
			if err := r.Log(ctx, f.lastLog.With("refusal", m.Refused), "the broker refuses this dead letter, so it is kept only here"); err != nil {
				return fmt.Errorf("logging a dead letter that the broker refuses: %w", err)
			}
		}
	}
	return nil
}

// header makes text fit for any protocol. A cause may quote the message, and so hold anything.
func header(name, text string) batch.Header {
	return batch.Header{Name: name, Value: []byte(strings.Map(func(r rune) rune {
		if !Printable(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), 2048)]))}
}
