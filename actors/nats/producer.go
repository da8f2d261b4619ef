package nats

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

type producerSettings struct {
	server
	Subject actors.Value `json:"subject" kind:"text" required:"true" doc:"The subject to publish to; a template."`
	Stream  string       `json:"stream" doc:"The JetStream stream that stores the subject; it must exist. Leave it out for Core NATS."`
}

func (s *producerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	checkName(env, "stream", s.Stream)
	dial := func(bool) broker.Dial { return s.dial(s.Stream != "", s.Stream) }
	return broker.Producer{Access: &s.Access, Naming: naming, Topic: s.Subject, Dial: dial}.Build(env)
}

// dial is for Core NATS or, with stored, for JetStream. With no stream, any may store the messages.
func (s *server) dial(stored bool, stream string) broker.Dial {
	return func(context.Context) (broker.Conn, error) {
		l, err := s.connect()
		switch {
		case err != nil:
			return nil, err
		case stored:
			return &streamWriter{link: l, stream: stream}, nil
		}
		return &coreWriter{l, s.Timeout}, nil
	}
}

func message(m *broker.Message) *nats.Msg {
	msg := &nats.Msg{Subject: m.Topic, Data: m.Value}
	for _, h := range m.Headers {
		if msg.Header == nil {
			msg.Header = nats.Header{}
		}
		msg.Header.Add(h.Name, string(h.Value))
	}
	return msg
}

// The server's codes for a message, and for headers, that are too large for the stream.
const messageTooLarge, headersTooLarge jetstream.ErrorCode = 10054, 10097

// refuse notes an error that is the message's fault, and returns any other.
func refuse(m *broker.Message, err error) error {
	api, fromStream := errors.AsType[*jetstream.APIError](err)
	switch {
	case errors.Is(err, nats.ErrMaxPayload), fromStream && (api.ErrorCode == messageTooLarge || api.ErrorCode == headersTooLarge):
		m.Refused = err
	case err != nil:
		return fmt.Errorf("publishing to %q: %w", m.Topic, err)
	}
	return nil
}

// coreWriter implements broker.Conn. It confirms only that the server has read the messages.
type coreWriter struct {
	*link
	timeout time.Duration
}

func (w *coreWriter) Publish(messages []broker.Message, _ func()) error {
	for i := range messages {
		if err := refuse(&messages[i], w.conn.PublishMsg(message(&messages[i]))); err != nil {
			return w.explain(err)
		}
	}
	if err := w.conn.FlushTimeout(w.timeout); err != nil {
		return w.explain(err)
	}
	return w.conn.LastError() // such as a subject that may not be written
}

// streamWriter implements broker.Conn.
type streamWriter struct {
	*link
	stream   string
	subjects atomic.Pointer[[]string] // of the stream, when last asked
}

func (w *streamWriter) Publish(messages []broker.Message, _ func()) error {
	err := w.route(messages)
	if err == nil {
		err = w.store(messages)
	}
	return w.explain(err)
}

// route refuses the subjects that the stream does not store. The server's silence about those would look like an outage.
func (w *streamWriter) route(messages []broker.Message) error {
	subjects, fresh := w.subjects.Load(), false
	stores := func(subject string) bool { return subjects != nil && anyOverlap(*subjects, subject) }
	for i := 0; i < len(messages) && w.stream != ""; i++ {
		m := &messages[i]
		if stores(m.Topic) {
			continue
		}
		if !fresh {
			stream, err := w.js.Stream(context.Background(), w.stream)
			if err != nil {
				return fmt.Errorf("the stream %q: %w", w.stream, err)
			}
			subjects, fresh = &stream.CachedInfo().Config.Subjects, true
			w.subjects.Store(subjects)
		}
		if !stores(m.Topic) {
			m.Refused = broker.TopicError{Topic: m.Topic, Err: fmt.Errorf("the stream %q stores only %q", w.stream, *subjects)}
		}
	}
	return nil
}

func (w *streamWriter) store(messages []broker.Message) (err error) {
	futures := make([]jetstream.PubAckFuture, len(messages))
	once := []jetstream.PublishOpt{jetstream.WithRetryAttempts(0)} // the client's own retries would change the order
	for i := range messages {
		if m := &messages[i]; m.Refused == nil {
			futures[i], err = w.js.PublishMsgAsync(message(m), once...)
			if err = refuse(m, err); err != nil {
				return err
			}
		}
	}
	for i, future := range futures {
		if future == nil {
			continue
		}
		select {
		case <-future.Ok():
		case err = <-future.Err():
			if err = refuse(&messages[i], err); err != nil {
				w.subjects.Store(nil)
				return err
			}
		case <-w.alive.Done():
			return context.Cause(w.alive)
		}
	}
	return nil
}
