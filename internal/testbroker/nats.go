package testbroker

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// NATS is an embedded nats-server. Each topic is a stream on files, named for its first level.
type NATS struct {
	Config
	// Adjust, if set, changes the server's options.
	Adjust func(*server.Options)

	server *server.Server
}

// Start implements Broker.
func (n *NATS) Start() (err error) {
	address := netip.MustParseAddrPort(n.Address)
	opts := &server.Options{Host: address.Addr().String(), Port: int(address.Port()), JetStream: true, StoreDir: n.Dir, NoLog: true, NoSigs: true}
	if s := n.Secure; s != nil {
		opts.Users = []*server.User{{Username: s.Username, Password: s.Password}}
		opts.TLSConfig, opts.TLSVerify, opts.TLSTimeout, opts.AuthTimeout = s.TLS, true, 60, 60
	}
	if n.Adjust != nil {
		n.Adjust(opts)
	}
	if n.server, err = server.NewServer(opts); err != nil {
		return err
	}
	if n.server.Start(); !n.server.ReadyForConnections(time.Minute) {
		return errors.New("nats-server did not start")
	}
	return nil
}

// Stop implements Broker.
func (n *NATS) Stop() {
	if n.server != nil {
		n.server.Shutdown()
		n.server.WaitForShutdown()
	}
}

// JetStream connects a client; close its Conn.
func (n *NATS) JetStream() (jetstream.JetStream, error) {
	opts := []nats.Option{nats.NoReconnect(), nats.Timeout(time.Minute)}
	if s := n.Secure; s != nil {
		opts = append(opts, nats.Secure(s.TLS), nats.UserInfo(s.Username, s.Password))
	}
	conn, err := nats.Connect(n.Address, opts...)
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(1<<16), jetstream.WithDefaultTimeout(time.Minute))
}

// Prepare implements Broker. The durable is left to its first member.
func (n *NATS) Prepare(topic, _ string) error {
	js, err := n.JetStream()
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	_, err = js.CreateStream(context.Background(), jetstream.StreamConfig{Name: streamOf(topic), Subjects: []string{topic}, MaxMsgSize: int32(n.MaxBytes)})
	return err
}

func streamOf(topic string) string {
	first, _, _ := strings.Cut(topic, ".")
	return first
}

// Consumer implements Broker.
func (n *NATS) Consumer(topic, group string, _ int) Actor {
	return n.actor("nats-consumer", "ackWait", Params{"url": "nats://" + n.Address, "subject": topic, "stream": streamOf(topic), "durable": group})
}

// Producer implements Broker.
func (n *NATS) Producer(topic string) Actor {
	return n.actor("nats-producer", "", Params{"url": "nats://" + n.Address, "subject": topic, "stream": streamOf(topic)})
}

// Dial implements Broker.
func (n *NATS) Dial(topic, group string) (Client, error) {
	js, err := n.JetStream()
	return &natsClient{js, streamOf(topic), jetstream.ConsumerConfig{Durable: group, AckWait: n.Patience, MaxAckPending: 1 << 16}}, err
}

type natsClient struct {
	js      jetstream.JetStream
	stream  string
	durable jetstream.ConsumerConfig
}

func (c *natsClient) Close() { c.js.Conn().Close() }

func (c *natsClient) Publish(topic string, values [][]byte) (err error) {
	futures := make([]jetstream.PubAckFuture, len(values))
	for i, value := range values {
		if futures[i], err = c.js.PublishAsync(topic, value); err != nil {
			return err
		}
	}
	for _, future := range futures {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return err
		}
	}
	return nil
}

func (c *natsClient) Consume(ctx context.Context, handle func([]Record) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.js.Conn().SetClosedHandler(func(*nats.Conn) { cancel() })
	consumer, err := c.js.CreateOrUpdateConsumer(ctx, c.stream, c.durable)
	if err != nil {
		return err
	}
	queue := make(chan jetstream.Msg, 2000)
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case queue <- m:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxMessages(2000))
	if err != nil {
		return err
	}
	defer consuming.Stop()
	for ctx.Err() == nil {
		messages := waiting(ctx, queue)
		records := make([]Record, len(messages))
		for i, m := range messages {
			records[i].Value = m.Data()
			for name, values := range m.Headers() {
				records[i].header(name, values[0])
			}
		}
		if err := handle(records); err != nil {
			return err
		}
		for _, m := range messages {
			_ = m.Ack()
		}
	}
	return nil
}
