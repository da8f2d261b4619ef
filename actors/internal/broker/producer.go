package broker

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/atoll/atoll/actors"
)

// Producer describes a sink that publishes each message.
type Producer struct {
	Access *Access
	Naming *Naming
	// Topic is the template of the topic.
	Topic actors.Value
	// Envelopes has each message carry the key and headers that it came with. Key, if present, is the template of another key.
	Envelopes bool
	Key       actors.Value
	// Dial is told whether all messages go to one topic.
	Dial func(fixedTopic bool) Dial
}

type sink struct {
	Producer
	publisher
	topic, key *actors.Text
	sample     string // the topic, with filler for each reference
	fixed      bool
}

// Build compiles the templates, and returns the actor.
func (p Producer) Build(env *actors.Env) actors.Actor {
	s := &sink{Producer: p}
	if p.Topic.Present() {
		s.topic = env.Text(p.Topic)
		s.sample, s.fixed = s.topic.Sample("x")
		if p.Naming.CheckName(env, p.Naming.Noun, s.sample); string(p.Topic.Raw) == `""` {
			p.Topic.Failf("must not be empty")
		}
	}
	if p.Key.Present() {
		s.key = env.Text(p.Key)
	}
	s.dial, s.timeout = p.Dial(s.fixed), p.Access.Timeout
	return actors.Actor{Sink: s.write, Close: func() error {
		s.close()
		return nil
	}}
}

var messagePool Pool[Message]

func (s *sink) write(job *actors.Job) error {
	room := messagePool.Get(job.In.Len())
	defer messagePool.Put(room)
	messages, places := room[:0], make([]int, 0, job.In.Len())
	var scratch []byte
	for i := range job.In.Len() {
		m := Message{Topic: s.sample, Value: job.In.At(i)}
		var err error
		if scratch, err = s.address(&m, job, i, scratch); err != nil {
			job.Reject(i, err)
			continue
		}
		messages, places = append(messages, m), append(places, i)
	}
	if len(messages) == 0 {
		return nil
	}
	if err := s.publish(messages, s.fixed); err != nil {
		return err
	}
	for k := range messages {
		if messages[k].Refused != nil {
			job.Reject(places[k], messages[k].Refused)
		}
	}
	return nil
}

// address gives m the topic and the envelope for message i.
func (s *sink) address(m *Message, job *actors.Job, i int, scratch []byte) (_ []byte, err error) {
	if s.Envelopes {
		m.Envelope = job.In.Envelope(i)
	}
	if s.key != nil {
		if scratch, err = job.AppendText(scratch[:0], s.key, i, nil); err != nil {
			return scratch, err
		}
		m.Key = slices.Concat(scratch) // empty text is no key
	}
	if s.fixed {
		return scratch, nil
	}
	if scratch, err = job.AppendText(scratch[:0], s.topic, i, s.Naming.checkPart); err != nil {
		return scratch, err
	}
	if m.Topic = string(scratch); bytes.HasPrefix(scratch, []byte("$")) && s.sample[0] != '$' {
		return scratch, fmt.Errorf("a message cannot choose a %s that starts with $, since those are the broker's own", s.Naming.Noun)
	}
	return scratch, s.Naming.check(m.Topic, false)
}
