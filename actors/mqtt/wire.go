package mqtt

import (
	"bufio"
	"net"
	"sync"
)

// wire buffers a connection, since the client reads headers a byte at a time and writes each packet apart.
// The client holds the lock for each packet that it writes. What has gathered is sent as soon as it lets go.
type wire struct {
	net.Conn
	reader *bufio.Reader

	mu      sync.Mutex
	writer  *bufio.Writer
	written chan struct{}

	closing sync.Once
	closed  chan struct{}
}

func newWire(conn net.Conn) *wire {
	w := &wire{Conn: conn, reader: bufio.NewReaderSize(conn, 64<<10), writer: bufio.NewWriterSize(conn, 64<<10),
		written: make(chan struct{}, 1), closed: make(chan struct{})}
	go func() {
		for {
			select {
			case <-w.written:
				if w.flush() != nil {
					_ = w.Close()
				}
			case <-w.closed:
				return
			}
		}
	}()
	return w
}

func (w *wire) Read(p []byte) (int, error)  { return w.reader.Read(p) }
func (w *wire) Write(p []byte) (int, error) { return w.writer.Write(p) }
func (w *wire) Lock()                       { w.mu.Lock() }

func (w *wire) Unlock() {
	w.mu.Unlock()
	select {
	case w.written <- struct{}{}:
	default:
	}
}

func (w *wire) flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writer.Flush()
}

func (w *wire) Close() error {
	w.closing.Do(func() { close(w.closed) })
	return w.Conn.Close()
}
