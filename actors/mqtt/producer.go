package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

type producerSettings struct {
	server
	Topic    actors.Value `json:"topic" kind:"text" required:"true" doc:"The topic to publish to; a template."`
	ClientID string       `json:"clientId" doc:"How the client identifier starts. Each connection adds a dash and a random suffix, so that it never takes over a consumer's session."`
	Retain   bool         `json:"retain" doc:"Have the broker keep each topic's last message for new subscribers."`
}

func (s *producerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	dial := func(bool) broker.Dial { return s.dial(s.ClientID, writer{qos: byte(s.QoS), retain: s.Retain}) }
	return broker.Producer{Access: &s.Access, Naming: naming, Topic: s.Topic, Dial: dial}.Build(env)
}

// dial keeps no session: after a failure, the whole batch is written again. A clean start
// wipes the session of its identifier, so that is always a new one.
func (s *server) dial(prefix string, manner writer) broker.Dial {
	return func(ctx context.Context) (broker.Conn, error) {
		hello := &paho.Connect{ClientID: "atoll" + rand.Text()[:18], CleanStart: true} // every broker must take 23 letters and digits
		if prefix != "" {
			hello.ClientID = prefix + "-" + rand.Text()[:12]
		}
		l, err := s.connect(ctx, hello, func(*link, *packets.Publish) {})
		if err != nil {
			return nil, err
		}
		w := new(manner)
		w.link = l
		switch most := l.limits.MaximumQoS; {
		case most != nil && *most < w.qos:
			err = fmt.Errorf("the broker takes at most QoS %d, not %d", *most, w.qos)
		case w.retain && !l.limits.RetainAvailable:
			err = errors.New("the broker does not retain messages")
		default:
			return w, nil
		}
		w.Close()
		return nil, err
	}
}

// writer implements broker.Conn. It goes through the session, since the client's Publish either waits for each message or drops the answer.
type writer struct {
	link   *link
	qos    byte
	retain bool
	heard  bool // a message that nobody subscribes to, which the broker drops, counts as refused
}

func (w *writer) Closed() bool { return w.link.isClosed() }
func (w *writer) Close()       { w.link.hangUp() }

func (w *writer) Publish(messages []broker.Message, progress func()) error {
	answers := make([]<-chan packets.ControlPacket, len(messages))
	for i := range messages {
		p := w.packet(&messages[i])
		if messages[i].Refused = w.check(p); messages[i].Refused != nil {
			continue
		}
		var err error
		if w.qos > 0 { // waits while the broker has as many unconfirmed as it allows
			answers[i], err = w.link.AddToSession(context.Background(), p)
		}
		if err == nil {
			_, err = p.WriteTo(w.link.wire)
		}
		if err != nil {
			return w.fail()
		}
		progress()
	}
	if w.link.wire.flush() != nil {
		return w.fail()
	}
	for i, answer := range answers {
		if answer != nil {
			if err := w.settle(&messages[i], <-answer); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) fail() error {
	_ = w.link.wire.Close()
	<-w.link.alive.Done()
	return context.Cause(w.link.alive)
}

func (w *writer) packet(m *broker.Message) *packets.Publish {
	p := &packets.Publish{Topic: m.Topic, Payload: m.Value, QoS: w.qos, Retain: w.retain}
	for _, h := range m.Headers {
		p.Properties = cmp.Or(p.Properties, new(packets.Properties))
		p.Properties.User = append(p.Properties.User, packets.User{Key: h.Name, Value: string(h.Value)})
	}
	return p
}

// maxPacket is the protocol's limit, and maxLevels that of common brokers.
const maxPacket, maxLevels = 256 << 20, 200

// check refuses what a broker would answer by closing the connection.
func (w *writer) check(p *packets.Publish) error {
	if strings.Count(p.Topic, "/") > maxLevels {
		return fmt.Errorf("the topic has more than %d levels", maxLevels)
	}
	limit := int64(maxPacket)
	if stated := w.link.limits.MaximumPacketSize; stated != nil {
		limit = int64(*stated)
	}
	if p.Properties == nil && int64(len(p.Topic)+len(p.Payload))+16 < limit {
		return nil
	}
	size, err := p.WriteTo(io.Discard)
	if size > limit {
		err = fmt.Errorf("the packet has %d bytes, and the broker takes at most %d", size, limit)
	}
	return err
}

// packetTooLarge is not among the standard's answers to a message, but brokers give it.
const packetTooLarge = 0x95

func (w *writer) settle(m *broker.Message, answer packets.ControlPacket) error {
	var code byte
	switch a := answer.Content.(type) {
	case *packets.Puback:
		code = a.ReasonCode
	case *packets.Pubrec:
		code = a.ReasonCode
	case *packets.Pubcomp:
	default:
		return w.fail()
	}
	if code == packets.PubackNoMatchingSubscribers && w.heard {
		m.Refused = fmt.Errorf("nobody subscribes to %q", m.Topic)
	}
	if code < packets.PubackUnspecifiedError {
		return nil
	}
	switch err := reason(code, (&packets.Disconnect{ReasonCode: code}).Reason()); code { // the codes are the same in every packet
	case packets.PubackNotAuthorized, packets.PubackTopicNameInvalid:
		m.Refused = broker.TopicError{Topic: m.Topic, Err: err}
	case packets.PubackPayloadFormatInvalid, packetTooLarge:
		m.Refused = err
	default:
		return fmt.Errorf("publishing to %q: %w", m.Topic, err)
	}
	return nil
}
