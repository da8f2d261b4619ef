package shell

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// pendingFile is a file that takes its name only when it is complete.
type pendingFile struct {
	file     *os.File
	path     string
	direct   bool // a device or a pipe cannot be replaced, so it is written as it is
	replaces bool
}

func createPending(path string) (f *pendingFile, err error) {
	f = &pendingFile{path: path}
	old, err := os.Stat(path)
	if f.replaces = err == nil; f.replaces && (!old.Mode().IsRegular() || path == "/dev/stdout" || strings.HasPrefix(path, "/dev/fd/")) {
		f.direct = true
		f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return f, f.blame(err)
	}
	mode := fs.FileMode(0o666)
	if f.replaces {
		if f.path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
		mode = old.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(f.path), ".atoll-"+rand.Text()[:10]+".tmp")
	if f.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, f.blame(err)
	}
	if f.replaces {
		_ = f.file.Chmod(mode) // undoes the umask, where the file system has modes
	}
	return f, nil
}

// blame names the file that the user asked for, not the temporary one.
func (f *pendingFile) blame(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", f.path, onPath.Err)
	}
	return err
}

func (f *pendingFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, f.blame(err)
}

func (f *pendingFile) commit() (err error) {
	if f.direct {
		return f.file.Close()
	}
	if f.replaces { // or a crash could leave neither the old content nor the new
		err = f.file.Sync()
	}
	if err = cmp.Or(err, f.file.Close()); err == nil {
		err = os.Rename(f.file.Name(), f.path)
	}
	if err != nil {
		f.discard()
	}
	return f.blame(err)
}

func (f *pendingFile) discard() {
	if _ = f.file.Close(); !f.direct {
		_ = os.Remove(f.file.Name())
	}
}
