package sqlsource_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/actors/sqlsource"
	"github.com/atoll/atoll/actors/sqlsource/postgres"
	"github.com/atoll/atoll/actors/sqlsource/sqlite"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

var sqlType = system.WithTypes(sqlsource.Type(postgres.Driver, sqlite.Driver))

// database is a real database, and a way to change it.
type database struct {
	driver, dsn string
	exec        func(t testing.TB, statements string)
}

func (d database) actor(query, args string) string {
	return fmt.Sprintf(`{"type":"sql","params":{"driver":%q,"dsn":%s,"query":%s,"args":[%s]}}`,
		d.driver, rawjson.AppendString(nil, d.dsn), rawjson.AppendString(nil, query), args)
}

func start(t testing.TB, spec string, opts ...system.Option) *system.System {
	t.Helper()
	sys, err := system.New(t.Context(), []byte(spec), append(opts, sqlType, system.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sys.Close(context.Background()) })
	return sys
}

// table starts a system whose map M a query fills.
func (d database) table(t testing.TB, query, args, settings string) *system.System {
	t.Helper()
	return start(t, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k",`+settings+`"pipeline":[`+d.actor(query, args)+`]}]}`)
}

// rows runs a query as a source of messages.
func (d database) rows(t *testing.T, query, args string, opts ...system.Option) (string, error) {
	t.Helper()
	var out strings.Builder
	sys := start(t, d.actor(query, args), append(opts, system.WithOutput(system.Output{Write: func(b *batch.Batch) error {
		_, err := out.Write(b.Lines())
		return err
	}}))...)
	sys.Start()
	err := sys.Wait(t.Context())
	return strings.TrimSpace(out.String()), err
}

func (d database) gives(t *testing.T, query, args, want string) {
	t.Helper()
	if got, err := d.rows(t, query, args); got != want || err != nil {
		t.Errorf("%s\n got %s, %v\nwant %s", query, got, err, want)
	}
}

func (d database) refuses(t *testing.T, query, args, word string) {
	t.Helper()
	_, err := d.rows(t, query, args)
	says(t, err, word)
}

func says(t *testing.T, err error, word string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v, want %q and no secret", err, word)
	}
}

// count is the start of a query with a table n of the numbers k from 1 while the condition holds.
func count(while string) string {
	return `with recursive n(k) as (select cast(1 as bigint) union all select k + 1 from n where ` + while + `) `
}

// testEveryDriver checks what holds for any database. The expression broken fails for a row of t whose k is 9000.
func testEveryDriver(t *testing.T, d database, broken string) {
	t.Run("bad queries name the cause", func(t *testing.T) {
		d.refuses(t, `select 1 as a, 2 as a`, "", `two columns called "a"`)
		d.refuses(t, `select 1 as a`, "1", `"args" has 1`)
		d.refuses(t, `select cast($1 as text) as a`, "", "1 placeholder")
		d.refuses(t, `select * from nowhere`, "", "nowhere")
		d.refuses(t, `-- nothing`, "", "no columns")
	})
	t.Run("parameters are bound, never written in", func(t *testing.T) {
		t.Setenv("NOTE", `"{{x}}`)
		sys := d.table(t, `select cast($1 as text) as k, cast($2 as text) as note`, `"{{Parameter.p}}", "{{Env.NOTE}}"`, `"parameters":{"p":"O'Hare; --"},`)
		if table, err := sys.Table(t.Context(), "M"); err != nil || string(table.Object()) != `{"O'Hare; --":{"k":"O'Hare; --","note":"\"{{x}}"}}` {
			t.Errorf("got %v, %v", table, err)
		}
		d.gives(t, `select '\{{1},{2}} \${a} \x' as a;`, "", `{"a":"{{1},{2}} ${a} \\x"}`)
	})
	t.Run("a query that fails midway keeps the table", func(t *testing.T) {
		d.exec(t, `create table t(k bigint); insert into t values (0)`)
		sys := d.table(t, `select k, `+broken+` as v from t`, "", "")
		if err := sys.Refresh(t.Context(), "M"); err != nil {
			t.Fatal(err)
		}
		d.exec(t, count("k < 9000")+`insert into t select k from n`)
		says(t, sys.Refresh(t.Context(), "M"), d.driver)
		if table, err := sys.Table(t.Context(), "M"); err != nil || table.Len() != 1 {
			t.Errorf("got %v, %v", table, err)
		}
	})
	t.Run("a query cannot write", func(t *testing.T) { d.refuses(t, `delete from t returning k`, "", "only") })
	t.Run("a timeout or a limit stops the query", func(t *testing.T) {
		running := goleak.IgnoreCurrent()
		for settings, query := range map[string]string{
			`"timeout":"300ms",`: count("true") + `select k from n where k = 1`,
			`"maxBytes":"1MiB",`: count("true") + `select k from n`,
		} {
			sys := d.table(t, query, "", settings)
			says(t, sys.Refresh(t.Context(), "M"), strings.Split(settings, `"`)[1])
			if err := sys.Close(t.Context()); err != nil {
				t.Error(err)
			}
		}
		testkit.Until(t, "nothing is left running", func() bool { return goleak.Find(running) == nil })
	})
}

func TestBadSettingsAreSpecErrors(t *testing.T) {
	d := database{driver: "sqlite", dsn: "t.db"}
	for spec, word := range map[string]string{
		d.actor(`select {{Parameter.p}}`, ""): `"args"`,
		d.actor(`select '${id}'`, ""):         `"args"`,
		d.actor(`select '{{1},{2}}'`, ""):     "backslash",
		d.actor(`select ?`, `[1]`):            "args[0]",
		d.actor(`select ?`, `"${id}"`):        "fixed at spawn",
		database{driver: "sqlite", dsn: "postgres://u:hunter2@h/db"}.actor(`select 1`, ""): "path of the file",
		database{driver: "postgre", dsn: "hunter2"}.actor(`select 1`, ""):                  `did you mean "postgres"`,
	} {
		says(t, system.Check([]byte(spec), sqlType), word)
	}
	says(t, system.Check([]byte(d.actor(`select 1`, "")), system.WithTypes(sqlsource.Type(postgres.Driver))), "without the driver")
}

func BenchmarkLoad100kRows(b *testing.B) {
	for _, open := range []func(testing.TB) database{newPostgres, newSQLite} {
		d := open(b)
		d.exec(b, `create table t(k bigint, name text, price numeric, at timestamp); `+count("k < 100000")+
			`insert into t select k, 'part ' || k, k * 0.25, '2024-05-02 10:00:00' from n`)
		b.Run(d.driver, func(b *testing.B) {
			sys := d.table(b, `select * from t`, "", "")
			b.ReportAllocs()
			for b.Loop() {
				if err := sys.Refresh(b.Context(), "M"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
