package main

import (
	"github.com/spf13/cobra"

	"github.com/atoll/atoll/internal/shell"
)

func runCommand() *cobra.Command {
	var config shell.Config
	cmd := &cobra.Command{
		Use:   "run SPEC [INPUT...]",
		Short: "Run a spec on files, a pipe or its own sources",
		Example: `  atoll run spec.json events.ndjson -o enriched.ndjson
  tail -f events.ndjson | atoll run spec.json
  atoll run spec.json --split export.json.gz --rejects bad.ndjson`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, opts, err := readSpec(args[0])
			if err != nil {
				return err
			}
			config.SpecFile, config.Input.Files = args[0], args[1:]
			return shell.Run(cmd.Context(), spec, config, opts...)
		},
	}
	runFlags(cmd.Flags(), &config)
	return cmd
}
