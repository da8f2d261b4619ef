// Package sqlsource is the actor type "sql", which emits the rows of a query.
// Each driver is a subpackage, so that a program links only those that it names:
//
//	system.WithTypes(sqlsource.Type(postgres.Driver, sqlite.Driver))
package sqlsource

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
)

// Driver reads one kind of database.
type Driver struct {
	// Name is the value of the param "driver".
	Name string
	// Build checks the query's DSN, reports problems on env, and does no I/O.
	Build func(env *actors.Env, q Query) Run
}

// Query is what to ask of which database.
type Query struct {
	DSN, Text string
	// Args are the values to bind, each as JSON: a string, number, boolean or null.
	Args [][]byte
}

// Run runs a query on a connection of its own, and passes each row to emit as a JSON object.
type Run func(ctx context.Context, emit func(row []byte) error) error

// Type returns the actor type "sql" with those drivers.
func Type(drivers ...Driver) actors.Type {
	return actors.Type{
		Name:     "sql",
		Doc:      "Emits each row of a PostgreSQL or SQLite query, then ends.",
		IO:       true,
		Settings: func() actors.Settings { return &settings{drivers: drivers} },
	}
}

type settings struct {
	Driver string       `json:"driver" required:"true" enum:"postgres,sqlite" doc:"The kind of database."`
	DSN    string       `json:"dsn" required:"true" doc:"For postgres, a postgres:// URL or key=value pairs. For sqlite, the path of the file."`
	Query  string       `json:"query" required:"true" literal:"true" doc:"One statement that only reads. It takes no references: its placeholders ($1 in postgres, ? in sqlite) stand for args."`
	Args   actors.Value `json:"args" kind:"list" doc:"The value of each placeholder: text, a number, true, false or null."`

	drivers []Driver
}

func (s *settings) Build(env *actors.Env) actors.Actor {
	q := Query{DSN: s.DSN, Text: s.text(env)}
	for _, arg := range env.Fixed(s.Args).Elements() {
		if rawjson.IsObject(arg.Raw) || rawjson.IsArray(arg.Raw) {
			arg.Failf("must be text, a number, true, false or null, not %s; write an array or JSON as text", rawjson.Kind(arg.Raw))
		}
		q.Args = append(q.Args, arg.Raw)
	}
	var run Run
	if i := slices.IndexFunc(s.drivers, func(d Driver) bool { return d.Name == s.Driver }); i >= 0 {
		run = s.drivers[i].Build(env, q)
	} else {
		env.Problem("driver", "this program was built without the driver %q", s.Driver)
	}
	name := s.Driver + " query"
	return actors.Actor{Source: func(ctx context.Context, in actors.Inlet) error {
		return actors.SendRows(ctx, in, name, func(emit func([]byte) error) error {
			switch err := run(ctx, emit); {
			case err == nil:
				return nil
			case ctx.Err() != nil:
				return context.Cause(ctx)
			default:
				return fmt.Errorf("%s: %w", s.Driver, err)
			}
		})
	}}
}

var opener = regexp.MustCompile(`\\?(?:\{\{|\$\{)`)

// text returns the query without the backslashes that make braces plain text.
func (s *settings) text(env *actors.Env) string {
	for _, at := range opener.FindAllStringIndex(s.Query, -1) {
		if found := s.Query[at[0]:at[1]]; found[0] != '\\' {
			env.Param("query").Within(at[0]).Failf(`a query takes no references: write a placeholder ($1 in postgres, ? in sqlite) `+
				`and put the value in "args" (a backslash before %s makes it plain text)`, found)
		}
	}
	return opener.ReplaceAllStringFunc(s.Query, func(found string) string { return strings.TrimPrefix(found, `\`) })
}
