package actors

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/atoll/atoll/actors/batch"
)

// SendRows sends the rows that produce emits, in full batches, numbered from 1 under the name source.
func SendRows(ctx context.Context, in Inlet, source string, produce func(emit func(row []byte) error) error) error {
	b, count := batch.New(), 0
	send := func() error {
		full := b
		full.Source, b = source, batch.New()
		return in.Send(ctx, Delivery{Batch: full})
	}
	err := produce(func(row []byte) error {
		start := len(b.Data)
		b.Data, count = append(b.Data, row...), count+1
		if b.Mark(start, len(b.Data), count); b.Full() {
			return send()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return send()
}

// SendBatches sends the batches that read fills, until it returns an error; io.EOF is
// the normal end. If ctx ends while read is blocked, it returns without waiting for it.
func SendBatches(ctx context.Context, in Inlet, read func(*batch.Batch) error) error {
	ended := make(chan error, 1)
	var sending sync.Mutex // held to send, so that none starts after this call has returned
	gone := false
	defer func() {
		sending.Lock()
		defer sending.Unlock()
		gone = true
	}()
	send := func(b *batch.Batch) error {
		sending.Lock()
		defer sending.Unlock()
		if gone {
			return context.Canceled
		}
		return in.Send(ctx, Delivery{Batch: b})
	}
	go func() {
		ended <- Protect(func() error {
			for {
				b := batch.New()
				readErr := read(b)
				if err := cmp.Or(send(b), readErr); err != nil {
					return err
				}
			}
		})
	}()
	select {
	case err := <-ended:
		if err == io.EOF { // a wrapped EOF is a stream that was cut
			return nil
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
