package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rows"
)

// Input says what to read, and how.
type Input struct {
	// Files are read in order. None, or "-", is standard input.
	Files []string
	rows.Options
	Split      bool
	MaxMessage int
}

// Watcher follows the reading of an Input. Either function may be nil.
type Watcher struct {
	Bytes func(n int)
	Batch func(*batch.Batch, rows.Dialect)
}

func (in *Input) files() []string {
	if len(in.Files) == 0 {
		return []string{"-"}
	}
	return in.Files
}

func (in *Input) check() error {
	var problems []error
	if !slices.Contains([]string{"", "json", "csv", "text"}, in.Format) {
		return Usagef("--input-format is json, csv or text, not %q", in.Format)
	}
	in.Check(func(field, problem string) { problems = append(problems, Usagef("--input-%s: %s", field, problem)) })
	return errors.Join(problems...)
}

// stat finds a file that cannot be read before any work is done.
func (in *Input) stat() (infos []os.FileInfo, err error) {
	for _, name := range in.files() {
		info, err := os.Stat(name)
		if name == "-" {
			info, err = os.Stdin.Stat()
		}
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name the files in it", name)
		}
		infos = append(infos, info)
	}
	return infos, nil
}

// totalSize is -1 if it is not known.
func totalSize(inputs []os.FileInfo) (total int64) {
	for _, info := range inputs {
		if total += info.Size(); !info.Mode().IsRegular() {
			return -1
		}
	}
	return total
}

// Send reads the files into an inlet.
func (in *Input) Send(ctx context.Context, to actors.Inlet, w Watcher) error {
	for _, name := range in.files() {
		if err := in.sendFile(ctx, to, name, w); err != nil {
			return err
		}
	}
	return nil
}

func (in *Input) sendFile(ctx context.Context, to actors.Inlet, name string, w Watcher) error {
	config := rows.Config{Options: in.Options, Name: name, Split: in.Split, Key: to.Reading().Key, MaxMessage: in.MaxMessage}
	ctx, done := context.WithCancel(ctx)
	defer done()
	var reader *rows.Reader
	if name == "-" {
		config.Name = "stdin"
		reader = rows.NewReader(counter{os.Stdin, w.Bytes}, config)
	}
	return actors.SendBatches(ctx, to, func(b *batch.Batch) error {
		if reader == nil { // opening a named pipe can block as reading can
			file, err := os.Open(name)
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { _ = file.Close() })
			reader = rows.NewReader(counter{file, w.Bytes}, config)
		}
		err := reader.Read(b)
		if w.Batch != nil {
			w.Batch(b, reader.Dialect())
		}
		return err
	})
}

type counter struct {
	io.Reader
	count func(int)
}

func (c counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.count != nil {
		c.count(n)
	}
	return n, err
}
