package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// startAtEnd commits the end of each new partition that has no commit, before anything is read from it.
// Otherwise its next owner would look for the end again, and skip what was read and not acknowledged.
// After an error the client joins the group again.
func (m *member) startAtEnd(session context.Context, starts map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	<-m.made
	ctx, cancel := context.WithTimeout(session, m.Timeout)
	defer cancel()
	lasts, err := m.lastRecords(ctx, starts[m.Topic])
	if err == nil && len(lasts) > 0 {
		err = m.client.CommitRecords(ctx, lasts...)
	}
	if session.Err() != nil {
		return nil, session.Err()
	} else if err != nil {
		return nil, fmt.Errorf("committing where the group starts: %w", err)
	}
	for _, r := range lasts {
		starts[m.Topic][r.Partition] = kgo.NewOffset().At(r.Offset + 1)
	}
	return starts, nil
}

// lastRecords returns the place just before the end of each partition that has no commit.
func (m *member) lastRecords(ctx context.Context, starts map[int32]kgo.Offset) (lasts []*kgo.Record, err error) {
	const latest, readCommitted = -1, 1
	topic := kmsg.ListOffsetsRequestTopic{Topic: m.Topic}
	for partition, start := range starts {
		if start.EpochOffset().Offset < 0 {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = partition, latest
			topic.Partitions = append(topic.Partitions, p)
		}
	}
	if len(topic.Partitions) == 0 {
		return nil, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{topic}
	reply, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, err
			}
			lasts = append(lasts, &kgo.Record{Topic: m.Topic, Partition: p.Partition, Offset: p.Offset - 1, LeaderEpoch: -1})
		}
	}
	return lasts, nil
}
