// Package postgres is the PostgreSQL driver of the actor type "sql".
package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/sqlsource"
	"github.com/atoll/atoll/actors/sqlsource/internal/cell"
	"github.com/atoll/atoll/internal/rawjson"
)

// Driver is "postgres". Values travel as text in both directions, so no number is ever rounded.
var Driver = sqlsource.Driver{Name: "postgres", Build: func(env *actors.Env, q sqlsource.Query) sqlsource.Run {
	env.Secret(q.DSN)
	return func(ctx context.Context, emit func([]byte) error) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		conn, err := connect(ctx, q.DSN, env.Secret)
		if err != nil {
			return err
		}
		defer hangUp(conn)
		return explain(query(ctx, conn, q, emit))
	}
}}

// hangUp closes the connection, and stops a query that still runs on the server.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if conn.IsBusy() {
		_ = conn.CancelRequest(ctx) // failing that, the server stops at its next write
	}
	_ = conn.Close(ctx)
	select {
	case <-conn.CleanupDone(): // after an interrupted read, pgconn cancels in the background
	case <-ctx.Done():
		_ = conn.Conn().Close()
	}
}

// begin fixes how values are printed. It does so in a transaction, and not at
// connection, since poolers refuse such parameters or leak them to other clients.
const begin = `begin read only; set local datestyle = iso; set local intervalstyle = iso_8601;
	set local extra_float_digits = 3; set local bytea_output = hex`

func query(ctx context.Context, conn *pgconn.PgConn, q sqlsource.Query, emit func([]byte) error) error {
	if err := conn.Exec(ctx, begin).Close(); err != nil {
		return err
	}
	statement, err := conn.Prepare(ctx, "", q.Text, nil)
	if err != nil {
		return err
	}
	if err := cell.CheckArgs(len(statement.ParamOIDs), len(q.Args)); err != nil {
		return err
	}
	writer, columns, err := describe(ctx, conn, statement.Fields)
	if err != nil {
		return err
	}
	args := make([][]byte, len(q.Args))
	for i, arg := range q.Args {
		if !rawjson.IsNull(arg) {
			args[i] = rawjson.Text(arg)
		}
	}
	result := conn.ExecParams(ctx, q.Text, args, nil, nil, nil)
	appendValue := func(dst []byte, i int) ([]byte, error) {
		if text := result.Values()[i]; text != nil {
			return columns[i](dst, text)
		}
		return append(dst, "null"...), nil
	}
	for result.NextRow() {
		row, err := writer.Row(appendValue)
		if err == nil {
			err = emit(row)
		}
		if err != nil {
			return err
		}
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	return conn.Exec(ctx, "rollback").Close() // a pooler drops a connection that is left in a transaction
}

// describe returns how to write a result with those fields.
func describe(ctx context.Context, conn *pgconn.PgConn, fields []pgconn.FieldDescription) (*cell.Writer, []converter, error) {
	var names, others []string
	for _, f := range fields {
		if names = append(names, f.Name); !slices.Contains(commonTypes, f.DataTypeOID) {
			others = append(others, strconv.FormatUint(uint64(f.DataTypeOID), 10))
		}
	}
	writer, err := cell.NewWriter(names)
	if err != nil {
		return nil, nil, err
	}
	elementOf, err := arrayTypes(ctx, conn, others)
	if err != nil {
		return nil, nil, err
	}
	columns := make([]converter, len(fields))
	for i, f := range fields {
		if element, ok := elementOf[f.DataTypeOID]; ok {
			columns[i] = (&array{element: scalar(element, writer)}).append
		} else {
			columns[i] = scalar(f.DataTypeOID, writer)
		}
	}
	return writer, columns, nil
}

// arrayTypes returns the element type of each of those types that is an array. Only the server knows those of enums and domains.
func arrayTypes(ctx context.Context, conn *pgconn.PgConn, types []string) (map[uint32]uint32, error) {
	elementOf := map[uint32]uint32{}
	if len(types) == 0 {
		return elementOf, nil
	}
	result := conn.ExecParams(ctx, `select typarray, case typtype when 'd' then typbasetype else oid end from pg_catalog.pg_type
		where typdelim = ',' and typarray in (`+strings.Join(types, ",")+`)`, nil, nil, nil, nil).Read()
	for _, row := range result.Rows {
		var array, element uint32
		if _, err := fmt.Sscan(string(row[0])+" "+string(row[1]), &array, &element); err != nil {
			return nil, err
		}
		elementOf[array] = element
	}
	return elementOf, result.Err
}

// explain adds the server's hint to its error.
func explain(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Hint != "" {
		return fmt.Errorf("%w. %s", err, refusal.Hint)
	}
	return err
}
