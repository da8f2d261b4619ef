package rows

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/atoll/atoll/internal/rawjson"
)

const (
	formatCSV  = "csv"
	formatJSON = "json"
	formatText = "text"
)

// Options are the reading options.
type Options struct {
	Format    string            `json:"format" enum:"csv,json" doc:"How the rows are written. Default: from the extension or the content type."`
	Rows      string            `json:"rows" doc:"JSON: the path of the array of rows inside the document, such as data.items."`
	Keyed     string            `json:"keyed" doc:"JSON that is an object of rows by key: the field name to give the key."`
	Delimiter string            `json:"delimiter" doc:"CSV: the separator, one character or the word tab. Default: the comma, semicolon, tab or pipe that the header uses."`
	Columns   []string          `json:"columns" doc:"CSV: the column names, for a file without a header."`
	Comment   string            `json:"comment" doc:"CSV: lines that start with this text are skipped."`
	Types     map[string]string `json:"types" enum:"number,boolean,json" doc:"CSV: the type of each column that is not text."`
	Encoding  string            `json:"encoding" doc:"The character set, such as windows-1252. Default: UTF-8. A byte-order mark overrides it."`
}

// Check reports each problem that shows without reading anything. The field is the option's JSON name.
func (o Options) Check(report func(field, problem string)) {
	if !slices.Contains([]string{"", formatCSV, formatJSON, formatText}, o.Format) {
		report("format", fmt.Sprintf("unknown format %q; use csv or json", o.Format))
	}
	if _, err := o.path(); err != nil {
		report("rows", err.Error())
	}
	if _, err := o.charset(); err != nil {
		report("encoding", fmt.Sprintf("unknown encoding %q; use a name such as utf-8, windows-1252, utf-16le or shift_jis", o.Encoding))
	}
	o.checkCSV(report)
	if o.Format != "" {
		o.checkFormat(o.Format, report)
	} else if csv, json := o.onlyFor(formatCSV), o.onlyFor(formatJSON); len(csv) > 0 && len(json) > 0 {
		report(json[0], fmt.Sprintf("is for JSON, but %s is for CSV; remove one of them", csv[0]))
	}
}

func (o Options) checkCSV(report func(field, problem string)) {
	d := o.delimiter()
	if d != "" && (utf8.RuneCountInString(d) != 1 || !utf8.ValidString(d) || strings.ContainsAny(d, "\"\r\n")) {
		report("delimiter", fmt.Sprintf("%q is not a separator; use tab, or one character other than a quote or a line break", d))
	}
	if strings.ContainsAny(o.Comment, "\"\r\n") || d != "" && strings.HasPrefix(o.Comment, d) {
		report("comment", fmt.Sprintf("%q cannot start a comment: it holds a quote, a line break or the separator", o.Comment))
	}
	seen := map[string]bool{}
	for _, name := range o.Columns {
		if name = strings.TrimSpace(name); name == "" {
			report("columns", "a column name is empty")
		} else if seen[name] {
			report("columns", fmt.Sprintf("the column name %q is repeated", name))
		}
		seen[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		if _, ok := cellTypes[o.Types[name]]; !ok {
			report("types", fmt.Sprintf("unknown type %q for the column %q; use number, boolean or json", o.Types[name], name))
		}
	}
}

// checkFormat reports the options that would have no effect on that format.
func (o Options) checkFormat(format string, report func(field, problem string)) {
	for _, other := range []string{formatCSV, formatJSON} {
		if other == format {
			continue
		}
		for _, field := range o.onlyFor(other) {
			report(field, fmt.Sprintf("is for %s, but the format is %s", strings.ToUpper(other), format))
		}
	}
}

// onlyFor lists the options that are set and that only this format has.
func (o Options) onlyFor(format string) (fields []string) {
	for _, option := range []struct {
		field, format string
		set           bool
	}{
		{"rows", formatJSON, o.Rows != ""},
		{"keyed", formatJSON, o.Keyed != ""},
		{"delimiter", formatCSV, o.Delimiter != ""},
		{"columns", formatCSV, len(o.Columns) > 0},
		{"comment", formatCSV, o.Comment != ""},
		{"types", formatCSV, len(o.Types) > 0},
	} {
		if option.set && option.format == format {
			fields = append(fields, option.field)
		}
	}
	return fields
}

func (o Options) path() (rawjson.Path, error) {
	if o.Rows == "" {
		return nil, nil
	}
	return rawjson.ParsePath(o.Rows)
}

// charset returns nil for UTF-8, which needs no decoding.
func (o Options) charset() (encoding.Encoding, error) {
	if o.Encoding == "" {
		return nil, nil
	}
	charset, err := htmlindex.Get(o.Encoding)
	if charset == unicode.UTF8 {
		return nil, nil
	}
	return charset, err
}

func (o Options) delimiter() string {
	if o.Delimiter == `\t` || strings.EqualFold(o.Delimiter, "tab") {
		return "\t"
	}
	return o.Delimiter
}

// Config says what a Reader reads, and how.
type Config struct {
	Options
	// Name is the file name or URL path. It gives the default format, is each batch's Source, and starts errors.
	Name string
	// ContentType is that of an HTTP body, if any.
	ContentType string
	// Table reads the rows of a table: top-level arrays are split, and an empty file is an error.
	Table bool
	// Split makes a message of each element of each top-level array.
	Split bool
	// Key holds the column names that mark a CSV's header row. Where no row has
	// them all, a table is an error and input takes its first row.
	Key []string
	// KeyOptional lets a table take its first row too.
	KeyOptional bool
	// MaxMessage limits the bytes of one message; 0 means batch.MaxMessage.
	MaxMessage int
}

func (c *Config) needsKey() bool { return c.Table && !c.KeyOptional }

// option names a reading option as the user would set it.
func (c *Config) option(name string) string {
	if c.Table {
		return fmt.Sprintf("%q (--%s)", name, name)
	}
	return fmt.Sprintf("%q (--input-%s)", name, name)
}

func (c *Config) notUTF8() error {
	if c.Encoding != "" {
		return fmt.Errorf("the text is not %s; correct %s", c.Encoding, c.option("encoding"))
	}
	return fmt.Errorf("the text is not UTF-8; save it as UTF-8, or set %s, for example to windows-1252", c.option("encoding"))
}
