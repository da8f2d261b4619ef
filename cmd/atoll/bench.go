package main

import (
	"errors"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/shell"
)

func benchCommand() *cobra.Command {
	var b shell.Bench
	cmd := &cobra.Command{
		Use:   "bench SPEC [INPUT]",
		Short: "Replay input through a spec, and measure the rate and the latency",
		Long: `Replays the first 32 MiB of the input over and over, in process or against a server.

In process, sources and sinks are left out, and the peak memory includes that input.
A server runs its sinks as usual. At a fixed rate, latency counts from when a message was due.`,
		Example: `  atoll bench spec.json events.ndjson
  atoll bench spec.json events.ndjson --batch 1000 --json
  atoll bench spec.json events.ndjson --url http://127.0.0.1:8000 --rate 5000 --concurrency 32`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, opts, err := readSpec(args[0])
			if err != nil {
				return err
			}
			b.Input.Files = args[1:]
			return b.Run(cmd.Context(), spec, opts...)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags, b.Duration = false, 10*time.Second
	flags.Func("duration", "how long to run, as a `duration` (default 10s)", func(text string) error {
		var ok bool
		if b.Duration, ok = settings.ParseDuration(text); !ok {
			return errors.New("give a number with ms, s, m or h")
		}
		return nil
	})
	flags.Float64Var(&b.Rate, "rate", 0, "`messages` a second (default: flat out)")
	flags.IntVar(&b.Concurrency, "concurrency", runtime.GOMAXPROCS(0), "`calls` under way at once")
	flags.IntVar(&b.Batch, "batch", 1, "`messages` in one call")
	flags.StringVar(&b.URL, "url", "", "`address` of a server that runs the spec; ATOLL_TOKEN is its token")
	flags.StringVar(&b.Actor, "actor", "", "`name` of the actor to enter at (default: the first)")
	flags.BoolVar(&b.JSON, "json", false, "print the result as JSON")
	inputFlags(flags, &b.Input)
	return cmd
}
