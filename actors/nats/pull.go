package nats

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

const (
	// A copy pulls only while it holds fewer messages and bytes than this.
	maxHeld, maxHeldBytes = 4000, 8 << 20
	pullCount             = 1000
	// A pull is never abandoned, or what is on the wire would wait for AckWait. So this is how long a stop can take.
	pullWait = 500 * time.Millisecond
)

// holder has the messages that were pulled and not yet acknowledged, oldest first.
type holder struct {
	mu       sync.Mutex
	messages []jetstream.Msg
	bytes    int
	freed    chan struct{}
}

// pull is a session on JetStream.
func (s *consumerSettings) pull(ctx context.Context, feed *broker.Feed[jetstream.Msg]) error {
	l, err := s.connect()
	if err != nil {
		return err
	}
	defer l.Close()
	session, end := broker.While(ctx, l.alive)
	defer end(nil)
	consumer, err := s.durable(session, l.js, feed.Logger)
	if err != nil {
		return l.explain(err)
	}
	feed.Connected(nil)

	held := &holder{freed: make(chan struct{}, 1)}
	go held.reportProgress(l.alive, &consumer.CachedInfo().Config)
	queue := make(chan jetstream.Msg, maxHeld+pullCount) // so that whatever has arrived is held, and reported on
	var puller sync.WaitGroup
	puller.Go(func() { end(held.fill(session, l, consumer, queue)) })
	err = feed.Pump(session, queue, held.acknowledge)
	end(err)
	puller.Wait()
	if ctx.Err() != nil {
		feed.Flush()
	}
	for _, m := range held.all() {
		_ = m.Nak() // hands it back at once; failing that, AckWait does
	}
	if flushed := l.conn.FlushTimeout(s.Timeout); flushed != nil && ctx.Err() != nil {
		feed.Logger.Warn("the last acknowledgements were not confirmed, so some messages may be read again", "error", flushed)
	}
	return err
}

// fill pulls into queue until ctx ends or a pull fails.
func (h *holder) fill(ctx context.Context, l *link, consumer jetstream.Consumer, queue chan<- jetstream.Msg) error {
	c := consumer.CachedInfo().Config
	// A limit below the size of one message would stop the stream at it.
	bytes := atMost(max(maxHeldBytes, 2*int(l.conn.MaxPayload())), c.MaxRequestMaxBytes)
	wait := atMost(pullWait, c.MaxRequestExpires)
	for h.awaitRoom(ctx) {
		began := time.Now()
		pulled, err := consumer.Fetch(atMost(pullCount, c.MaxRequestBatch), jetstream.FetchMaxBytes(bytes), jetstream.FetchMaxWait(wait))
		if err != nil {
			return l.explain(err)
		}
		count := 0
		for m := range pulled.Messages() {
			h.hold(m)
			queue <- m
			count++
		}
		// A durable that is gone may give no answer at all, and a pull then runs out on the client's own clock.
		if err = pulled.Error(); err == nil && count == 0 && time.Since(began) >= wait+time.Second {
			_, err = consumer.Info(ctx)
		}
		if err != nil {
			return l.explain(fmt.Errorf("pulling from the durable %q: %w", c.Name, err))
		}
		if count == 0 && time.Since(began) < wait/2 {
			return fmt.Errorf("the next message is larger than the %d bytes that the durable %q lets one pull have", bytes, c.Name)
		}
	}
	return context.Cause(ctx)
}

func (h *holder) awaitRoom(ctx context.Context) bool {
	for ctx.Err() == nil {
		h.mu.Lock()
		room := len(h.messages) < maxHeld && h.bytes < maxHeldBytes
		h.mu.Unlock()
		if room {
			return true
		}
		select {
		case <-h.freed:
		case <-ctx.Done():
		}
	}
	return false
}

func (h *holder) hold(m jetstream.Msg) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages, h.bytes = append(h.messages, m), h.bytes+len(m.Data())
}

func (h *holder) all() []jetstream.Msg {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.messages)
}

// acknowledge takes the oldest messages.
func (h *holder) acknowledge(done []jetstream.Msg) {
	bytes := 0
	for _, m := range done {
		_ = m.Ack() // if the connection is gone, the message comes again
		bytes += len(m.Data())
	}
	h.mu.Lock()
	h.messages, h.bytes = slices.Delete(h.messages, 0, len(done)), h.bytes-bytes
	h.mu.Unlock()
	select {
	case h.freed <- struct{}{}:
	default:
	}
}

// reportProgress keeps the server from delivering again what waits here for a map or a sink.
func (h *holder) reportProgress(ctx context.Context, c *jetstream.ConsumerConfig) {
	ackWait := slices.Min(append([]time.Duration{c.AckWait}, c.BackOff...))
	for actors.Sleep(ctx, max(ackWait/4, 10*time.Millisecond)) == nil {
		for _, m := range h.all() {
			_ = m.InProgress()
		}
	}
}
