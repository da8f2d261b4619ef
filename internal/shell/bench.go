package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/loadgen"
	"github.com/atoll/atoll/system"
)

// Bench is what the flags of atoll bench say.
type Bench struct {
	loadgen.Plan
	Input Input
	Actor string
	URL   string
	JSON  bool
}

// Run replays the input through spec, or against a server that runs it, and prints what it measured.
func (b *Bench) Run(ctx context.Context, spec []byte, opts ...system.Option) (err error) {
	if b.Duration <= 0 || !(b.Rate >= 0 && b.Rate <= 1e9) || b.Concurrency < 1 || b.Concurrency > 4096 || b.Batch < 1 || b.Batch > 1<<20 {
		return Usagef("--duration must be above 0, --rate from 0 to 1e9, --concurrency from 1 to 4096 and --batch from 1 to 1048576")
	}
	if err := b.Input.check(); err != nil {
		return err
	}
	sys, err := system.New(ctx, spec, append(opts, system.WithoutSinks(), system.WithMaxMessage(b.Input.MaxMessage), system.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, sys.Close(context.WithoutCancel(ctx))) }()
	entrance, name, err := b.entrance(sys)
	if err != nil {
		return err
	}
	messages, err := b.read(ctx, entrance.Reading())
	if err != nil {
		return err
	}
	target, memory := loadgen.InProcess(entrance), loadgen.OwnMemory
	if b.URL != "" {
		server, err := b.server(name)
		if err != nil {
			return err
		}
		defer server.Close()
		target, memory = server.Post, server.Memory
	}
	var report loadgen.Report
	peak := loadgen.Peak(ctx, memory, func() {
		if err = b.warmUp(ctx, sys, target, messages); err == nil {
			report = loadgen.Run(ctx, b.Plan, messages, target)
		}
	})
	if err != nil {
		return err
	}
	report.PeakMemory = max(peak, memory(ctx))
	return b.print(report)
}

// entrance is where the input goes, and the name that a server knows it by. Input takes the place of a source.
func (b *Bench) entrance(sys *system.System) (*system.Actor, string, error) {
	all := sys.Actors()
	if len(all) == 0 {
		return nil, "", Usagef("the spec has no actors")
	}
	first := slices.IndexFunc(all, func(a system.ActorStatus) bool {
		return !slices.ContainsFunc(all, func(other system.ActorStatus) bool { return slices.Contains(other.Links, a.Name) })
	})
	name := cmp.Or(b.Actor, all[first].Name)
	if input, err := sys.Input(); err == nil && b.Actor == "" {
		return input, name, nil
	}
	actor, err := sys.Actor(name)
	if err != nil {
		return nil, "", Usagef("--actor: %w", err)
	}
	return actor, name, nil
}

func (b *Bench) server(actor string) (*loadgen.Server, error) {
	trigger, err := url.Parse(b.URL)
	if err != nil || !webAddress.MatchString(b.URL) {
		return nil, Usagef("--url looks like http://127.0.0.1:8000")
	}
	if !strings.HasSuffix(trigger.Path, "/trigger") {
		trigger = trigger.JoinPath("api", "actors", url.PathEscape(actor), "trigger")
	}
	return loadgen.NewServer(trigger, os.Getenv("ATOLL_TOKEN"), b.Concurrency), nil
}

// warmUp has the maps loaded before the clock starts, and finds a target that cannot work at all.
func (b *Bench) warmUp(ctx context.Context, sys *system.System, target loadgen.Target, messages [][]byte) error {
	if b.URL != "" {
		if _, err := target(ctx, messages[:1]); err != nil && !strings.HasPrefix(err.Error(), "422") {
			return err
		}
		return nil
	}
	for _, a := range sys.Actors() {
		for _, name := range a.Maps {
			if _, err := sys.Load(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// sample is an inlet that keeps the start of the input, to be replayed.
type sample struct {
	reading  actors.Reading
	messages [][]byte
	bytes    int
}

const sampleBytes = 32 << 20

var errEnough = errors.New("enough input")

func (b *Bench) read(ctx context.Context, reading actors.Reading) ([][]byte, error) {
	s := &sample{reading: reading}
	if err := b.Input.Send(ctx, s, Watcher{}); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if len(s.messages) == 0 {
		return nil, Usagef("there is no input to replay; name a file, or pipe one in")
	}
	return s.messages, nil
}

func (s *sample) Send(_ context.Context, d actors.Delivery) error {
	b := d.Batch
	defer b.Release()
	if b.Check(s.reading.MaxMessage); len(b.Faults) > 0 {
		first := slices.MinFunc(b.Faults, func(x, y batch.Fault) int { return x.Line - y.Line })
		return fmt.Errorf("%s:%d: %w", b.Source, first.Line, first.Err)
	}
	for line := range bytes.Lines(bytes.Clone(b.Lines())) {
		s.messages, s.bytes = append(s.messages, line[:len(line)-1]), s.bytes+len(line)+24
	}
	if s.bytes >= sampleBytes {
		return errEnough
	}
	return nil
}

func (s *sample) Flush() error            { return nil }
func (s *sample) Connected(error)         {}
func (s *sample) Reading() actors.Reading { return s.reading }

func (b *Bench) print(r loadgen.Report) error {
	var text []byte
	if b.JSON {
		text, _ = json.Marshal(r, jsontext.AllowInvalidUTF8(true)) // numbers and text always encode
		text = append(text, '\n')
	} else {
		latency := func(ms float64) string { return time.Duration(ms * 1e6).Round(10 * time.Nanosecond).String() }
		memory := "unknown"
		if r.PeakMemory > 0 {
			memory = humanize.IBytes(uint64(r.PeakMemory))
		}
		for _, row := range [][2]string{
			{"messages", Sprintf("%d in %.1f s", r.Messages, r.Seconds)}, {"failed", Sprintf("%d", r.Failed)}, {"messages/s", Sprintf("%.0f", r.PerSecond)},
			{"p50", latency(r.P50)}, {"p99", latency(r.P99)}, {"p99.9", latency(r.P999)}, {"max", latency(r.Max)}, {"peak memory", memory},
		} {
			text = fmt.Appendf(text, "%-12s %s\n", row[0], row[1])
		}
	}
	if _, err := os.Stdout.Write(text); err != nil {
		return err
	}
	if r.Unsent*100 > r.Messages {
		fmt.Fprintln(os.Stderr, Sprintf("warning: the rate was not kept: %d messages were due and never sent, and count in the latency", r.Unsent))
	}
	if r.Failed > 0 {
		return fmt.Errorf("%s failed, such as: %s", plural(uint64(r.Failed), "message", "messages"), r.FirstError)
	}
	return nil
}
