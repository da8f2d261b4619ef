package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/actors/internal/broker"
)

type consumerSettings struct {
	cluster
	Topic          string        `json:"topic" required:"true" doc:"The topic to read."`
	Group          string        `json:"group" required:"true" doc:"The consumer group. Copies with the same group share the topic's partitions."`
	DeadLetter     string        `json:"deadLetter" doc:"The topic for rejected records. Without it they go to the --rejects file, or to the log."`
	Start          string        `json:"start" enum:"earliest,latest" default:"earliest" doc:"Where to begin in a partition for which the group has committed nothing."`
	Tombstones     string        `json:"tombstones" enum:"reject,skip" default:"reject" doc:"What to do with a record that has no value."`
	SessionTimeout time.Duration `json:"sessionTimeout" default:"45s" doc:"How long after a copy dies its partitions go to the others."`
}

const (
	commitEvery = 200 * time.Millisecond
	probeEvery  = 2 * time.Second
)

var errTombstone = errors.New(`the record is a tombstone, with no value ("tombstones": "skip" passes over those)`)

func (s *consumerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	naming.CheckName(env, "topic", s.Topic)
	naming.CheckDeadLetter(env, s.DeadLetter, s.Topic)
	if s.SessionTimeout < time.Second {
		env.Problem("sessionTimeout", "must be at least 1s")
	}
	return broker.Consumer[*kgo.Record]{
		Access: &s.Access, Topic: s.Topic, Session: s.session, DeadLetter: s.DeadLetter, Dial: s.dial(true),
		Size: func(r *kgo.Record) int { return len(r.Key) + len(r.Value) },
		Add:  add, Envelope: envelope,
		Original: func(r *kgo.Record) broker.Message {
			return broker.Message{Topic: fmt.Sprintf("%s/%d/%d", r.Topic, r.Partition, r.Offset), Value: r.Value, Envelope: envelope(r)}
		},
	}.Build(env)
}

func add(b *batch.Batch, r *kgo.Record) {
	if r.Value == nil {
		broker.Refuse(b, nil, errTombstone)
	} else {
		b.Add(r.Value)
	}
}

func envelope(r *kgo.Record) batch.Envelope {
	e := batch.Envelope{Key: r.Key}
	for _, h := range r.Headers {
		e.Headers = append(e.Headers, batch.Header{Name: h.Key, Value: h.Value})
	}
	return e
}

// member is one client in the group. The client itself reconnects, and keeps its place with heartbeats however long a batch waits.
type member struct {
	*consumerSettings
	feed    *broker.Feed[*kgo.Record]
	client  *kgo.Client
	made    chan struct{} // closed once client is set; it starts to join before that
	offsets *offsets
	joined  atomic.Bool
}

func (s *consumerSettings) session(ctx context.Context, feed *broker.Feed[*kgo.Record]) (err error) {
	m := &member{consumerSettings: s, feed: feed, made: make(chan struct{}),
		offsets: newOffsets(s.Timeout, min(s.SessionTimeout/3, 10*time.Second), feed.Logger)}
	if m.client, err = s.client(m.options()...); err != nil {
		return err
	}
	close(m.made)
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var helpers sync.WaitGroup
	helpers.Go(func() { m.watch(background) })
	helpers.Go(func() {
		for actors.Sleep(background, commitEvery) == nil {
			_ = m.offsets.commit(background, m.client) // what fails is in the next one
		}
	})
	if err = m.poll(ctx); ctx.Err() != nil {
		feed.Flush()
	}
	stop()
	helpers.Wait()
	m.offsets.leave(m.client)
	return err
}

func (m *member) options() []kgo.Opt {
	opts := []kgo.Opt{
		kgo.ConsumeTopics(m.Topic), kgo.ConsumerGroup(m.Group), kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.SessionTimeout(m.SessionTimeout), kgo.HeartbeatInterval(min(m.SessionTimeout/10, 3*time.Second)),
		kgo.FetchMaxBytes(8 << 20), kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.OnPartitionsRevoked(m.offsets.revoked), kgo.OnPartitionsLost(m.offsets.lost),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			m.joined.Store(true)
			m.feed.Connected(nil)
		}),
	}
	if m.Start == "latest" {
		opts = append(opts, kgo.AdjustFetchOffsetsFn(m.startAtEnd))
	}
	return opts
}

// watch reports the state of the connection, about which a poll says nothing.
func (m *member) watch(ctx context.Context) {
	for {
		if err := m.probe(ctx); ctx.Err() == nil && (err != nil || m.joined.Load()) {
			m.feed.Connected(err)
		}
		if actors.Sleep(ctx, probeEvery) != nil {
			return
		}
	}
}

func (m *member) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()
	if err := m.reach(ctx, m.client); err != nil {
		return err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &m.Topic}}
	reply, err := m.client.RequestCachedMetadata(ctx, request, 10*time.Second)
	if err == nil && len(reply.Topics) > 0 {
		err = kerr.ErrorForCode(reply.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("cannot read the topic %q: %w", m.Topic, err)
	}
	return nil
}

func (m *member) poll(ctx context.Context) error {
	for {
		fetches := m.client.PollRecords(ctx, broker.BatchRecords)
		// No partition moves between the poll and these claims. It may while Send waits, which can be long.
		var parts [][]*kgo.Record
		var claims [][]claim
		for records := fetches.Records(); len(records) > 0; {
			n := m.feed.Fit(records)
			parts, claims, records = append(parts, records[:n]), append(claims, m.offsets.claim(records[:n])), records[n:]
		}
		m.client.AllowRebalance()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for i, part := range parts {
			if m.Tombstones == "skip" {
				part = slices.DeleteFunc(part, func(r *kgo.Record) bool { return r.Value == nil })
			}
			if err := m.feed.Send(ctx, part, func(ok bool) { m.offsets.settle(claims[i], ok) }); err != nil {
				return err
			}
		}
		if err := m.sort(fetches.Errors()); err != nil {
			return err
		}
	}
}

// sort reports the failures that the client gets over by itself, and returns one that needs a new client.
func (m *member) sort(failures []kgo.FetchError) error {
	for _, f := range failures {
		if _, lost := errors.AsType[*kgo.ErrDataLoss](f.Err); lost {
			m.feed.Logger.Warn("the broker has lost records", "error", f.Err)
		} else if _, out := errors.AsType[*kgo.ErrGroupSession](f.Err); out {
			m.joined.Store(false)
			m.feed.Connected(f.Err)
		} else {
			return fmt.Errorf("reading the topic %q: %w", m.Topic, f.Err)
		}
	}
	return nil
}
