package httpapi

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestConnKeepsOnlyTheLatestDeadline(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, _ := net.Dial("tcp", listener.Addr().String())
	server, err := lazyListener{listener}.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = client.Close(), server.Close() }()
	text := make([]byte, 2)

	_ = server.SetDeadline(time.Now())
	_, readErr := server.Read(text)
	if _, writeErr := server.Write(text); !errors.Is(readErr, os.ErrDeadlineExceeded) || !errors.Is(writeErr, os.ErrDeadlineExceeded) {
		t.Errorf("past the deadline: %v, %v", readErr, writeErr)
	}
	_ = server.SetDeadline(time.Now().Add(time.Hour))
	_, _ = client.Write([]byte("ok"))
	_, readErr = io.ReadFull(server, text)
	if _, writeErr := server.Write(text); readErr != nil || writeErr != nil || string(text) != "ok" {
		t.Errorf("with the deadline moved on: %v, %v, %q", readErr, writeErr, text)
	}

	ended := make(chan error)
	readOne := func() {
		_, err := server.Read(text[:1])
		ended <- err
	}
	_ = server.SetReadDeadline(time.Time{})
	go readOne()
	_ = server.SetReadDeadline(time.Unix(1, 0))
	if err := <-ended; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("an aborted read gave %v", err)
	}
	_ = server.SetReadDeadline(time.Time{})
	go readOne()
	_ = client.(*net.TCPConn).CloseWrite()
	if watch(withConn(t.Context(), server)); <-ended != io.EOF {
		t.Error("a watched read did not see the client hang up")
	}
}
