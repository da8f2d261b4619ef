// Package httpapi serves a system over HTTP: the API, its metrics and the web page.
package httpapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/system"
)

// Config is what a Server needs beside its system.
type Config struct {
	// Token, if set, must come with each request under /api and /metrics. Without it, only this machine is served.
	Token string
	// ReadSpec returns the spec as it is now, for a reload. It is nil if there is no spec file.
	ReadSpec func() ([]byte, error)
	// Registry is served at /metrics. The server adds its own metrics to it.
	Registry *prometheus.Registry
	// TLS, if set, holds the certificate to serve with.
	TLS     *tls.Config
	Version string
}

// limits bound what clients can make the server hold, and for how long.
type limits struct {
	room        int // the bytes that all requests hold together
	reply       int
	connections int64
	// patience is the time that a client has for a request, and for each stride of a body or a reply.
	patience time.Duration
	// work is the time that actors have for a small request; total also counts its waits for maps and sinks.
	work, total time.Duration
}

// stride is the number of bytes that earn a client more time.
const stride = 1 << 20

func defaultLimits(maxMessage int) limits {
	unit := max(maxMessage, 16<<20)
	return limits{
		room: 12 * unit, reply: 4 * unit, // the largest body and reply fit in one lane's half
		connections: 20_000,
		patience:    10 * time.Second, work: 10 * time.Second,
		total: 6 * time.Minute, // past a map's default timeout
	}
}

// Server is the HTTP face of one system.
type Server struct {
	config  Config
	sys     *system.System
	log     *slog.Logger
	limits  limits
	room    room
	metrics *metrics
	mux     *http.ServeMux

	reloading   sync.Mutex
	connections atomic.Int64
}

// New returns a server for sys.
func New(sys *system.System, c Config) *Server {
	return newServer(sys, c, defaultLimits(sys.MaxMessage()))
}

func newServer(sys *system.System, c Config, l limits) *Server {
	s := &Server{config: c, sys: sys, log: sys.Logger(), limits: l, room: room{free: l.room, held: map[lane]int{}}}
	s.metrics = newMetrics(s)
	s.mux = s.newMux()
	return s
}

// Serve answers requests until interrupt ends. Those in flight then have until deadline ends to finish.
func (s *Server) Serve(interrupt, deadline context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:        http.HandlerFunc(s.dispatch),
		TLSConfig:      s.config.TLS,
		ReadTimeout:    s.limits.patience,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ConnState:      s.countConnection,
		ConnContext:    withConn,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if s.config.TLS != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(lazyListener{listener})
		}
	}()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-interrupt.Done():
	}
	s.log.Info("finishing what is in flight")
	if err := server.Shutdown(deadline); err != nil {
		return errors.Join(fmt.Errorf("gave up on the requests in flight: %w", err), server.Close())
	}
	return nil
}

// countConnection closes the connections past the limit, since each takes memory before it has sent a request.
func (s *Server) countConnection(conn net.Conn, state http.ConnState) {
	switch {
	case state == http.StateClosed:
		s.connections.Add(-1)
	case state == http.StateNew && s.connections.Add(1) > s.limits.connections:
		_ = conn.Close()
	}
}

// Reload reads the spec again and switches over to it. If that fails, nothing changes.
func (s *Server) Reload(ctx context.Context) error {
	s.reloading.Lock() // so that the last read is also the last to take effect
	defer s.reloading.Unlock()
	err := s.reload(ctx)
	s.metrics.reloaded(err == nil)
	if err != nil {
		s.log.Error("the spec was not reloaded", "error", err)
	} else {
		s.log.Info("spec reloaded")
	}
	return err
}

func (s *Server) reload(ctx context.Context) error {
	if s.config.ReadSpec == nil {
		return refuse(http.StatusBadRequest, "there is no spec to reload; start the server with a spec file")
	}
	spec, err := s.config.ReadSpec()
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	err = s.sys.Reload(ctx, spec)
	if bad, ok := errors.AsType[*system.SpecError](err); ok {
		return &refusal{status: http.StatusBadRequest, Message: bad.Error(), Problems: bad.Problems} // also for a name that is taken
	}
	return err
}
