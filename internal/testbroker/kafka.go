package testbroker

import (
	"context"
	"net"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Partitions is how many a Kafka topic has. A Client that was dialled with no topic writes to each in turn.
const Partitions = 6

// Kafka is franz-go's in-process imitation of a Kafka broker.
type Kafka struct {
	Config
	Cluster *kfake.Cluster
}

// Start implements Broker.
func (k *Kafka) Start() (err error) {
	opts := []kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, k.Address) })}
	if !k.Volatile {
		opts = append(opts, kfake.DataDir(k.Dir))
	}
	if s := k.Secure; s != nil {
		opts = append(opts, kfake.TLS(s.TLS), kfake.EnableSASL())
		for _, method := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			opts = append(opts, kfake.Superuser(method, s.Username, s.Password))
		}
	}
	k.Cluster, err = kfake.NewCluster(opts...)
	return err
}

// Stop implements Broker.
func (k *Kafka) Stop() {
	if k.Cluster != nil {
		k.Cluster.Close()
		k.Cluster = nil
	}
}

// Prepare implements Broker.
func (k *Kafka) Prepare(topic, _ string) error {
	configs := map[string]string{}
	if k.MaxBytes > 0 {
		configs["max.message.bytes"] = strconv.Itoa(k.MaxBytes)
	}
	return k.Cluster.CreateTopic(topic, Partitions, configs)
}

// Consumer implements Broker.
func (k *Kafka) Consumer(topic, group string, _ int) Actor {
	return k.actor("kafka-consumer", "sessionTimeout", Params{"brokers": k.Address, "topic": topic, "group": group})
}

// Producer implements Broker.
func (k *Kafka) Producer(topic string) Actor {
	return k.actor("kafka-producer", "", Params{"brokers": k.Address, "topic": topic})
}

// Dial implements Broker.
func (k *Kafka) Dial(topic, group string) (Client, error) {
	opts := []kgo.Opt{kgo.SeedBrokers(k.Address), kgo.MetadataMinAge(100 * time.Millisecond)}
	if topic == "" {
		opts = append(opts, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	}
	if group != "" {
		opts = append(opts, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.AutoCommitMarks(), kgo.FetchMaxWait(500*time.Millisecond))
	}
	client, err := kgo.NewClient(opts...)
	return kafkaClient{client}, err
}

type kafkaClient struct{ *kgo.Client }

func (c kafkaClient) Publish(topic string, values [][]byte) error {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Value: value}
	}
	return c.ProduceSync(context.Background(), records...).FirstErr()
}

func (c kafkaClient) Consume(ctx context.Context, handle func([]Record) error) error {
	for ctx.Err() == nil {
		polled := c.PollRecords(ctx, 4096).Records() // the client gets over errors by itself
		records := make([]Record, len(polled))
		for i, r := range polled {
			records[i].Value = r.Value
			for _, h := range r.Headers {
				records[i].header(h.Key, string(h.Value))
			}
		}
		if err := handle(records); err != nil {
			return err
		}
		c.MarkCommitRecords(polled...)
	}
	return nil
}
