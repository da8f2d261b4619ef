package broker_test

import (
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

// transcript is what a copy has said.
type transcript struct {
	t    *testing.T
	mu   sync.Mutex
	text strings.Builder
}

func newTranscript(t *testing.T) *transcript {
	log := &transcript{t: t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("a copy said:\n%.4000s", log)
		}
	})
	return log
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) awaitSaid(words string) {
	l.t.Helper()
	testkit.Until(l.t, fmt.Sprintf("the log has %q", words), func() bool { return strings.Contains(l.String(), words) })
}

// running is a copy in this process. Its first actor is the consumer, if it has one.
type running struct {
	*system.System
	*transcript
}

func start(t *testing.T, spec any, opts ...system.Option) running {
	t.Helper()
	log := newTranscript(t)
	sys, err := system.New(t.Context(), encode(t, spec), append([]system.Option{connectors, system.WithLogger(slog.New(slog.NewTextHandler(log, nil)))}, opts...)...)
	must(t, err)
	sys.Start()
	c := running{sys, log}
	t.Cleanup(c.stop)
	return c
}

func (c running) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	must(c.t, c.Close(ctx))
}

func (c running) taken() uint64 { return c.Actors()[0].In }

func (c running) awaitTaken() {
	c.t.Helper()
	testkit.Until(c.t, "the copy has taken a message", func() bool { return c.taken() > 0 })
}

func (c running) awaitConnected(want bool) {
	c.t.Helper()
	testkit.Until(c.t, fmt.Sprint("connected is ", want), func() bool {
		up := c.Actors()[0].Connected
		return up != nil && *up == want
	})
}

func (c running) ask(message string) error {
	input, err := c.Input()
	must(c.t, err)
	_, err = input.Ask(c.t.Context(), []byte(message))
	return err
}

// process is a copy that runs as the built program.
type process struct {
	*exec.Cmd
	*transcript
}

func launch(t *testing.T, spec any) process {
	path := testkit.Write(t, t.TempDir(), "spec.json", string(encode(t, spec)))
	p := process{exec.Command(testkit.Atoll(t), "run", path), newTranscript(t)}
	p.Stderr = p.transcript
	must(t, p.Start())
	t.Cleanup(p.kill)
	return p
}

func (p process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}

// collect starts a spec that has no sink. The transcript is its output.
func collect(t *testing.T, spec ...actor) (running, *transcript) {
	out := &transcript{t: t}
	return start(t, spec, system.WithOutput(system.Output{Write: func(b *batch.Batch) error {
		_, err := out.Write(b.Lines())
		return err
	}})), out
}
