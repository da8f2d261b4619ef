package system_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

func over(source, settings string) string {
	return `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k","pipeline":[` + source + `],` + settings + `}],
		"actors":[{"name":"L","type":"lookup","params":{"key":"k","map":"M","function":"enrich"}}]}`
}

func overRows(settings string) string { return over(`{"type":"rows"}`, settings) }

// source is rows that a test can change, and a count of their loads.
type source struct {
	rows  atomic.Pointer[string]
	loads atomic.Int32
}

func (s *source) set(rows string) { s.rows.Store(&rows) }

func (s *source) option() system.Option {
	return system.WithTypes(actors.Rows("rows", func(_ context.Context, emit func([]byte) error) (err error) {
		s.loads.Add(1)
		for row := range strings.FieldsSeq(*s.rows.Load()) {
			err = errors.Join(err, emit([]byte(row)))
		}
		return err
	}))
}

func TestNoMessageSeesTwoVersions(t *testing.T) {
	var version atomic.Int64
	rows := actors.Rows("rows", func(_ context.Context, emit func([]byte) error) (err error) {
		v := version.Add(1)
		for i := range 50 {
			err = errors.Join(err, emit(fmt.Appendf(nil, `{"k":%d,"v":%d}`, i, v)))
		}
		return err
	})
	sys := start(t, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k","pipeline":[{"type":"rows"}],"expiration":"0.001ms","refresh":"background"}],
		"actors":[{"name":"L","type":"lookup","params":{"key":"k","map":"M","function":"enrich","onMiss":"reject"}},
			{"type":"instance","params":{"attributes":{"same":"${v} == {{LookupMap.M.49.v}}"}}}]}`, system.WithTypes(rows))
	a := actor(t, sys, "L")
	var askers sync.WaitGroup
	for range 8 {
		askers.Go(func() {
			for i := 0; version.Load() < 300 && !t.Failed(); i++ {
				replies(t, a, fmt.Sprintf(`{"k":%d}`, i%50), `{"same":true}`)
				runtime.Gosched()
			}
		})
	}
	askers.Wait()
}

func TestBadRefreshLeavesTheOldValues(t *testing.T) {
	var s source
	s.set(`{"k":"a","v":1} {"k":"b"}`)
	sys := start(t, overRows(`"maxBytes":"1KB"`), s.option())
	a := actor(t, sys, "L")
	replies(t, a, `{"k":"a"}`, `{"k":"a","v":1}`)
	for rows, cause := range map[string]string{
		``:                                "would empty the map",
		`{"k":"a"} [{"k":"b"},{"v":1}]`:   "row 3: the row has no value",
		`{"k":"a"} {"k":`:                 "row 2: invalid JSON",
		`{"k":"a"} 5`:                     "row 2: a row must be an object",
		`{"k":"a"} {"k":"a","v":2}`:       `row 1 {"k":"a"} and row 2`,
		strings.Repeat(`{"k":"a"} `, 200): "maxBytes",
	} {
		s.set(rows)
		failsWith(t, sys.Refresh(t.Context(), "M"), cause)
		replies(t, a, `{"k":"a"}`, `{"k":"a","v":1}`)
		if status := sys.Maps()[0]; status.State != actors.Stale || status.Rows != 2 {
			t.Errorf("the status is %+v", status)
		}
	}
	s.set(`{"k":"b","v":2}`)
	must(t, sys.Refresh(t.Context(), "M"))
	replies(t, a, `{"k":"a"}`, `{"k":"a"}`)
}

func TestMinRows(t *testing.T) {
	var s source
	s.set(`{"k":"a"}`)
	failsWith(t, start(t, overRows(`"minRows":2`), s.option()).Refresh(t.Context(), "M"), "fewer than minRows")
	sys := start(t, overRows(`"minRows":0`), s.option())
	must(t, sys.Refresh(t.Context(), "M"))
	s.set(``)
	must(t, sys.Refresh(t.Context(), "M"))
}

func TestFailureIsNeverAMiss(t *testing.T) {
	var s source
	s.set(`{"k":"a","name":1}`)
	for spec, cause := range map[string]string{
		over(`{"type":"file","params":{"path":"absent.csv"}}`, `"preload":false`):                  "absent.csv",
		strings.Replace(overRows(`"preload":false`), `"enrich"`, `"enrich","fields":["namex"]`, 1): `did you mean "name"`,
	} {
		_, err := actor(t, start(t, spec, s.option()), "L").Ask(t.Context(), []byte(`{"k":"a"}`))
		if _, ok := errors.AsType[*actors.UnavailableError](err); !ok {
			t.Errorf("got %v, want it unavailable", err)
		}
		failsWith(t, err, cause)
	}
}

func TestSlowMapHoldsUpNobodyElse(t *testing.T) {
	release := make(chan struct{})
	rows := actors.Rows("rows", func(_ context.Context, emit func([]byte) error) error {
		<-release
		return emit([]byte(`{"k":"a","v":1}`))
	})
	sys := start(t, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k","pipeline":[{"type":"rows"}]}],
		"actors":[{"name":"Slow","type":"lookup","params":{"key":"k","map":"M","function":"map"}},`+keepA+`]}`, system.WithTypes(rows))
	var askers sync.WaitGroup
	for range 100 {
		askers.Go(func() { replies(t, actor(t, sys, "Slow"), `{"k":"a"}`, `{"k":"a","v":1}`) })
	}
	testkit.Until(t, "all wait", func() bool { return sys.Actors()[0].In == 100 })
	replies(t, actor(t, sys, "L"), `{"k":"a"}`, `{"k":"a"}`)
	close(release)
	askers.Wait()
}

