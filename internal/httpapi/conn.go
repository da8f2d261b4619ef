package httpapi

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// conn spares a short request two costs that net/http puts on each.
//
// Deadlines move several times a request. The socket keeps the earliest, and a later one is set only when that has passed.
// And while a handler runs, a goroutine reads the socket to see the client hang up. Here that read begins only after watch.
type conn struct {
	*net.TCPConn
	mu            sync.Mutex
	reads, writes lazyDeadline
	watched       bool
	woken         sync.Cond // when watched is set, or the wanted read deadline changes
}

type lazyDeadline struct {
	wanted, set time.Time
	apply       func(time.Time) error
	busy        bool // a call is in the socket
}

type lazyListener struct{ net.Listener }

func (l lazyListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	tcp, ok := accepted.(*net.TCPConn)
	if !ok {
		return accepted, err
	}
	c := &conn{TCPConn: tcp}
	c.reads.apply, c.writes.apply, c.woken.L = tcp.SetReadDeadline, tcp.SetWriteDeadline, &c.mu
	return c, nil
}

// tighten sets the wanted deadline if the socket's is later, or is none.
func (d *lazyDeadline) tighten() {
	if !d.wanted.IsZero() && (d.set.IsZero() || d.wanted.Before(d.set)) {
		d.set = d.wanted
		_ = d.apply(d.set) // it fails only on a closed socket, as the call then does
	}
}

func (c *conn) want(d *lazyDeadline, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.wanted = t; d.busy {
		d.tighten()
	}
	c.woken.Broadcast()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.want(&c.reads, t) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.want(&c.writes, t) }

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// do makes a call on the socket, and goes on with it after a deadline that is no longer wanted. The caller holds c.mu.
func (c *conn) do(d *lazyDeadline, p []byte, call func(*net.TCPConn, []byte) (int, error)) (done int, err error) {
	for d.tighten(); ; {
		d.busy = true
		c.mu.Unlock()
		n, err := call(c.TCPConn, p[done:])
		c.mu.Lock()
		if d.busy, done = false, done+n; !errors.Is(err, os.ErrDeadlineExceeded) || d.set.Equal(d.wanted) {
			return done, err
		}
		d.set = d.wanted
		_ = d.apply(d.set)
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.do(&c.writes, p, (*net.TCPConn).Write)
}

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Only the read for a hang-up is of one byte with no deadline, and net/http ends it with one in the past.
	for len(p) == 1 && c.reads.wanted.IsZero() && !c.watched {
		c.woken.Wait()
	}
	if len(p) == 1 && !c.reads.wanted.IsZero() && c.reads.wanted.Before(started) {
		return 0, errAborted
	}
	c.watched = false
	return c.do(&c.reads, p, (*net.TCPConn).Read)
}

var (
	started    = time.Now()
	errAborted = &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}
)

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

// watch has a request's context end when its client hangs up. A request that may take long calls it.
func watch(ctx context.Context) {
	if c, ok := ctx.Value(connKey{}).(*conn); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.watched = true
		c.woken.Broadcast()
	}
}
