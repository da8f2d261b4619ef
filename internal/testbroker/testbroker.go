// Package testbroker runs brokers on loopback for tests and benchmarks. Each
// comes with a plain client that shares no code with Atoll's actors.
package testbroker

import (
	"context"
	"crypto/tls"
	"time"
)

// Config is how a broker is set up.
type Config struct {
	// Address is host:port, and Dir a folder for the broker's files.
	Address, Dir string
	// Program is the path of the MQTT broker.
	Program string
	// Patience, if set, is how long the broker waits for a silent consumer.
	Patience time.Duration
	// MaxBytes, if set, limits a message.
	MaxBytes int
	// Secure, if set, demands TLS with a client certificate, and a password.
	Secure *Secure
	// Shared has MQTT consumers use shared subscriptions. On the others, copies always share.
	Shared bool
	// Volatile spares Kafka its files, so that it forgets all when stopped.
	Volatile bool
}

// Secure has one self-signed certificate that is the authority's, the server's and the client's.
type Secure struct {
	Cert, Key          string // files
	TLS                *tls.Config
	Username, Password string
}

// Params are those of an actor in a spec.
type Params = map[string]any

// Actor is an actor of a spec.
type Actor struct {
	Type   string `json:"type"`
	Params Params `json:"params"`
}

// Broker is a server that keeps its messages from Stop to the next Start.
type Broker interface {
	Start() error
	Stop()
	// Prepare makes a topic, and has its messages wait for the group's first member.
	Prepare(topic, group string) error
	// Consumer is the actor for a member of a group, counted from 0.
	Consumer(topic, group string, member int) Actor
	Producer(topic string) Actor
	// Dial connects a plain client, as the group's first member if it is to consume.
	Dial(topic, group string) (Client, error)
}

// Client is for one goroutine.
type Client interface {
	// Publish returns once the broker has confirmed all the values.
	Publish(topic string, values [][]byte) error
	// Consume hands over what has arrived and then acknowledges it, until ctx ends or something fails.
	Consume(ctx context.Context, handle func([]Record) error) error
	Close()
}

// Record is a message as a Client got it.
type Record struct {
	Value   []byte
	Headers map[string]string
}

func (r *Record) header(name, value string) {
	if r.Headers == nil {
		r.Headers = map[string]string{}
	}
	r.Headers[name] = value
}

// Kind is a kind of broker.
type Kind struct {
	Name string
	New  func(Config) Broker
}

// Kinds lists them all.
var Kinds = []Kind{
	{"kafka", func(c Config) Broker { return &Kafka{Config: c} }},
	{"nats", func(c Config) Broker { return &NATS{Config: c} }},
	{"mqtt", func(c Config) Broker { return &MQTT{Config: c} }},
}

// MQTTPrograms lists where the MQTT broker may be installed.
var MQTTPrograms = []string{"mosquitto", "/usr/sbin/mosquitto"}

// actor adds the credentials and, under the name patience, Config.Patience.
func (c *Config) actor(kind, patience string, params Params) Actor {
	if s := c.Secure; s != nil {
		params["username"], params["password"], params["tls"] = s.Username, s.Password, Params{"ca": s.Cert, "cert": s.Cert, "key": s.Key}
	}
	if c.Patience > 0 && patience != "" {
		params[patience] = c.Patience.String()
	}
	return Actor{kind, params}
}

// waiting returns what is in queue, after waiting for the first.
func waiting[T any](ctx context.Context, queue <-chan T) (all []T) {
	select {
	case <-ctx.Done():
		return nil
	case first := <-queue:
		for all = append(all, first); len(queue) > 0; {
			all = append(all, <-queue)
		}
		return all
	}
}
