// Package shell runs a spec over files and pipes: the input, output, rejects and statistics of the command line.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rows"
	"github.com/atoll/atoll/system"
)

// DrainLimit is how long the messages in flight get to finish after an interrupt.
const DrainLimit = 30 * time.Second

// Config is what the flags of a run say.
type Config struct {
	SpecFile     string // if the spec came from one
	Input        Input
	Output       string // a file; empty or "-" is standard output
	OutputFormat string
	Raw          bool
	Rejects      string
	Stats        bool
}

// UsageError is a fault in the command line.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ErrReported is a failure about which all has been said.
var ErrReported = errors.New("failed")

var errInterrupted = errors.New("interrupted")

// run is one run of a spec.
type run struct {
	Config
	sys     *system.System
	console *console
	out     *output
	rejects *Rejects
	endless bool
	read    atomic.Int64 // messages of the input
}

// Run runs spec until its input and sources end, or until interrupt does.
func Run(interrupt context.Context, spec []byte, c Config, opts ...system.Option) (err error) {
	r := &run{Config: c, console: newConsole(os.Stderr)}
	r.rejects = &Rejects{console: r.console}
	if r.out, err = newOutput(c); err != nil {
		return err
	}
	if err := c.Input.check(); err != nil {
		return err
	}
	to := system.Output{Write: r.out.write, Reject: r.rejects.Add}
	opts = append(opts, system.WithOutput(to), system.WithLogger(r.console.logger()), system.WithMaxMessage(c.Input.MaxMessage))
	if r.sys, err = system.New(interrupt, spec, opts...); err != nil {
		return err
	}
	deadline, cancel := Drain(interrupt)
	defer cancel()

	start := time.Now()
	input, err := r.prepare()
	if err == nil {
		err = r.process(interrupt, deadline, input)
	}
	err = cmp.Or(err, r.sys.Close(deadline))
	if interrupt.Err() != nil && !r.endless {
		err = errInterrupted
	}
	return r.finish(err, interrupt.Err() != nil, time.Since(start))
}

// Drain returns a context that ends DrainLimit after interrupt does.
func Drain(interrupt context.Context) (context.Context, context.CancelFunc) {
	deadline, cancel := context.WithCancelCause(context.WithoutCancel(interrupt))
	late := fmt.Errorf("messages were still waiting for a map or a sink %s after the signal; a broker keeps those that were not acknowledged", DrainLimit)
	stop := context.AfterFunc(interrupt, func() { time.AfterFunc(DrainLimit, func() { cancel(late) }) })
	return deadline, func() { stop(); cancel(nil) }
}

// prepare checks the files against the spec, and opens those that are written.
func (r *run) prepare() (input *system.Actor, err error) {
	all := r.sys.Actors()
	input, _ = r.sys.Input()
	r.endless = slices.ContainsFunc(all, func(a system.ActorStatus) bool { return a.Role == system.EndlessSource })
	acknowledges := slices.ContainsFunc(all, func(a system.ActorStatus) bool { return a.Role == system.EndlessSource && a.Type != "generator" })
	switch {
	case len(all) == 0:
		return nil, Usagef("the spec has no actors")
	case input == nil && len(r.Input.Files) > 0:
		return nil, Usagef("no actor of the spec takes input, since its own sources feed it; leave out %s", r.Input.Files[0])
	case acknowledges && (r.out.path != "" || r.out.csv):
		return nil, Usagef("-o and CSV output appear only when a run is complete, and a consumer never is; end the spec in a log actor, or redirect standard output")
	}
	for _, written := range []string{r.out.path, r.Rejects} {
		if written != "" && r.SpecFile != "" && samePath(written, r.SpecFile) {
			return nil, Usagef("%s is the spec; name another file to write", written)
		}
	}
	var inputs []os.FileInfo
	if input != nil {
		if inputs, err = r.Input.stat(); err != nil {
			return nil, err
		}
	}
	size := totalSize(inputs)
	for _, path := range r.sys.Files() {
		if info, err := os.Stat(path); err == nil {
			inputs = append(inputs, info)
		}
	}
	for _, a := range all {
		if a.Role == system.Sink && slices.ContainsFunc(a.Files, func(path string) bool { return sameFile(path, inputs) }) {
			return nil, Usagef("%s writes to %s, which this run also reads", a.Name, a.Files[0])
		}
	}
	if err := r.out.open(inputs); err != nil {
		return nil, err
	}
	if sameFile(r.Rejects, inputs) || r.Rejects != "" && samePath(r.Rejects, r.out.path) {
		return nil, Usagef("--rejects %s is also the input or the output; name another file", r.Rejects)
	}
	if r.Stats = r.Stats || r.console.terminal; r.Stats && !r.out.isTerminal() && !r.endless {
		r.console.startProgress(size)
	}
	return input, r.rejects.Open(r.Rejects, r.endless)
}

func (r *run) process(interrupt, deadline context.Context, input *system.Actor) error {
	for _, m := range r.sys.Maps() {
		if m.Preload && !r.endless { // a consumer waits for its maps by itself
			if _, err := r.sys.Load(interrupt, m.Name); err != nil {
				return err
			}
		}
	}
	r.sys.Start()
	defer context.AfterFunc(interrupt, r.sys.Stop)()
	failed, fail := context.WithCancelCause(interrupt)
	defer fail(nil)
	sources := make(chan error, 1)
	go func() {
		err := r.sys.Wait(deadline)
		if sources <- err; err != nil {
			fail(err)
		}
	}()
	if input != nil {
		source := func(ctx context.Context, in actors.Inlet) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(failed, cancel)()
			err := r.Input.Send(ctx, in, Watcher{Bytes: r.console.advance, Batch: r.saw})
			if failed.Err() != nil {
				return nil
			}
			return err
		}
		if err := input.Feed(deadline, source, r.sys.Output()); err != nil {
			return err
		}
	}
	return <-sources
}

func (r *run) saw(b *batch.Batch, dialect rows.Dialect) {
	r.read.Add(int64(b.Len() + len(b.Faults)))
	r.out.follow(dialect)
}

// finish completes the output unless the run failed, and says how it went.
func (r *run) finish(err error, interrupted bool, took time.Duration) error {
	r.console.endProgress()
	rejected := r.rejects.Count()
	err = errors.Join(err, r.rejects.Close())
	switch {
	case r.out.path != "" && interrupted:
		err = fmt.Errorf("interrupted; %s was not written", r.out.path)
	case err == nil && rejected > 0 && r.out.isInput:
		err = fmt.Errorf("%s is also the input, and was left as it is because %s rejected", r.out.path, plural(rejected, "message was", "messages were"))
	}
	err = cmp.Or(err, r.out.close(err == nil || interrupted && r.out.path == ""))
	if _, usage := errors.AsType[UsageError](err); !usage {
		r.report(err == nil, took)
	}
	if err == nil && rejected > 0 {
		return ErrReported
	}
	return err
}
