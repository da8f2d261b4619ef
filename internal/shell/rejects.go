package shell

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
)

// Rejects reports rejected messages on standard error, and keeps them in a file if there is one.
type Rejects struct {
	console *console // nil to only keep them
	file    *os.File
	durable bool
	count   atomic.Int64
	notJSON atomic.Int64
}

// Open starts the file at path, if that is not empty. With durable, a rejected message is the only copy once
// it has been acknowledged, so the file is appended to and synced, and without a file the message is shown whole.
func (r *Rejects) Open(path string, durable bool) (err error) {
	mode := os.O_TRUNC
	if r.durable = durable; durable {
		mode = os.O_APPEND
	}
	if path != "" {
		r.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	}
	return err
}

// Add is a system.Output's Reject.
func (r *Rejects) Add(rejected []actors.Rejection) error {
	var said, kept []byte
	for i := range rejected {
		said = append(said, rejected[i].Error()...)
		if r.file != nil {
			kept = append(rejected[i].AppendJSON(kept), '\n')
		} else if r.durable {
			said = fmt.Appendf(said, "; the message was %q", rejected[i].Input)
		}
		said = append(said, '\n')
		if _, ok := errors.AsType[*rawjson.SyntaxError](rejected[i].Err); ok && rejected[i].Actor == "" {
			r.notJSON.Add(1)
		}
	}
	if r.console != nil {
		_, _ = r.console.Write(said)
	}
	if r.file != nil {
		if _, err := r.file.Write(kept); err != nil {
			return err
		}
		if info, err := r.file.Stat(); r.durable && err == nil && info.Mode().IsRegular() {
			if err := r.file.Sync(); err != nil {
				return err
			}
		}
	}
	r.count.Add(int64(len(rejected)))
	return nil
}

// Count is the number of messages rejected so far.
func (r *Rejects) Count() int { return int(r.count.Load()) }

// Close closes the file.
func (r *Rejects) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
