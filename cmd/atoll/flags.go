package main

import (
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/shell"
	"github.com/atoll/atoll/system"
)

// readSpec reads a spec file, and returns the options for running it.
func readSpec(path string) ([]byte, []system.Option, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, shell.Usagef("cannot read the spec: %w", err)
	}
	return text, []system.Option{system.WithFile(path), system.WithTypes(connectors()...)}, nil
}

// readFilledSpec is readSpec that refuses an empty file, which is more likely half written than meant to hold no actor.
func readFilledSpec(path string) ([]byte, []system.Option, error) {
	spec, opts, err := readSpec(path)
	if err == nil && len(rawjson.Trim(spec)) == 0 {
		err = shell.Usagef("%s is empty", path)
	}
	return spec, opts, err
}

func inputFlags(flags *pflag.FlagSet, in *shell.Input) {
	flags.BoolVar(&in.Split, "split", false, "make a message of each element of a top-level array")
	flags.StringVar(&in.Format, "input-format", "", "`format` of the input: json, csv or text (default: by extension, else json)")
	flags.StringVar(&in.Delimiter, "input-delimiter", "", "`separator` of CSV input (default: the header's)")
	flags.StringVar(&in.Encoding, "input-encoding", "", "character `set` of the input, such as windows-1252 (default: UTF-8)")
	flags.StringToStringVar(&in.Types, "input-types", nil, "types of CSV input columns, as `column=type` with number, boolean or json")
	flags.Lookup("input-types").DefValue = ""
	flags.StringSliceVar(&in.Columns, "input-columns", nil, "column `names` for CSV input without a header")
	flags.StringVar(&in.Comment, "input-comment", "", "skip lines of CSV input that start with this `text`")
	maxMessageFlag(flags, &in.MaxMessage)
}

func runFlags(flags *pflag.FlagSet, c *shell.Config) {
	flags.SortFlags = false
	flags.StringVarP(&c.Output, "output", "o", "", "write to this `file`, which appears only when complete")
	flags.StringVar(&c.OutputFormat, "output-format", "", "`format` of the output: json or csv (default: by extension, else json)")
	flags.BoolVar(&c.Raw, "raw", false, "print strings without quotes")
	flags.StringVar(&c.Rejects, "rejects", "", "keep rejected messages in this `file`, as JSON lines")
	flags.BoolVar(&c.Stats, "stats", false, "show progress and statistics, as on a terminal")
	inputFlags(flags, &c.Input)
}

func maxMessageFlag(flags *pflag.FlagSet, bytes *int) {
	*bytes = batch.MaxMessage
	flags.Func("max-message", "limit on the `size` of one message, up to 1GiB (default 64MiB)", func(text string) error {
		size, ok := settings.ParseSize(text)
		if !ok || size < 1 || size > 1<<30 {
			return errors.New("give a size from 1 to 1GiB, such as 4096 or 16MiB")
		}
		*bytes = int(size)
		return nil
	})
}
