// Package mqtt holds the actor types mqtt-consumer and mqtt-producer.
//
// They speak MQTT 5. Only that lets a client bound what is in flight to it,
// hear why a message was refused, and put a cause beside a dead letter's bytes.
package mqtt

import (
	"cmp"
	"net"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

// Types returns the actor types, for system.WithTypes.
func Types() []actors.Type {
	return []actors.Type{{
		Name:     "mqtt-consumer",
		Doc:      "Subscribes to an MQTT 5 topic in a persistent session, and acknowledges each message once it is through.",
		IO:       true,
		Settings: func() actors.Settings { return new(consumerSettings) },
	}, {
		Name:     "mqtt-producer",
		Doc:      "Publishes each message to an MQTT 5 topic, and at QoS 1 or 2 waits for the broker to confirm it.",
		IO:       true,
		Settings: func() actors.Settings { return new(producerSettings) },
	}}
}

var naming = &broker.Naming{Noun: "topic", Separator: "/", One: "+", Rest: "#", RestMayBeEmpty: true, EmptyLevels: true,
	MaxBytes: 65535, Allows: broker.Printable}

// server are the settings that both types have.
type server struct {
	URL string `json:"url" required:"true" doc:"mqtt://host:port, or mqtts://host:port for TLS."`
	broker.Access
	QoS       int           `json:"qos" default:"1" min:"0" doc:"0 is at most once. 1 and 2 are at least once."`
	KeepAlive time.Duration `json:"keepAlive" default:"30s" doc:"How long a connection may be silent before each end checks on the other."`

	address string
}

func (s *server) check(env *actors.Env) {
	s.Check(env)
	if s.QoS > 2 {
		env.Problem("qos", "must be 0, 1 or 2")
	}
	if s.KeepAlive < time.Second || s.KeepAlive > 18*time.Hour {
		env.Problem("keepAlive", "must be between 1s and 18h")
	}
	u := s.ParseURL(env, s.URL, "mqtt", "mqtts", "tcp", "ssl", "tls")
	if u == nil {
		return
	}
	if u.Scheme == "ssl" || u.Scheme == "tls" {
		s.TLS = cmp.Or(s.TLS, new(broker.TLS))
	}
	port := "1883"
	if s.TLS != nil {
		port = "8883"
	}
	s.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	if u.User != nil {
		s.Username = u.User.Username()
		s.Password, _ = u.User.Password()
	}
}
