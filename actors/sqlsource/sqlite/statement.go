package sqlite

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // for its set-up of lib
	lib "modernc.org/sqlite/lib"

	"github.com/atoll/atoll/actors/sqlsource/internal/cell"
	"github.com/atoll/atoll/internal/rawjson"
)

// statement is one statement on a connection of its own. It calls SQLite's C API, since the
// database/sql driver cannot interrupt a query after its first row, and allocates each value.
type statement struct {
	tls        *libc.TLS
	db, handle uintptr
	out        uintptr // room for the two pointers that a call may return
	texts      []uintptr
}

const (
	pointerSize = 8
	lockWait    = 5 * time.Second
)

func newStatement() *statement {
	s := &statement{tls: libc.NewTLS()}
	s.out = s.tls.Alloc(2 * pointerSize)
	return s
}

func (s *statement) close() {
	lib.Xsqlite3_finalize(s.tls, s.handle)
	lib.Xsqlite3_close_v2(s.tls, s.db)
	for _, text := range s.texts {
		libc.Xfree(s.tls, text)
	}
	s.tls.Free(2 * pointerSize)
	s.tls.Close()
}

// text returns a C string that lasts until close.
func (s *statement) text(text string) uintptr {
	p, err := libc.CString(text)
	if err != nil {
		panic(err) // out of memory
	}
	s.texts = append(s.texts, p)
	return p
}

func (s *statement) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	return errors.New(libc.GoString(lib.Xsqlite3_errmsg(s.tls, s.db)))
}

func (s *statement) open(path string) error {
	code := lib.Xsqlite3_open_v2(s.tls, s.text(path), s.out, lib.SQLITE_OPEN_READONLY|lib.SQLITE_OPEN_NOMUTEX, 0)
	if s.db = libc.AtomicLoadPUintptr(s.out); code == lib.SQLITE_OK {
		code = lib.Xsqlite3_busy_timeout(s.tls, s.db, int32(lockWait.Milliseconds()))
	}
	return s.check(code)
}

// interruptWith makes the statement fail once ctx ends. Call stop before close.
func (s *statement) interruptWith(ctx context.Context) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // SQLite forgets an interrupt that comes before the first step
			lib.Xsqlite3_interrupt(tls, s.db)
			select {
			case <-stopping:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if close(stopping); !cancel() {
			<-stopped
		}
	}
}

// compile compiles the first statement of a C string. With none, the handle is 0.
func (s *statement) compile(text uintptr) (handle, rest uintptr, err error) {
	err = s.check(lib.Xsqlite3_prepare_v2(s.tls, s.db, text, -1, s.out, s.out+pointerSize))
	return libc.AtomicLoadPUintptr(s.out), libc.AtomicLoadPUintptr(s.out + pointerSize), err
}

func (s *statement) prepare(query string) (err error) {
	var rest uintptr
	if s.handle, rest, err = s.compile(s.text(query)); err != nil {
		return err
	}
	second, _, err := s.compile(rest)
	if lib.Xsqlite3_finalize(s.tls, second); second != 0 || err != nil {
		return errors.New("the query must be one statement")
	}
	return nil
}

func (s *statement) bind(args [][]byte) error {
	err := cell.CheckArgs(int(lib.Xsqlite3_bind_parameter_count(s.tls, s.handle)), len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		err = s.check(s.bindOne(int32(i+1), args[i]))
	}
	return err
}

// bindOne binds a JSON value. A number that SQLite would round goes as text.
func (s *statement) bindOne(i int32, arg []byte) (code int32) {
	text := string(rawjson.Text(arg))
	switch string(arg) {
	case "null":
		return lib.Xsqlite3_bind_null(s.tls, s.handle, i)
	case "true":
		return lib.Xsqlite3_bind_int64(s.tls, s.handle, i, 1)
	case "false":
		return lib.Xsqlite3_bind_int64(s.tls, s.handle, i, 0)
	}
	if rawjson.IsNumber(arg) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return lib.Xsqlite3_bind_int64(s.tls, s.handle, i, n)
		}
		if x, err := strconv.ParseFloat(text, 64); err == nil && rawjson.Equal(arg, strconv.AppendFloat(nil, x, 'g', -1, 64)) {
			return lib.Xsqlite3_bind_double(s.tls, s.handle, i, x)
		}
	}
	return lib.Xsqlite3_bind_text(s.tls, s.handle, i, s.text(text), int32(len(text)), 0)
}

// columns returns the name and the declared type, in upper case, of each column.
func (s *statement) columns() (names, declared []string) {
	for i := range lib.Xsqlite3_column_count(s.tls, s.handle) {
		names = append(names, libc.GoString(lib.Xsqlite3_column_name(s.tls, s.handle, i)))
		declared = append(declared, strings.ToUpper(libc.GoString(lib.Xsqlite3_column_decltype(s.tls, s.handle, i))))
	}
	return names, declared
}

// step moves to the next row.
func (s *statement) step() (more bool, err error) {
	code := lib.Xsqlite3_step(s.tls, s.handle)
	if code == lib.SQLITE_ROW || code == lib.SQLITE_DONE {
		return code == lib.SQLITE_ROW, nil
	}
	return false, s.check(code)
}

// bytes returns the text or blob of column i, which starts at p. It is valid until the next step.
func (s *statement) bytes(i int32, p uintptr) []byte {
	return libc.GoBytes(p, int(lib.Xsqlite3_column_bytes(s.tls, s.handle, i)))
}
