package sqlsource_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

// newSQLite makes a database in WAL mode, which its writer keeps open.
func newSQLite(t testing.TB) database {
	path := filepath.Join(t.TempDir(), "a #1%.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	d := database{"sqlite", path, func(t testing.TB, statements string) {
		t.Helper()
		if _, err := db.Exec(statements); err != nil {
			t.Fatal(err)
		}
	}}
	d.exec(t, `pragma journal_mode = wal`)
	return d
}

func TestSQLite(t *testing.T) {
	testEveryDriver(t, newSQLite(t), `json(case k when 9000 then '{' else '1' end)`)
}

func TestSQLiteValuesKeepTheirMeaning(t *testing.T) {
	d := newSQLite(t)
	for _, c := range [][3]string{
		{"integer", `9223372036854775807`, `9223372036854775807`},
		{"integer", `'n/a'`, `"n/a"`},
		{"real", `0.1`, `0.1`},
		{"real", `-9e999`, `"-Infinity"`},
		{"text", `'007 é' || char(0, 10)`, `"007 é\u0000\n"`},
		{"text", `''`, `""`},
		{"text", `null`, `null`},
		{"blob", `x'00ff'`, `"AP8="`},
		{"blob", `x''`, `""`},
		{"boolean", `1`, `true`},
		{"boolean", `2`, `2`},
		{"json", `'{"a": [1.50, 9007199254740993]}'`, `{"a":[1.50,9007199254740993]}`},
		{"date", `'2024-05-02'`, `"2024-05-02"`},
		{"datetime", `'2024-05-02 10:00:00'`, `"2024-05-02T10:00:00Z"`},
		{"timestamp", `'2024-05-02T10:00:00.25+02:00'`, `"2024-05-02T08:00:00.25Z"`},
		{"timestamp", `'soon'`, `"soon"`},
		{"timestamp", `1714644000`, `1714644000`},
	} {
		d.exec(t, `drop table if exists v; create table v(v `+c[0]+`); insert into v values (`+c[1]+`)`)
		d.gives(t, `select v from v`, "", `{"v":`+c[2]+`}`)
	}
	d.gives(t, `select ? a, ? b, ? c, ? d, ? e, ? f, ? g`, `9007199254740993, 0.1, 0.12345678901234567890123, true, null, "", "true"`,
		`{"a":9007199254740993,"b":0.1,"c":"0.12345678901234567890123","d":1,"e":null,"f":"","g":"true"}`)
}

func TestSQLiteRefusesWhatItWouldMisread(t *testing.T) {
	d := newSQLite(t)
	d.exec(t, `create table j(v json); insert into j values ('1'), ('1,"k":2'), (jsonb('{}'))`)
	d.refuses(t, `select v from j`, "", `row 2, column "v"`)
	d.refuses(t, `select v from j where rowid = 3`, "", "json()")
	d.refuses(t, `select cast(x'ff' as text) v`, "", "not UTF-8")
	d.refuses(t, `select 1; select 2`, "", "one statement")
}

func TestSQLitePathStartsAtTheSpecAndIsNeverCreated(t *testing.T) {
	dir, name := filepath.Split(newSQLite(t).dsn)
	testkit.Write(t, dir, "t.csv", "this is a text file, and no database at all\n")
	run := func(name string) error {
		_, err := database{driver: "sqlite", dsn: name}.rows(t, `select * from sqlite_schema`, "", system.WithFile(filepath.Join(dir, "spec.json")))
		return err
	}
	if err := run(name); err != nil {
		t.Error(err)
	}
	says(t, run("t.csv"), "not a database")
	says(t, run("."), "not a file")
	says(t, run("missing.db"), "missing.db")
	if _, err := os.Stat(filepath.Join(dir, "missing.db")); err == nil {
		t.Error("the file was created")
	}
}
