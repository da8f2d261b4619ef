package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/atoll/atoll/internal/shell"
	"github.com/atoll/atoll/system"
)

func lookupCommand() *cobra.Command {
	var (
		config    shell.Config
		q         shell.Quick
		printSpec bool
	)
	cmd := &cobra.Command{
		Use:   "lookup --table FILE --key PATH [INPUT...]",
		Short: "Look messages up in one table, with no spec file",
		Long: `Looks each message's key up in a table, and by default adds the row's fields to it.
A message that misses passes unchanged, and a field that it already has is kept.`,
		Example: `  atoll lookup --table customers.csv --key customer_id orders.ndjson
  atoll lookup --table customers.csv --key "Customer ID" orders.csv -o joined.csv
  atoll lookup --table airports.csv --primary-key iata --key origin --target from --split flights.json
  atoll lookup --table networks.csv --primary-key net --key source.ip --match cidr < flows.ndjson
  atoll lookup --table blocked.csv --key user --function exclude events.ndjson`,
		RunE: func(cmd *cobra.Command, args []string) error {
			spec, err := q.Spec()
			if err == nil && printSpec {
				if err = system.Check(spec); err == nil {
					_, err = os.Stdout.Write(spec)
				}
			} else if err == nil {
				config.Input.Files = args
				err = shell.Run(cmd.Context(), spec, config)
			}
			return blameFlags(err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&q.Table, "table", "", "the table: a CSV or JSON `file`, or an http(s) URL")
	flags.StringArrayVar(&q.Key, "key", nil, "`path` of the key in each message; a,b for a composite key")
	flags.StringArrayVar(&q.PrimaryKey, "primary-key", nil, "the table's key `column` (default: the key's last name)")
	flags.StringVar(&q.Lookup.Function, "function", "enrich", "`name` of what to emit: enrich, filter, map, check or exclude")
	flags.StringVar(&q.Lookup.Match, "match", "", "`kind` of match: exact (default), startswith or cidr")
	flags.StringArrayVar(&q.Fields, "fields", nil, "`columns` to take, as a,b or newName=column")
	flags.StringVar(&q.Lookup.Target, "target", "", "`path` to merge the row into")
	flags.StringVar(&q.Lookup.Prefix, "prefix", "", "`text` to put before each added name")
	flags.StringVar(&q.Default, "default", "", "JSON `template` to use on a miss")
	flags.StringVar(&q.Lookup.OnMiss, "on-miss", "", "`policy` for a miss: continue (default) or reject")
	flags.StringVar(&q.Lookup.OnConflict, "on-conflict", "", "`policy` for a field that the message has: keep (default) or overwrite")
	flags.BoolVar(&q.Map.IgnoreCase, "ignore-case", false, "compare keys in any letter case")
	flags.StringVar(&q.Map.KeyType, "key-type", "", "`type` of the table's keys: text or cidr (default: by --match)")
	flags.StringVar(&q.Map.OnDuplicate, "on-duplicate", "", "`policy` for two rows with one key: error (default), first or last")
	flags.StringVar(&q.Map.OnMissingKey, "on-missing-key", "", "`policy` for a row without a key: error (default) or skip")
	flags.StringVar(&q.Source.Format, "format", "", "`format` of the table: csv or json (default: by extension or content type)")
	flags.StringVar(&q.Source.Delimiter, "delimiter", "", "`separator` of a CSV table (default: the header's)")
	flags.StringSliceVar(&q.Source.Columns, "columns", nil, "column `names` for a CSV table without a header")
	flags.StringVar(&q.Source.Comment, "comment", "", "skip lines of a CSV table that start with this `text`")
	flags.StringToStringVar(&q.Source.Types, "types", nil, "types of table columns, as `column=type` with number, boolean or json")
	flags.Lookup("types").DefValue = ""
	flags.StringVar(&q.Source.Encoding, "encoding", "", "character `set` of the table, such as windows-1252 (default: UTF-8)")
	flags.StringVar(&q.Source.Rows, "rows", "", "`path` of the array of rows in a JSON table")
	flags.StringVar(&q.Source.Keyed, "keyed", "", "for a JSON table that is {key: row}, the `name` to give the key")
	flags.StringArrayVar(&q.Headers, "header", nil, "`\"Name: value\"` to send with a table's URL; may be repeated")
	flags.BoolVar(&q.Map.Watch, "watch", false, "load the table again when its file changes")
	flags.StringVar(&q.Map.Expiration, "expiration", "", "load the table again after this `duration`")
	flags.StringVar(&q.Map.Refresh, "refresh", "", "`mode` once it has expired: wait (default) or background")
	flags.StringVar(&q.Map.MaxStale, "max-stale", "", "after failed refreshes, fail once the table is this `duration` old")
	flags.StringVar(&q.Map.Timeout, "timeout", "", "limit on the `duration` of one load (default 5m)")
	flags.Func("min-rows", "fail if the table has fewer rows than this `number`", func(text string) error {
		n, err := strconv.Atoi(text)
		q.Map.MinRows = &n
		return err
	})
	flags.StringVar(&q.Map.MaxBytes, "max-bytes", "", "fail if the table passes this `size` (default 4GiB)")
	flags.BoolVar(&printSpec, "print-spec", false, "print the spec that this would run, and stop")
	runFlags(flags, &config)
	_ = cmd.MarkFlagRequired("table") // fails only for a flag that does not exist
	_ = cmd.MarkFlagRequired("key")
	return cmd
}

var (
	settingOf = regexp.MustCompile(`^(?:actors\[0\]\.params|maps\[0\](?:\.pipeline\[0\]\.params)?)\.(\w+)`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

// blameFlags words the problems of a spec that the user never saw by the flags that it came from.
func blameFlags(err error) error {
	bad, ok := errors.AsType[*system.SpecError](err)
	if !ok {
		return err
	}
	var lines []string
	for _, p := range bad.Problems {
		setting := "table"
		if found := settingOf.FindStringSubmatch(p.Path); found != nil && found[1] != "path" && found[1] != "url" {
			setting = strings.ToLower(capital.ReplaceAllString(strings.Replace(found[1], "headers", "header", 1), "-$0"))
		}
		lines = append(lines, fmt.Sprintf("--%s: %s", setting, p.Message))
	}
	return shell.Usagef("%s", strings.Join(lines, "\n"))
}
