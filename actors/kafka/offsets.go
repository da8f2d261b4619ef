package kafka

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/atoll/atoll/actors"
)

// offsets commits what has finished, for the partitions that a member still has.
// Batches finish in order, so what has finished is always an unbroken prefix.
type offsets struct {
	timeout time.Duration
	drain   time.Duration // how long a partition that is to move waits for its batches
	logger  *slog.Logger

	committing sync.Mutex // held across a commit, so that none lands after its partition has moved
	mu         sync.Mutex
	leases     map[int32]*lease
	settled    chan struct{}
}

// lease is one spell of owning a partition. Once it has left the map, what finishes on it counts for nothing.
type lease struct {
	open                int // claims that are not settled
	finished, committed *kgo.Record
}

// claim is the last record of a partition in a batch.
type claim struct {
	lease *lease
	last  *kgo.Record
}

func newOffsets(timeout, drain time.Duration, logger *slog.Logger) *offsets {
	return &offsets{timeout: timeout, drain: drain, logger: logger, leases: map[int32]*lease{}, settled: make(chan struct{}, 1)}
}

func (o *offsets) claim(records []*kgo.Record) (claims []claim) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, r := range records {
		if i+1 < len(records) && records[i+1].Partition == r.Partition {
			continue
		}
		if o.leases[r.Partition] == nil {
			o.leases[r.Partition] = new(lease)
		}
		l := o.leases[r.Partition]
		l.open++
		// A copy without the value, which would pin a whole fetch.
		claims = append(claims, claim{l, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, LeaderEpoch: r.LeaderEpoch}})
	}
	return claims
}

func (o *offsets) settle(claims []claim, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range claims {
		if c.lease.open--; ok {
			c.lease.finished = c.last
		}
	}
	select {
	case o.settled <- struct{}{}:
	default:
	}
}

func (o *offsets) commit(ctx context.Context, client *kgo.Client) error {
	o.committing.Lock()
	defer o.committing.Unlock()
	var due []*kgo.Record
	o.mu.Lock()
	for _, l := range o.leases {
		if l.finished != l.committed {
			due = append(due, l.finished)
		}
	}
	o.mu.Unlock()
	if len(due) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	if err := client.CommitRecords(ctx, due...); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range due {
		o.leases[r.Partition].committed = r
	}
	return nil
}

// revoked lets the batches of moving partitions finish, for a bounded time: a map that takes long to load must not hold up the group.
func (o *offsets) revoked(ctx context.Context, client *kgo.Client, moving map[string][]int32) {
	patience, cancel := context.WithTimeout(ctx, o.drain)
	defer cancel()
	for _, partitions := range moving {
		for patience.Err() == nil && o.busy(partitions) {
			select {
			case <-o.settled:
			case <-patience.Done():
			}
		}
		o.report(o.commit(ctx, client))
	}
	o.lost(ctx, client, moving)
}

func (o *offsets) busy(partitions []int32) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(partitions, func(p int32) bool { return o.leases[p] != nil && o.leases[p].open > 0 })
}

func (o *offsets) lost(_ context.Context, _ *kgo.Client, gone map[string][]int32) {
	o.committing.Lock()
	defer o.committing.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, partitions := range gone {
		for _, p := range partitions {
			delete(o.leases, p)
		}
	}
}

// leave makes the last commit, which a rebalance may refuse at first, and closes the client.
func (o *offsets) leave(client *kgo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), o.timeout)
	defer cancel()
	err := o.commit(ctx, client)
	for err != nil && actors.Sleep(ctx, commitEvery) == nil {
		err = o.commit(ctx, client)
	}
	o.report(err)
	o.committing.Lock()
	o.mu.Lock()
	clear(o.leases)
	o.mu.Unlock()
	o.committing.Unlock()
	o.settle(nil, false) // wakes a drain
	_ = client.LeaveGroupContext(ctx)
	client.Close()
}

func (o *offsets) report(err error) {
	if err != nil {
		o.logger.Warn("the last offsets were not committed, so some records will be read again", "error", err)
	}
}
