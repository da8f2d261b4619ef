// Command atoll adds the rows of lookup tables to the JSON messages that match them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/atoll/atoll/internal/shell"
	"github.com/atoll/atoll/system"
)

// version is set by the release script.
var version string

func main() {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe is then a failed write like any other
	paceCollector()
	interrupt, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupt, func() {
		stop() // a second signal ends the process at once
		time.Sleep(shell.DrainLimit + time.Second)
		os.Exit(report(errors.New("gave up on a file that is blocked")))
	})

	ran := false
	root := rootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		ran = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(interrupt)
	if err != nil && !ran {
		err = shell.Usagef("%w\nSee '%s --help'.", err, cmd.CommandPath())
	}
	os.Exit(report(err))
}

func rootCommand() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	root := &cobra.Command{
		Use:   "atoll",
		Short: "Enrich JSON messages from in-memory lookup maps",
		Long: `Atoll adds the rows of a table to the JSON messages or CSV rows that match them.

It exits with 0 on success, 1 after a rejection or a failure, and 2 for a fault in the flags or the spec.`,
		Example: `  atoll lookup --table customers.csv --key customer_id orders.ndjson
  atoll run spec.json events.ndjson -o enriched.ndjson
  atoll serve spec.json`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(lookupCommand(), runCommand(), checkCommand(), serveCommand(), benchCommand(), schemaCommand())
	return root
}

// report prints err, and returns the exit status.
func report(err error) int {
	_, badSpec := errors.AsType[*system.SpecError](err)
	_, badUsage := errors.AsType[shell.UsageError](err)
	switch {
	case err == nil:
		return 0
	case badSpec:
		fmt.Fprintln(os.Stderr, err)
	case errors.Is(err, shell.ErrReported), errors.Is(err, syscall.EPIPE) && isStdout(err):
	default:
		fmt.Fprintln(os.Stderr, "atoll:", err)
	}
	if badSpec || badUsage {
		return 2
	}
	return 1
}

// isStdout reports whether err is about standard output, whose reader may simply have had enough.
func isStdout(err error) bool {
	onPath, ok := errors.AsType[*os.PathError](err)
	return ok && onPath.Path == os.Stdout.Name()
}
