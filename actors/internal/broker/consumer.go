package broker

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

const (
	// BatchRecords and batchBytes bound a batch. It is larger than a file's, since each costs a round trip at the sink.
	BatchRecords = 4096
	batchBytes   = 6 * batch.Size
)

// LeaveLimit keeps emptying a subscription within the time that a stop is given.
const LeaveLimit = 20 * time.Second

// Consumer describes a source that reads records of type R.
type Consumer[R any] struct {
	Access *Access
	// Topic is what is read, as the spec gives it.
	Topic string
	// Session connects and feeds the graph until ctx ends or the connection fails. It is then called again, unless the error is Fatal.
	Session func(ctx context.Context, feed *Feed[R]) error
	// Size is the bytes of a record.
	Size func(record R) int
	// Add puts a record in a batch, with Add or Refuse.
	Add func(b *batch.Batch, record R)
	// Envelope, if set, returns what a record carries on to a producer.
	Envelope func(record R) batch.Envelope
	// Original returns a record as it arrived. Its Topic says where from.
	Original func(record R) Message
	// DeadLetter, if not empty, is the topic for rejected records, which is reached with Dial.
	DeadLetter string
	Dial       Dial
}

// Feed is the way from a consumer's sessions into the graph.
type Feed[R any] struct {
	// Logger hides secrets, and names the topic.
	Logger *slog.Logger

	consumer *Consumer[R]
	in       actors.Inlet
	letters  publisher
	lastLog  *slog.Logger // for rejections, which name their own source
	failures atomic.Int32
}

// Fatal marks an error that connecting again would not cure.
type Fatal struct{ Err error }

func (e Fatal) Error() string { return e.Err.Error() }
func (e Fatal) Unwrap() error { return e.Err }

// Build returns the actor.
func (c Consumer[R]) Build(env *actors.Env) actors.Actor {
	logger := env.Logger()
	return actors.Actor{Endless: true, Source: func(ctx context.Context, in actors.Inlet) error {
		f := &Feed[R]{Logger: logger.With("source", c.Topic), lastLog: logger, consumer: &c, in: in,
			letters: publisher{dial: c.Dial, timeout: c.Access.Timeout}}
		defer f.letters.close()
		defer f.Flush()
		return f.run(ctx)
	}}
}

func (f *Feed[R]) run(ctx context.Context) error {
	for {
		err := f.consumer.Session(ctx, f)
		if _, fatal := errors.AsType[Fatal](err); fatal || ctx.Err() != nil {
			return err
		}
		f.Connected(err)
		if err := actors.Sleep(ctx, actors.Backoff(int(f.failures.Add(1)))); err != nil {
			return err
		}
	}
}

// Connected reports that records can now arrive or, with an error, why not.
func (f *Feed[R]) Connected(err error) { f.in.Connected(err) }

// Flush waits until every batch is done. The system hears of a failure by itself.
func (f *Feed[R]) Flush() { _ = f.in.Flush() }

// Refuse puts a record in b as rejected.
func Refuse(b *batch.Batch, input []byte, cause error) {
	b.Faults = append(b.Faults, batch.Fault{Line: b.Len() + len(b.Faults) + 1, Input: input, Err: cause})
}

// Fit returns how many of records make the next batch.
func (f *Feed[R]) Fit(records []R) (count int) {
	for size := 0; count < len(records) && !full(count, size); count++ {
		size += f.consumer.Size(records[count])
	}
	return count
}

func full(count, size int) bool { return count >= BatchRecords || size >= batchBytes }

// Send starts records on their way as one batch. If it succeeds, done is called later, in
// order, with whether they may be acknowledged. After one false, all are false.
func (f *Feed[R]) Send(ctx context.Context, records []R, done func(ok bool)) error {
	b := batch.New()
	b.Source = f.consumer.Topic
	for _, record := range records {
		f.consumer.Add(b, record)
	}
	if envelope := f.consumer.Envelope; envelope != nil {
		b.Envelopes = make([]batch.Envelope, len(records))
		for i, record := range records {
			b.Envelopes[i] = envelope(record)
		}
	}
	d := actors.Delivery{Batch: b, Done: func(err error) {
		f.failures.Store(0)
		done(err == nil)
	}}
	if f.consumer.DeadLetter != "" {
		d.DeadLetter = func(ctx context.Context, rejected []actors.Rejection) error { return f.bury(ctx, records, rejected) }
	}
	err := f.in.Send(ctx, d)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return Fatal{err}
}

// pumpDepth is the number of batches that Pump has under way. A broker lets only so many
// records go unacknowledged, and a few large batches use that window better than many small ones.
const pumpDepth = 3

// Pump sends what is waiting in queue, batch by batch, until ctx ends or queue is closed. ack gets each batch that is through.
func (f *Feed[R]) Pump(ctx context.Context, queue <-chan R, ack func(records []R)) error {
	underWay := make(chan struct{}, pumpDepth)
	for ctx.Err() == nil {
		select {
		case underWay <- struct{}{}:
		case <-ctx.Done():
		}
		records := f.gather(ctx, queue)
		if len(records) == 0 {
			break
		}
		if err := f.Send(ctx, records, func(ok bool) {
			if ok {
				ack(records)
			}
			<-underWay
		}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// gather waits for one record, and takes those behind it that have arrived too.
func (f *Feed[R]) gather(ctx context.Context, queue <-chan R) []R {
	if ctx.Err() != nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return nil
	case first, open := <-queue:
		if !open {
			return nil
		}
		records := append(make([]R, 0, min(1+len(queue), BatchRecords)), first)
		for size := f.consumer.Size(first); len(queue) > 0 && !full(len(records), size); {
			record := <-queue
			records, size = append(records, record), size+f.consumer.Size(record)
		}
		return records
	}
}

// While returns a context that ends with ctx, or with the connection that alive stands for, and has that cause.
func While(ctx, alive context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
