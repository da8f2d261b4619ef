package rows

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/atoll/atoll/actors/batch"
)

// spoolMemory is how many bytes a spool holds before it writes them to its file.
const spoolMemory = 4 * batch.Size

// spool holds any number of bytes in flat memory. The zero spool is empty.
type spool struct {
	tail    []byte // what is not in the file yet
	file    *os.File
	written int64
	linked  bool // the file still has its name: Windows cannot remove one that is open
}

func (s *spool) size() int64 { return s.written + int64(len(s.tail)) }

// keep takes tail, which is the spool's with bytes appended.
func (s *spool) keep(tail []byte) error {
	if s.tail = tail; len(tail) < spoolMemory {
		return nil
	}
	if err := s.flush(); err != nil {
		return fmt.Errorf("holding CSV rows in a temporary file (TMPDIR sets where): %w", err)
	}
	return nil
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "atoll-csv-*"); err != nil {
			return err
		}
		s.linked = os.Remove(s.file.Name()) != nil
	}
	if _, err = s.file.WriteAt(s.tail, s.written); err == nil {
		s.written, s.tail = s.size(), s.tail[:0]
	}
	return err
}

func (s *spool) reader() *bufio.Reader {
	var all io.Reader = bytes.NewReader(s.tail)
	if s.file != nil {
		all = io.MultiReader(io.NewSectionReader(s.file, 0, s.written), all)
	}
	return bufio.NewReaderSize(all, batch.Size)
}

// discard empties the spool. Its bytes are not wanted, so an error in closing loses nothing.
func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
		if s.linked {
			_ = os.Remove(s.file.Name())
		}
	}
	*s = spool{}
}
