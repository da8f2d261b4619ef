package nats

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/actors/internal/broker"
)

type consumerSettings struct {
	server
	Subject    string        `json:"subject" doc:"The subject to read, wildcards allowed. For JetStream it is the filter of a new durable, and the whole stream if not given."`
	Stream     string        `json:"stream" doc:"The JetStream stream; it must exist. Leave it out for Core NATS."`
	Durable    string        `json:"durable" doc:"The name of the JetStream consumer, which copies share. One that exists is used as it is."`
	AckWait    time.Duration `json:"ackWait" doc:"For a new durable: how long after a copy dies its messages go to the others; 30s if not given."`
	Queue      string        `json:"queue" doc:"For Core NATS: a queue group, in which copies share the messages."`
	DeadLetter string        `json:"deadLetter" doc:"The subject for rejected messages; with JetStream, a stream must store it. Without it they go to the --rejects file, or to the log."`
}

func (s *consumerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	checkName(env, "stream", s.Stream)
	checkName(env, "durable", s.Durable)
	checkName(env, "queue", s.Queue)
	naming.CheckFilter(env, "subject", s.Subject)
	naming.CheckDeadLetter(env, s.DeadLetter, s.Subject)
	stored := env.Param("stream").Present()
	switch {
	case stored && !env.Param("durable").Present():
		env.Problem("durable", `"durable" is required with "stream"`)
	case stored && s.Queue != "":
		env.Problem("queue", `is for Core NATS; on JetStream, copies share the "durable"`)
	case !stored && (s.Durable != "" || s.AckWait != 0):
		env.Problem("stream", `"stream" is required with "durable" or "ackWait"; without all three the consumer is Core NATS, which may lose messages`)
	case !stored && s.Subject == "":
		env.Problem("subject", `"subject" is required`)
	}
	if stored {
		return broker.Consumer[jetstream.Msg]{
			Access: &s.Access, Topic: cmp.Or(s.Subject, s.Stream), Session: s.pull, DeadLetter: s.DeadLetter, Dial: s.dial(true, ""),
			Size:     func(m jetstream.Msg) int { return len(m.Data()) },
			Add:      func(b *batch.Batch, m jetstream.Msg) { b.Add(m.Data()) },
			Original: func(m jetstream.Msg) broker.Message { return broker.Message{Topic: m.Subject(), Value: m.Data()} },
		}.Build(env)
	}
	return broker.Consumer[*nats.Msg]{
		Access: &s.Access, Topic: s.Subject, Session: s.listen, DeadLetter: s.DeadLetter, Dial: s.dial(false, ""),
		Size:     func(m *nats.Msg) int { return len(m.Data) },
		Add:      func(b *batch.Batch, m *nats.Msg) { b.Add(m.Data) },
		Original: func(m *nats.Msg) broker.Message { return broker.Message{Topic: m.Subject, Value: m.Data} },
	}.Build(env)
}

// listen is a session on Core NATS. That has no back-pressure: past 64 MiB of waiting messages the client drops them, and says so.
func (s *consumerSettings) listen(ctx context.Context, feed *broker.Feed[*nats.Msg]) error {
	l, err := s.connect()
	if err != nil {
		return err
	}
	defer l.Close()
	pumping, end := broker.While(context.WithoutCancel(ctx), l.alive)
	defer end(nil)
	queue := make(chan *nats.Msg, 256)
	sub, err := l.conn.QueueSubscribe(s.Subject, s.Queue, func(m *nats.Msg) {
		select {
		case queue <- m:
		case <-pumping.Done():
		}
	})
	if err == nil {
		sub.SetClosedHandler(func(string) { close(queue) }) // after the last message
		err = cmp.Or(l.conn.FlushTimeout(s.Timeout), l.conn.LastError())
	}
	if err != nil {
		return fmt.Errorf("subscribing to %q: %w", s.Subject, l.explain(err))
	}
	feed.Connected(nil)
	// A stop ends the subscription, and what has arrived until then is still sent on.
	defer context.AfterFunc(ctx, func() {
		_ = sub.Drain() // fails only with the connection, which ends pumping
		if actors.Sleep(pumping, broker.LeaveLimit) == nil {
			end(context.DeadlineExceeded)
		}
	})()
	err = feed.Pump(pumping, queue, func([]*nats.Msg) {})
	if ctx.Err() == nil {
		return cmp.Or(err, l.explain(nats.ErrConnectionClosed))
	}
	if err != nil {
		feed.Logger.Warn("the stop could not send on all that had arrived, and Core NATS does not deliver it again", "error", err)
	}
	return context.Cause(ctx)
}
