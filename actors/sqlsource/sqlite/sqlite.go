// Package sqlite is the SQLite driver of the actor type "sql". It needs no cgo.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	lib "modernc.org/sqlite/lib"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/sqlsource"
	"github.com/atoll/atoll/actors/sqlsource/internal/cell"
)

// Driver is "sqlite". Its DSN is the path of a file, which it never writes or creates.
//
// It offers no file to watch. A watched load waits for writers to close the file
// and starts again if it changes, and a live database is always open and changing.
var Driver = sqlsource.Driver{Name: "sqlite", Build: func(env *actors.Env, q sqlsource.Query) sqlsource.Run {
	if strings.HasPrefix(q.DSN, "file:") || strings.Contains(q.DSN, "://") || strings.Contains(q.DSN, "password=") {
		env.Problem("dsn", "for sqlite, give just the path of the file; it is always opened read-only")
	}
	path := env.Path(q.DSN)
	return func(ctx context.Context, emit func([]byte) error) error {
		switch info, err := os.Stat(path); { // SQLite would not say why it cannot open it
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a file", path)
		}
		if err := query(ctx, path, q, emit); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
}}

func query(ctx context.Context, path string, q sqlsource.Query, emit func([]byte) error) error {
	s := newStatement()
	defer s.close()
	if err := s.open(path); err != nil {
		return err
	}
	defer s.interruptWith(ctx)()
	if err := s.prepare(q.Text); err != nil {
		return err
	}
	if err := s.bind(q.Args); err != nil {
		return err
	}
	names, declared := s.columns()
	writer, err := cell.NewWriter(names)
	if err != nil {
		return err
	}
	r := &result{statement: s, writer: writer, declared: declared, clocks: make([]cell.Clock, len(names))}
	appendValue := r.appendValue
	for {
		if more, err := s.step(); !more {
			return err
		}
		row, err := writer.Row(appendValue)
		if err == nil {
			err = emit(row)
		}
		if err != nil {
			return err
		}
	}
}

// result writes the values of a statement's current row. SQLite has no boolean,
// time or JSON values, so for those it goes by the column's declared type.
type result struct {
	*statement
	writer   *cell.Writer
	declared []string
	clocks   []cell.Clock
}

func (r *result) appendValue(dst []byte, column int) ([]byte, error) {
	i, declared := int32(column), r.declared[column]
	switch lib.Xsqlite3_column_type(r.tls, r.handle, i) {
	case lib.SQLITE_NULL:
		return append(dst, "null"...), nil
	case lib.SQLITE_FLOAT:
		return appendFloat(dst, lib.Xsqlite3_column_double(r.tls, r.handle, i)), nil
	case lib.SQLITE_BLOB:
		if declared == "JSON" || declared == "JSONB" {
			return nil, errors.New("the JSON is stored as a blob; select json() of it, which gives its text")
		}
		return cell.AppendBytes(dst, r.bytes(i, lib.Xsqlite3_column_blob(r.tls, r.handle, i))), nil
	case lib.SQLITE_INTEGER:
		n := lib.Xsqlite3_column_int64(r.tls, r.handle, i)
		if (declared == "BOOLEAN" || declared == "BOOL") && (n == 0 || n == 1) {
			return strconv.AppendBool(dst, n == 1), nil
		}
		return strconv.AppendInt(dst, n, 10), nil
	}
	text := r.bytes(i, lib.Xsqlite3_column_text(r.tls, r.handle, i))
	switch {
	case declared == "JSON", declared == "JSONB":
		return r.writer.AppendJSON(dst, text)
	case strings.HasPrefix(declared, "DATETIME"), strings.HasPrefix(declared, "TIMESTAMP"):
		return r.clocks[column].Append(dst, text)
	}
	return cell.AppendText(dst, text)
}

// appendFloat need not mind NaN, which SQLite stores as NULL.
func appendFloat(dst []byte, x float64) []byte {
	switch x {
	case math.Inf(1):
		return append(dst, `"Infinity"`...)
	case math.Inf(-1):
		return append(dst, `"-Infinity"`...)
	}
	return jsontext.AppendFloat(dst, x, 64)
}
