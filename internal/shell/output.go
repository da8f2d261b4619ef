package shell

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/term"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/rows"
)

// output is where the messages of a run go, in the form asked for.
type output struct {
	path          string // empty for standard output
	csv, tsv, raw bool
	gzipped       bool
	isInput       bool

	mu       sync.Mutex // a run that gives up closes the output while work may still arrive
	to       io.Writer
	file     *pendingFile
	zip      *gzip.Writer
	table    *rows.CSVWriter
	followed bool
	text     []byte
	written  atomic.Int64
}

func newOutput(c Config) (*output, error) {
	o := &output{raw: c.Raw}
	if c.Output != "-" {
		o.path = c.Output
	}
	name, gzipped := strings.CutSuffix(strings.ToLower(o.path), ".gz")
	o.gzipped, o.tsv = gzipped, filepath.Ext(name) == ".tsv"
	switch c.OutputFormat {
	case "":
		o.csv = o.tsv || filepath.Ext(name) == ".csv"
	case "csv", "json":
		o.csv = c.OutputFormat == "csv"
	default:
		return nil, Usagef("--output-format is json or csv, not %q", c.OutputFormat)
	}
	if o.csv && o.raw {
		return nil, Usagef("--raw is for JSON output, and this output is CSV")
	}
	return o, nil
}

func (o *output) open(inputs []os.FileInfo) (err error) {
	o.to = os.Stdout
	if o.path != "" {
		if o.file, err = createPending(o.path); err != nil {
			return err
		}
		o.to, o.isInput = o.file, sameFile(o.path, inputs)
	} else if info, err := os.Stdout.Stat(); err == nil && isAmong(info, inputs) {
		return Usagef("standard output is also the input; -o FILE replaces an input safely")
	}
	if o.gzipped {
		o.zip = gzip.NewWriter(o.to)
		o.to = o.zip
	}
	if o.csv {
		o.table = rows.NewCSVWriter(o.to)
		o.setDialect(rows.Dialect{})
	}
	return nil
}

func isAmong(info os.FileInfo, files []os.FileInfo) bool {
	return info.Mode().IsRegular() && slices.ContainsFunc(files, func(f os.FileInfo) bool { return os.SameFile(f, info) })
}

func sameFile(path string, files []os.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && isAmong(info, files)
}

// samePath also compares files that do not exist yet.
func samePath(a, b string) bool {
	if info, err := os.Stat(b); err == nil {
		return sameFile(a, []os.FileInfo{info})
	}
	a, _ = filepath.Abs(a)
	b, _ = filepath.Abs(b)
	return a == b
}

func (o *output) isTerminal() bool { return o.path == "" && term.IsTerminal(int(os.Stdout.Fd())) }

// follow makes CSV output look like the first CSV input.
func (o *output) follow(d rows.Dialect) {
	if o.csv && !o.followed && d.Delimiter != 0 {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.followed = true
		o.setDialect(d)
	}
}

func (o *output) setDialect(d rows.Dialect) {
	if o.tsv {
		d.Delimiter = '\t'
	}
	o.table.SetDialect(d)
}

func (o *output) write(b *batch.Batch) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.written.Add(int64(b.Len()))
	switch {
	case o.csv:
		return o.table.Write(b)
	case o.raw:
		o.text = o.text[:0]
		for i := range b.Len() {
			o.text = append(append(o.text, rawjson.Text(b.At(i))...), '\n')
		}
		_, err = o.to.Write(o.text)
	default:
		_, err = o.to.Write(b.Lines())
	}
	return err
}

// close completes the output or, if the run was not whole, gives up whatever has not appeared yet.
func (o *output) close(whole bool) (err error) {
	if !o.mu.TryLock() { // a write is stuck, and the run has given up on it
		whole, err = false, errors.New("the output is blocked")
	} else {
		defer o.mu.Unlock()
		if o.table != nil && whole {
			err = o.table.Close()
		} else if o.table != nil {
			o.table.Discard()
		}
	}
	if o.zip != nil && whole && err == nil {
		err = o.zip.Close()
	}
	switch {
	case o.file == nil:
	case whole && err == nil:
		err = o.file.commit()
	default:
		o.file.discard()
	}
	return err
}
