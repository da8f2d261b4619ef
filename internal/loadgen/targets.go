package loadgen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

// InProcess is the target that asks an actor, and drops the output.
func InProcess(actor *system.Actor) Target {
	return func(ctx context.Context, messages [][]byte) (failed int, first error) {
		b := batch.New()
		defer b.Release()
		for _, message := range messages {
			b.Add(message)
		}
		if err := actor.AskBatch(ctx, b, system.Output{
			Write: func(*batch.Batch) error { return nil },
			Reject: func(rejected []actors.Rejection) error {
				failed, first = len(rejected), errors.New(rejected[0].Cause())
				return nil
			},
		}); err != nil {
			return len(messages), err
		}
		return failed, first
	}
}

// Server is an atoll serve to replay against.
type Server struct {
	// Trigger is the URL to post to.
	Trigger *url.URL
	// Token is the bearer token, if the server needs one.
	Token  string
	client *http.Client
}

// NewServer keeps up to that many connections to the server open.
func NewServer(trigger *url.URL, token string, connections int) *Server {
	return &Server{trigger, token, &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: connections + 1, DisableCompression: true, WriteBufferSize: 64 << 10, ReadBufferSize: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close closes the connections.
func (s *Server) Close() { s.client.CloseIdleConnections() }

func (s *Server) call(ctx context.Context, method string, to *url.URL, body []byte, reply io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(text))
	}
	_, err = io.Copy(reply, response.Body)
	return err
}

// Post is the Target that posts each call's messages as one body.
func (s *Server) Post(ctx context.Context, messages [][]byte) (failed int, err error) {
	if err := s.call(ctx, http.MethodPost, s.Trigger, bytes.Join(messages, []byte{'\n'}), io.Discard); err != nil {
		return len(messages), err
	}
	return 0, nil
}

var residentMemory = regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)$`)

// Memory is the server's resident memory by its metrics, or zero if they do not say.
func (s *Server) Memory(ctx context.Context) int64 {
	var metrics bytes.Buffer
	_ = s.call(ctx, http.MethodGet, s.Trigger.ResolveReference(&url.URL{Path: "../../../metrics"}), nil, &metrics)
	found := residentMemory.FindSubmatch(metrics.Bytes())
	if found == nil {
		return 0
	}
	n, _ := strconv.ParseFloat(string(found[1]), 64)
	return int64(n)
}
