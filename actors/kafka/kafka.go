// Package kafka holds the actor types kafka-consumer and kafka-producer.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
	"github.com/atoll/atoll/internal/settings"
)

// Types returns the actor types, for system.WithTypes.
func Types() []actors.Type {
	return []actors.Type{{
		Name:     "kafka-consumer",
		Doc:      "Reads a Kafka topic as a member of a consumer group, and commits each record once it is through.",
		IO:       true,
		Settings: func() actors.Settings { return new(consumerSettings) },
	}, {
		Name:     "kafka-producer",
		Doc:      "Writes each message to a Kafka topic, with the key and headers of the record that it came from.",
		IO:       true,
		Settings: func() actors.Settings { return new(producerSettings) },
	}}
}

var naming = &broker.Naming{Noun: "topic", MaxBytes: 249, Allows: func(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r))
}}

// cluster are the settings that both types have.
type cluster struct {
	Brokers settings.Names `json:"brokers" required:"true" doc:"host:port of one or more brokers, as a list or with commas between."`
	broker.Access
	SASL           string        `json:"sasl" enum:"plain,scram-sha-256,scram-sha-512" doc:"How username and password are sent; plain if not given."`
	MaxRecordBytes settings.Size `json:"maxRecordBytes" default:"1000012" min:"1024" doc:"The largest record to write. Raise it together with the topic's max.message.bytes."`

	seeds []string
}

// maxRecordBytes leaves room in the 100 MiB that a broker takes in one request.
const maxRecordBytes = 96 << 20

func (c *cluster) check(env *actors.Env) {
	c.Check(env)
	for _, list := range c.Brokers {
		for seed := range strings.SplitSeq(list, ",") {
			if seed = strings.TrimSpace(seed); list != "" && (seed == "" || strings.ContainsAny(seed, "/@ ")) {
				env.Problem("brokers", "a broker is host:port, with no scheme or credentials")
			}
			c.seeds = append(c.seeds, seed)
		}
	}
	if (c.Username == "") != (c.Password == "") || c.SASL != "" && c.Username == "" {
		env.Problem("username", `SASL needs both "username" and "password"`)
	}
	if c.MaxRecordBytes > maxRecordBytes {
		env.Problem("maxRecordBytes", "must be at most 96MiB")
	}
}

// client does not connect yet.
func (c *cluster) client(opts ...kgo.Opt) (*kgo.Client, error) {
	// By default a new leader or a missing topic is noticed only after seconds.
	opts = append(opts, kgo.SeedBrokers(c.seeds...), kgo.ClientID("atoll"), kgo.Dialer(c.open),
		kgo.MetadataMinAge(250*time.Millisecond), kgo.DisableClientMetrics())
	if c.Username != "" {
		opts = append(opts, kgo.SASL(c.mechanism()))
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, broker.Fatal{Err: err}
	}
	return client, nil
}

// open is how the client connects, so that its own reconnections also read the TLS files anew.
func (c *cluster) open(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	return c.Open(ctx, address)
}

func (c *cluster) mechanism() sasl.Mechanism {
	switch auth := (scram.Auth{User: c.Username, Pass: c.Password}); c.SASL {
	case "scram-sha-256":
		return auth.AsSha256Mechanism()
	case "scram-sha-512":
		return auth.AsSha512Mechanism()
	}
	return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()
}

// reach says at once why no broker answers, where any other request would go on trying.
func (c *cluster) reach(ctx context.Context, client *kgo.Client) error {
	if err := client.Ping(ctx); err != nil {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("the broker closed the connection, as it may for wrong authentication or TLS settings: %w", err)
		}
		return fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(c.seeds, ","), err)
	}
	return nil
}
