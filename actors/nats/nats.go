// Package nats holds the actor types nats-consumer and nats-producer, for JetStream and for Core NATS.
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

// Types returns the actor types, for system.WithTypes.
func Types() []actors.Type {
	return []actors.Type{{
		Name:     "nats-consumer",
		Doc:      "Reads a JetStream stream, and acknowledges each message once it is through. Without a stream, listens on Core NATS, at most once.",
		IO:       true,
		Settings: func() actors.Settings { return new(consumerSettings) },
	}, {
		Name:     "nats-producer",
		Doc:      "Publishes each message to a JetStream stream, and waits until it is stored. Without a stream, publishes on Core NATS, at most once.",
		IO:       true,
		Settings: func() actors.Settings { return new(producerSettings) },
	}}
}

// A server closes the connection over a line of more than 4 KiB, which holds the reply subject too.
var naming = &broker.Naming{Noun: "subject", Separator: ".", One: "*", Rest: ">", MaxBytes: 3072,
	Allows: func(r rune) bool { return broker.Printable(r) && !unicode.IsSpace(r) }}

// server are the settings that both types have.
type server struct {
	URL string `json:"url" required:"true" doc:"nats://host:port, or tls://host:port; several with commas between."`
	broker.Access
	Token       string `json:"token" secret:"true" doc:"A token to log in with."`
	Credentials string `json:"credentials" doc:"A .creds file with a user's JWT and seed."`

	hosts  []string
	logger *slog.Logger
}

func (s *server) check(env *actors.Env) {
	s.Check(env)
	for address := range strings.SplitSeq(s.URL, ",") {
		if u := s.ParseURL(env, address, "nats", "tls"); u != nil {
			s.hosts = append(s.hosts, u.Host)
		}
	}
	if s.Password != "" && s.Username == "" {
		env.Problem("password", `needs "username"`)
	}
	if s.Credentials != "" {
		s.Credentials = env.Path(s.Credentials)
	}
	s.logger = env.Logger()
}

// checkName is for the name of a stream or a durable. An empty one, as from a variable, must not pass for Core NATS.
func checkName(env *actors.Env, field, name string) {
	if name == "" && env.Param(field).Present() || strings.ContainsAny(name, ".*>/\\ \t\r\n") {
		env.Problem(field, `must be a name, with no space and none of . * > / \`)
	}
}

// link is one connection. It does not reconnect: a new link starts clean, so nothing
// is written or acknowledged from a buffer to a server that may since have lost its state.
type link struct {
	conn *nats.Conn
	js   jetstream.JetStream
	// alive ends with the reason why the connection did.
	alive context.Context
}

func (s *server) connect() (*link, error) {
	config, err := s.TLSConfig()
	if err != nil {
		return nil, err
	}
	alive, end := context.WithCancelCause(context.Background())
	opts := []nats.Option{
		nats.Name("atoll"), nats.NoReconnect(), nats.Timeout(s.Timeout), nats.FlusherTimeout(s.Timeout), nats.PingInterval(10 * time.Second),
		nats.UserInfo(s.Username, s.Password), nats.Token(s.Token),
		nats.ClosedHandler(func(conn *nats.Conn) {
			end(fmt.Errorf("the connection to NATS ended: %w", cmp.Or(conn.LastError(), nats.ErrConnectionClosed)))
		}),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
			if !errors.Is(err, nats.ErrPermissionViolation) {
				s.logger.Warn("NATS reports a problem", "error", err)
				return
			}
			end(err) // the server answers in no other way, so whoever waits would only time out
			conn.Close()
		}),
	}
	if config != nil {
		opts = append(opts, nats.Secure(config))
	}
	if s.Credentials != "" {
		opts = append(opts, nats.UserCredentials(s.Credentials))
	}
	conn, err := nats.Connect(s.URL, opts...)
	if err != nil {
		end(err)
		return nil, fmt.Errorf("cannot reach NATS at %s: %w", strings.Join(s.hosts, ","), err)
	}
	l := &link{conn: conn, alive: alive}
	// The batches in flight are the bound on unconfirmed writes.
	if l.js, err = jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(math.MaxInt32), jetstream.WithDefaultTimeout(s.Timeout)); err != nil {
		conn.Close()
		return nil, err
	}
	return l, nil
}

// explain replaces an error that came of a closed connection by the reason for that.
func (l *link) explain(err error) error {
	if err == nil || !l.Closed() {
		return err
	}
	<-l.alive.Done()
	return context.Cause(l.alive)
}

func (l *link) Closed() bool { return l.conn.IsClosed() }
func (l *link) Close()       { l.conn.Close() }
