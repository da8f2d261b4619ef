package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

type producerSettings struct {
	cluster
	Topic actors.Value `json:"topic" kind:"text" required:"true" doc:"The topic to write to; a template."`
	Key   actors.Value `json:"key" kind:"text" doc:"The record's key; a template, where empty text means no key. Without it, the key of the incoming record."`
}

func (s *producerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	return broker.Producer{Access: &s.Access, Naming: naming, Topic: s.Topic, Envelopes: true, Key: s.Key, Dial: s.dial}.Build(env)
}

// dial keeps the client's defaults of idempotent writes that all in-sync replicas confirm.
func (c *cluster) dial(fixedTopic bool) broker.Dial {
	return func(ctx context.Context) (broker.Conn, error) {
		opts := []kgo.Opt{kgo.ProducerBatchMaxBytes(int32(c.MaxRecordBytes)), kgo.UnknownTopicRetries(2)}
		if fixedTopic { // text from a message never creates a topic
			opts = append(opts, kgo.AllowAutoTopicCreation())
		}
		client, err := c.client(opts...)
		if err != nil {
			return nil, err
		}
		if err := c.reach(ctx, client); err != nil {
			client.Close()
			return nil, err
		}
		return &writer{client: client}, nil
	}
}

// writer implements broker.Conn.
type writer struct {
	client  *kgo.Client
	sifting sync.RWMutex // held alone while looking for a bad record, so that no other caller's shares its batch
	spent   atomic.Bool  // the client has met a missing topic, and would ask about it for ever
	closing sync.Once
}

func (w *writer) Closed() bool { return w.client.Context().Err() != nil }
func (w *writer) Close()       { w.closing.Do(w.client.Close) }

func (w *writer) Publish(messages []broker.Message, progress func()) error {
	all := make([]*broker.Message, len(messages))
	for i := range messages {
		all[i] = &messages[i]
	}
	w.sifting.RLock()
	suspects, err := w.produce(all)
	w.sifting.RUnlock()
	if err != nil || len(suspects) == 0 && !w.spent.Load() {
		return err
	}
	w.sifting.Lock()
	defer w.sifting.Unlock()
	if err = w.sift(suspects, progress); w.spent.Load() {
		w.Close()
	}
	return err
}

// sift writes suspects in ever smaller groups. A broker refuses a whole batch for one record, or for its total size.
func (w *writer) sift(suspects []*broker.Message, progress func()) error {
	middle := (len(suspects) + 1) / 2
	for _, half := range [][]*broker.Message{suspects[:middle], suspects[middle:]} {
		progress()
		left, err := w.produce(half)
		if err == nil && len(half) > 1 && len(left) > 0 {
			err = w.sift(left, progress)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var recordPool broker.Pool[kgo.Record]

// produce returns the messages that were refused for what they, or others in their batch, hold.
func (w *writer) produce(messages []*broker.Message) (suspects []*broker.Message, err error) {
	records, pointers := recordPool.Get(len(messages)), make([]*kgo.Record, len(messages))
	for i, m := range messages {
		r := &records[i]
		r.Topic, r.Key, r.Value, m.Refused, pointers[i] = m.Topic, m.Key, m.Value, nil, r
		for _, h := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
		}
	}
	failed := map[*kgo.Record]error{}
	for _, result := range w.client.ProduceSync(context.Background(), pointers...) {
		if result.Err != nil {
			failed[result.Record] = result.Err
		}
	}
	if len(failed) == 0 {
		recordPool.Put(records)
		return nil, nil
	}
	for i, m := range messages {
		cause := failed[pointers[i]]
		switch code, _ := errors.AsType[*kerr.Error](cause); code {
		case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord:
			m.Refused, suspects = cause, append(suspects, m)
		case kerr.UnknownTopicOrPartition, kerr.InvalidTopicException, kerr.TopicAuthorizationFailed:
			m.Refused = broker.TopicError{Topic: m.Topic, Err: cause}
			w.spent.Store(true)
		default:
			if cause != nil {
				w.Close() // some failures, such as a topic that was made anew, last as long as the client
				return nil, cause
			}
		}
	}
	return suspects, nil
}