func TestPipelineRunsWithItsParameters(t *testing.T) {
	t.Setenv("ATOLL_TEST_N", "7")
	dir := t.TempDir()
	testkit.Write(t, dir, "S4.csv", "Export\nid;raw\na;2\n")
	sys := start(t, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k","pipeline":"p","parameters":{"site":"S4","n":"{{Env.ATOLL_TEST_N}}"}}],
		"pipelines":[{"name":"p","parameters":{"site":null,"n":1,"types":{"raw":"number"}},"actors":[
			{"name":"f","type":"file","params":{"path":"{{Parameter.site}}.csv","types":"{{Parameter.types}}"}},
			{"name":"known","type":"lookup","params":{"key":"id","lookup":{"a":0},"function":"filter"}},
			{"name":"i","type":"instance","params":{"attributes":{"k":"${id}","v":"${raw} * number({{Parameter.n}})"}}},
			{"type":"json","params":{"template":[{"k":"extra","v":"${*}"}]}}],
			"links":[{"from":"f","to":"known"},{"from":"known","to":"i"}]}]}`, system.WithFile(filepath.Join(dir, "spec.json")))
	table, err := sys.Table(t.Context(), "M")
	must(t, err)
	if got := string(table.Object()); got != `{"a":{"k":"a","v":14},"extra":{"k":"extra","v":{}}}` {
		t.Errorf("got %s", got)
	}
}

func TestWatchSeesEveryKindOfChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, old := filepath.Join(dir, "t.csv"), time.Unix(1e9, 0)
	version := func(name string, v int) string {
		written := testkit.Write(t, dir, name, fmt.Sprintf("k,v\na,%d\n", v))
		must(t, os.Chtimes(written, old, old))
		return written
	}
	version("t.csv", 1)
	a := actor(t, start(t, over(`{"type":"file","params":{"path":"t.csv"}}`, `"watch":true`), system.WithFile(filepath.Join(dir, "spec.json"))), "L")
	sees := func(v int) {
		testkit.Until(t, fmt.Sprint("version ", v, " is served"), func() bool {
			got, _ := a.Ask(t.Context(), []byte(`{"k":"a"}`))
			return string(got) == fmt.Sprintf(`{"k":"a","v":"%d"}`, v)
		})
	}
	sees(1)
	must(t, os.Rename(version("next", 2), path))
	sees(2)
	if runtime.GOOS != "linux" {
		return
	}
	version("t.csv", 3) // the same file, size and mtime
	sees(3)
	for v := 4; v <= 5; v++ {
		must(t, os.Symlink(version(fmt.Sprint("v", v), v), filepath.Join(dir, "link")))
		must(t, os.Rename(filepath.Join(dir, "link"), path))
		sees(v)
	}
}

func TestHalfWrittenFileNeverReplacesATable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells that a paused writer has the file open")
	}
	t.Parallel()
	path := testkit.Write(t, t.TempDir(), "t.csv", "k,v\na,1\nb,1\n")
	sys := start(t, over(fmt.Sprintf(`{"type":"file","params":{"path":%q}}`, path), `"watch":true`))
	a := actor(t, sys, "L")
	replies(t, a, `{"k":"b"}`, `{"k":"b","v":"1"}`)
	writer, err := os.Create(path)
	must(t, err)
	_, _ = writer.WriteString("k,v\na,2\n")
	failsWith(t, sys.Refresh(t.Context(), "M"), "still being written")
	replies(t, a, `{"k":"b"}`, `{"k":"b","v":"1"}`)
	_, _ = writer.WriteString("b,2\n")
	must(t, writer.Close())
	testkit.Until(t, "the map is ready", func() bool { return sys.Maps()[0].State == actors.Ready })
	replies(t, a, `{"k":"b"}`, `{"k":"b","v":"2"}`)
}

func TestFileThatChangesWhileItIsReadIsReadAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := testkit.Write(t, dir, "t.csv", "k,v\na,1\n")
	rewrite := sync.OnceFunc(func() { testkit.Write(t, dir, "t.csv", "k,v\na,22\n") })
	meddle := actors.Func("meddle", func(row []byte) ([]byte, error) {
		rewrite()
		return row, nil
	})
	sys := start(t, over(fmt.Sprintf(`{"type":"file","params":{"path":%q}},{"type":"meddle"}`, path), `"watch":false`), system.WithTypes(meddle))
	replies(t, actor(t, sys, "L"), `{"k":"a"}`, `{"k":"a","v":"22"}`)
}

func TestReloadKeepsUnchangedMapsAndSpawnedActors(t *testing.T) {
	var s source
	s.set(`{"k":"a","v":1}`)
	sys := start(t, overRows(`"minRows":1`), s.option())
	spawned, err := sys.Spawn([]byte(`{"name":"S","type":"json","params":{"template":"{{LookupMap.M.a.v}}"}}`))
	must(t, err)
	replies(t, spawned, `{}`, `1`)
	s.set(`{"k":"a","v":2}`)

	must(t, sys.Reload(t.Context(), []byte(strings.Replace(overRows(`"minRows": 1`), "enrich", "map", 1))))
	replies(t, actor(t, sys, "L"), `{"k":"a"}`, `{"k":"a","v":1}`)
	failsWith(t, sys.Reload(t.Context(), []byte(`{`)), "invalid JSON")
	failsWith(t, sys.Reload(t.Context(), []byte(overRows(`"minRows":2,"preload":true`))), "minRows")
	failsWith(t, sys.Reload(t.Context(), []byte(strings.Replace(keepA, `"L"`, `"S"`, 1))), "already running")
	replies(t, spawned, `{}`, `1`)

	must(t, sys.Reload(t.Context(), []byte(overRows(`"minRows":0`))))
	replies(t, spawned, `{}`, `2`)
	must(t, sys.Reload(t.Context(), []byte(keepA)))
	_, err = spawned.Ask(t.Context(), []byte(`{}`))
	failsWith(t, err, "no longer in the spec")
}

func TestMetricsFollowTheActors(t *testing.T) {
	var s source
	s.set(`{"k":"a"}`)
	registry := prometheus.NewPedanticRegistry()
	sys := start(t, overRows(`"preload":false`), s.option(), system.WithRegistry(registry))
	_, _ = actor(t, sys, "L").Ask(t.Context(), []byte(`[{"k":"a"},{"k":"x"},{"k":"y"},{"k":"y"},{}]`))
	before, err := testutil.GatherAndCount(registry)
	must(t, err)
	spawned, err := sys.Spawn([]byte(strings.Replace(keepA, `"L"`, `"S"`, 1)))
	must(t, err)
	replies(t, spawned, `{}`, ``)
	must(t, sys.Remove(t.Context(), "S"))
	must(t, sys.Reload(t.Context(), []byte(overRows(`"preload":false`))))
	if after, _ := testutil.GatherAndCount(registry); after != before {
		t.Errorf("%d series became %d", before, after)
	}
	must(t, testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP atoll_lookups_total Lookups, by result: hit, miss or no_key.
# TYPE atoll_lookups_total counter
atoll_lookups_total{actor="L",result="hit"} 1
atoll_lookups_total{actor="L",result="miss"} 3
atoll_lookups_total{actor="L",result="no_key"} 1
# HELP atoll_map_rows Rows in a map.
# TYPE atoll_map_rows gauge
atoll_map_rows{map="M"} 1
`), "atoll_lookups_total", "atoll_map_rows"))
	if got := fmt.Sprint(sys.Actors()[0].Lookups.MissedKeys); got != "[{y 2} {x 1}]" {
		t.Errorf("the missed keys are %s", got)
	}
}

