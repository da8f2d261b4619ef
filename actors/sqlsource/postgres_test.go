package sqlsource_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/atoll/atoll/internal/testkit"
)

// newPostgres starts a server in a temporary folder.
func newPostgres(t testing.TB) database {
	bin := filepath.Dir(testkit.Need(t, "/usr/lib/postgresql/*/bin/initdb", "initdb"))
	dir, err := os.MkdirTemp("", "atoll-postgres-") // the server's user cannot enter a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	run := func(command ...string) {
		t.Helper()
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}
	var asOwner []string
	if os.Geteuid() == 0 { // which the server refuses
		run("chown", "nobody", dir)
		asOwner = []string{testkit.Need(t, "runuser", "/usr/sbin/runuser"), "-u", "nobody", "--"}
	}
	tool := func(name string, args ...string) {
		t.Helper()
		run(slices.Concat(asOwner, []string{filepath.Join(bin, name), "-D", "data"}, args)...)
	}
	address := testkit.FreeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	tool("initdb", "-U", "atoll", "-A", "scram-sha-256", "--pwfile", testkit.Write(t, dir, "password", "hunter2"), "-E", "UTF8", "--no-locale", "--no-sync")
	// These settings are all such as the driver must undo.
	tool("pg_ctl", "start", "-w", "-l", "log", "-o", "-F -h "+host+" -p "+port+
		" -k '' -c datestyle=German -c timezone=Asia/Kolkata -c bytea_output=escape -c extra_float_digits=-5 -c client_encoding=latin1")
	t.Cleanup(func() { tool("pg_ctl", "stop", "-m", "immediate") })
	dsn := "postgres://atoll:hunter2@" + address + "/postgres"
	return database{"postgres", dsn, func(t testing.TB, statements string) {
		t.Helper()
		conn, err := pgconn.Connect(t.Context(), dsn)
		if err == nil {
			err = errors.Join(conn.Exec(t.Context(), statements).Close(), conn.Close(t.Context()))
		}
		if err != nil {
			t.Fatal(err)
		}
	}}
}

func TestPostgres(t *testing.T) {
	d := newPostgres(t)
	testEveryDriver(t, d, `1 / (k - 9000)`)
	t.Run("no query or connection is left on the server", func(t *testing.T) {
		testkit.Until(t, "only this query runs", func() bool {
			got, _ := d.rows(t, `select count(*) from pg_stat_activity where application_name = 'atoll'`, "")
			return got == `{"count":1}`
		})
	})
	t.Run("a lost connection is a failure", func(t *testing.T) {
		d.refuses(t, `select k, k = 9000 and pg_terminate_backend(pg_backend_pid()) from t`, "", "terminating")
	})
	t.Run("values keep their meaning", func(t *testing.T) { testPostgresValues(t, d) })
	t.Run("no password shows", func(t *testing.T) { testPostgresPasswords(t, d) })
}

func testPostgresValues(t *testing.T, d database) {
	d.exec(t, `create type state as enum ('on', 'off'); create domain amount as numeric`)
	for expression, want := range map[string]string{
		`9223372036854775807`:                          `9223372036854775807`,
		`123456789012345678901234567890.10`:            `123456789012345678901234567890.10`,
		`1.50::amount`:                                 `1.50`,
		`array[0.1::float8 + 0.2, 1e300, '-Infinity']`: `[0.30000000000000004,1e+300,"-Infinity"]`,
		`'NaN'::numeric`:                               `"NaN"`,
		`null::int`:                                    `null`,
		`array[true, false]`:                           `[true,false]`,
		`''`:                                           `""`,
		`chr(235) || E'"\n'`:                           `"ë\"\n"`,
		`'NL'::char(4)`:                                `"NL"`,
		`'2024-05-02 10:00:00.25+02'::timestamptz`:     `"2024-05-02T08:00:00.25Z"`,
		`'1890-05-02 10:00:00Z'::timestamptz`:          `"1890-05-02T10:00:00Z"`,
		`array['2024-05-02 10:00', 'infinity']::timestamp[]`: `["2024-05-02T10:00:00Z","infinity"]`,
		`'2024-05-02'::date`:                           `"2024-05-02"`,
		`'90 minutes'::interval`:                       `"PT1H30M"`,
		`E'{"b": 1.50,\n "a": null}'::json`:            `{"b":1.50,"a":null}`,
		`array['{"a": "x,\""}'::jsonb]`:                `[{"a":"x,\""}]`,
		`'00000000-0000-0000-0000-00000000000A'::uuid`: `"00000000-0000-0000-0000-00000000000a"`,
		`array['10.0.0.1'::inet, '10.0.0.0/8'::cidr]`:  `["10.0.0.1","10.0.0.0/8"]`,
		`array['\x00ff'::bytea, '']`:                   `["AP8=",""]`,
		`'\{{1,NULL},{3,4}}'::int[]`:                   `[[1,null],[3,4]]`,
		`'[0:1]={1.0,2}'::amount[]`:                    `[1.0,2]`,
		`array['NULL', null, '', 'a b', '{\}']`:        `["NULL",null,"","a b","{\\}"]`,
		`'{}'::text[]`:                                 `[]`,
		`'{on}'::state[]`:                              `["on"]`,
		`int4range(1, 3)`:                              `"[1,3)"`,
	} {
		d.gives(t, `select `+expression+` as v`, "", `{"v":`+want+`}`)
	}
	d.gives(t, `select $1::numeric a, $2::bool b, $3::text c, $4::text d, 2 = any($5) e`, `0.12345678901234567890123, true, null, "", "{1,2}"`,
		`{"a":0.12345678901234567890123,"b":true,"c":null,"d":"","e":true}`)
}

func testPostgresPasswords(t *testing.T, d database) {
	address := strings.TrimSuffix(strings.TrimPrefix(d.dsn, "postgres://atoll:hunter2@"), "/postgres")
	pairs := "user=atoll dbname=postgres host=" + strings.Replace(address, ":", " port=", 1)
	database{driver: "postgres", dsn: pairs + " password='hunter2'"}.gives(t, `select 1 as k`, "", `{"k":1}`)
	for dsn, word := range map[string]string{
		"postgres://atoll:hunter3@" + address:                                 "authentication failed",
		"postgres://atoll:hunter2@" + testkit.FreeAddress(t):                  "refused",
		pairs + " password='a hunter3'":                                       "authentication failed",
		pairs + " password=hunter2 hunter3=x":                                 "does not know",
		pairs + " password=hunter2 sslmode=verify-ca sslrootcert=missing.pem": "missing.pem",
		pairs + " password=a hunter2":                                         "not valid",
		pairs + " password='hunter2":                                          "not valid",
		pairs + " user=atoll;pwd=hunter2":                                     "not valid",
		"postgres://atoll:a@hunter2@" + address:                               "%40",
		"postgres://atoll:1/hunter2@" + address:                               "%2F",
		"postgres://atoll:hunter%2@" + address:                                "%25",
		"postgres://atoll:hunter2":                                            "not valid",
		"postgres://" + address + "?password=a@hunter2":                       "not valid",
		"jdbc:postgresql://atoll:hunter2@" + address + "/db?a=b":              "not valid",
	} {
		database{driver: "postgres", dsn: dsn}.refuses(t, `select 1`, "", word)
	}
}
