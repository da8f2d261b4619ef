package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/atoll/atoll/actors/internal/broker"
)

// maxAckPending is for a new durable. All copies share it, and the server's default of 1,000 would starve a second one.
const maxAckPending = 16 * maxHeld

// durable finds the spec's consumer, or creates it.
func (s *consumerSettings) durable(ctx context.Context, js jetstream.JetStream, logger *slog.Logger) (jetstream.Consumer, error) {
	stream, err := js.Stream(ctx, s.Stream)
	if err != nil {
		return nil, fmt.Errorf("the stream %q: %w", s.Stream, err)
	}
	config := &stream.CachedInfo().Config
	consumer, err := stream.Consumer(ctx, s.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = s.create(ctx, stream, config)
	}
	if errors.Is(err, jetstream.ErrNotPullConsumer) {
		err = broker.Fatal{Err: err}
	} else if err == nil {
		err = s.vet(&consumer.CachedInfo().Config, config.Subjects, logger)
	}
	if err != nil {
		return nil, fmt.Errorf("the durable %q: %w", s.Durable, err)
	}
	return consumer, nil
}

func (s *consumerSettings) create(ctx context.Context, stream jetstream.Stream, config *jetstream.StreamConfig) (jetstream.Consumer, error) {
	plain := config.Mirror == nil && len(config.Sources) == 0 && config.SubjectTransform == nil
	if plain && s.Subject != "" && !anyOverlap(config.Subjects, s.Subject) {
		return nil, fmt.Errorf("the stream %q stores only %q, so nothing would arrive on %q", s.Stream, config.Subjects, s.Subject)
	}
	return stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: s.Durable, FilterSubject: s.Subject, AckPolicy: jetstream.AckExplicitPolicy,
		AckWait: s.AckWait, MaxAckPending: atMost(maxAckPending, config.ConsumerLimits.MaxAckPending), MaxDeliver: -1})
}

// atMost applies one of the server's limits, where 0 or less means none.
func atMost[T int | time.Duration](value, limit T) T {
	if limit > 0 {
		return min(value, limit)
	}
	return value
}

// vet refuses a durable with which messages would be lost or would go round in a loop.
func (s *consumerSettings) vet(c *jetstream.ConsumerConfig, stored []string, logger *slog.Logger) error {
	filters := c.FilterSubjects
	if len(filters) == 0 {
		filters = []string{cmp.Or(c.FilterSubject, naming.Rest)}
	}
	var why string
	switch {
	case c.AckPolicy != jetstream.AckExplicitPolicy:
		why = "its ack policy must be explicit"
	case c.HeadersOnly:
		why = "it delivers only headers"
	case len(c.PriorityGroups) > 0:
		why = "priority groups are not supported"
	case s.DeadLetter != "" && anyOverlap(stored, s.DeadLetter) && anyOverlap(filters, s.DeadLetter):
		why = fmt.Sprintf("it also delivers %q, so the consumer would read its own dead letters for ever", s.DeadLetter)
	}
	if why != "" {
		return broker.Fatal{Err: errors.New(why)}
	}
	if c.MaxDeliver > 0 {
		logger.Warn("the durable gives up on a message after some deliveries, so restarts can lose messages", "durable", s.Durable, "maxDeliver", c.MaxDeliver)
	}
	if s.Subject != "" && !slices.Equal(filters, []string{s.Subject}) && !slices.Equal(stored, []string{s.Subject}) {
		logger.Warn("the durable exists with another filter than the spec's subject, and is used as it is", "durable", s.Durable, "filter", filters)
	}
	return nil
}

func anyOverlap(filters []string, subject string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return naming.Overlap(filter, subject) })
}
