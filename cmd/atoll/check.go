package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/atoll/atoll/system"
)

func checkCommand() *cobra.Command {
	var load bool
	cmd := &cobra.Command{
		Use:   "check SPEC",
		Short: "Check a spec, and list every problem",
		Example: `  atoll check spec.json
  atoll check --load spec.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, opts, err := readFilledSpec(args[0])
			switch {
			case err != nil:
			case load:
				err = loadMaps(cmd.Context(), spec, opts)
			default:
				err = system.Check(spec, opts...)
			}
			if err == nil {
				_, err = fmt.Printf("%s: ok\n", args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&load, "load", false, "also load each map, and print its size")
	return cmd
}

func loadMaps(ctx context.Context, spec []byte, opts []system.Option) error {
	sys, err := system.New(ctx, spec, append(opts, system.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		return err
	}
	var failures []error
	for _, m := range sys.Maps() {
		table, err := sys.Load(ctx, m.Name)
		if failures = append(failures, err); err == nil {
			fmt.Printf("%s: %d rows, %s\n", m.Name, table.Len(), humanize.IBytes(uint64(table.Bytes())))
		}
	}
	return errors.Join(append(failures, sys.Close(ctx))...)
}
