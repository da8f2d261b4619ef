package main

import (
	"github.com/spf13/cobra"

	"github.com/atoll/atoll/internal/reference"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of specs, for editors",
		Example: `  atoll schema > spec.schema.json   # then, in a spec: "$schema": "spec.schema.json"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := reference.Schema(allTypes())
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
