package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/atoll/atoll/actors/batch"
)

// Message is a record of a broker.
type Message struct {
	Topic string
	Value []byte
	batch.Envelope
	// Refused is set by Conn.Publish if the broker will never take the message.
	Refused error
}

// TopicError is a refusal that is about the topic: it does not exist, or may not be written.
// It rejects a message that chose its topic. For a topic that the spec fixes, it is an outage.
type TopicError struct {
	Topic string
	Err   error
}

func (e TopicError) Error() string { return fmt.Sprintf("cannot write to %q: %v", e.Topic, e.Err) }
func (e TopicError) Unwrap() error { return e.Err }

// Conn is a connection to publish on. Many goroutines use it at once.
type Conn interface {
	// Publish writes messages in order, and returns once each is confirmed or refused.
	// Where that takes many round trips, it calls progress after each.
	Publish(messages []Message, progress func()) error
	// Closed reports whether the connection is known to be gone.
	Closed() bool
	// Close makes every Publish return. It may be called again.
	Close()
}

// Dial opens a Conn. ctx is only for the call.
type Dial func(ctx context.Context) (Conn, error)

// publisher connects when it is first used, and again after a failure.
type publisher struct {
	dial    Dial
	timeout time.Duration

	dialing singleflight.Group // all who wait share one attempt, and so one timeout
	mu      sync.Mutex
	conn    Conn
}

func (p *publisher) current() Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conn
}

func (p *publisher) connect() (Conn, error) {
	_, err, _ := p.dialing.Do("", func() (none any, err error) {
		if old := p.current(); old != nil && !old.Closed() {
			return none, nil
		}
		p.close()
		ctx, cancel := context.WithTimeout(context.Background(), p.timeout)
		defer cancel()
		conn, err := p.dial(ctx)
		if err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.conn = conn
		}
		return none, err
	})
	return p.current(), err
}

// publish takes no context: one caller that gives up must not fail the writes of the others. The timeout bounds it.
func (p *publisher) publish(messages []Message, fixedTopic bool) error {
	conn, err := p.connect()
	if err != nil {
		return err
	}
	watchdog := time.AfterFunc(p.timeout, conn.Close)
	err = conn.Publish(messages, func() { watchdog.Reset(p.timeout) })
	if stalled := !watchdog.Stop(); stalled && err != nil {
		return fmt.Errorf("the broker did not confirm a write within %v", p.timeout)
	}
	for i := 0; err == nil && fixedTopic && i < len(messages); i++ {
		if refusal, ok := errors.AsType[TopicError](messages[i].Refused); ok {
			err = refusal
		}
	}
	return err
}

func (p *publisher) close() {
	if conn := p.current(); conn != nil {
		conn.Close()
	}
}