func TestFrequentMissStandsOutAmongManyRareOnes(t *testing.T) {
	sys := start(t, keepA)
	var keys []string
	for i := range 100_000 {
		if keys = append(keys, fmt.Sprintf(`{"k":%d}`, i)); i%100 == 99 {
			keys = append(keys, `{"k":"often"}`)
		}
	}
	replies(t, actor(t, sys, "L"), "["+strings.Join(keys, ",")+"]", "[]")
	if top := sys.Actors()[0].Lookups.MissedKeys[0]; top.Key != "often" || top.Count < 900 || top.Count > 1000 {
		t.Errorf("the most missed is %v", top)
	}
}

func TestSecretsShowNowhere(t *testing.T) {
	t.Setenv("ATOLL_TEST_SECRET", "hunter 2&")
	var log bytes.Buffer
	sys := start(t, over(`{"type":"file","params":{"path":"{{Env.ATOLL_TEST_SECRET}}.csv"}},{"type":"file","params":{"path":"db://me:hunter3@host/x?token=hunter4"}}`, `"preload":false`),
		system.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	_, err := actor(t, sys, "L").Ask(t.Context(), []byte(`{}`))
	_, specErr := sys.Spawn([]byte(`{"type":"lookup","params":{"key":"k","lookup":{},"function":"{{Env.ATOLL_TEST_SECRET}}"}}`))
	status := sys.Maps()[0]
	for _, shown := range []string{err.Error(), specErr.Error(), status.LastError, string(status.Spec()), log.String()} {
		if strings.Contains(shown, "hunter") || !strings.Contains(shown, "{{Env.ATOLL_TEST_SECRET}}") {
			t.Errorf("shown: %s", shown)
		}
	}
}
