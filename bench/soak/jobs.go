package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/atoll/atoll/bench/internal/measure"
)

const tableRows = 20_000

// soak is the client's side of a run.
type soak struct {
	dir, url string
	client   *http.Client
	faults   atomic.Int64
	// The versions that the server has confirmed. No later request may see an older one.
	table, spec atomic.Int64
}

// job is one kind of work. Its steps are numbered from 1.
type job struct {
	name    string
	workers int
	pause   time.Duration
	step    func(n int)
	done    atomic.Int64
}

func (s *soak) jobs() []*job {
	return []*job{
		{name: "single messages", workers: 4, step: func(n int) { s.trigger(n, 1) }},
		{name: "bodies of 500 messages", workers: 2, pause: 5 * time.Millisecond, step: func(n int) { s.trigger(n*500, 500) }},
		{name: "refreshes", workers: 1, pause: 100 * time.Millisecond, step: s.refresh},
		{name: "reloads", workers: 1, pause: 50 * time.Millisecond, step: s.reload},
		{name: "spawns and deletes", workers: 2, pause: 5 * time.Millisecond, step: s.spawn},
		{name: "searches and scrapes", workers: 1, pause: 100 * time.Millisecond, step: s.watch},
	}
}

func (s *soak) fault(format string, args ...any) {
	if s.faults.Add(1) <= 20 {
		log.Printf(format, args...)
	}
}

func (s *soak) call(want int, method, path, body string) string {
	reply, err := s.client.Do(measure.Get(http.NewRequest(method, s.url+path, strings.NewReader(body))))
	if err != nil {
		s.fault("%v", err)
		return ""
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != want {
		s.fault("%s %s: %s, %v: %.300s", method, path, reply.Status, err, text)
	}
	return string(text)
}

// replace writes a file so that the server never sees half of it.
func (s *soak) replace(name, content string) {
	measure.WriteFile(s.dir, name+".new", content)
	measure.Must(os.Rename(filepath.Join(s.dir, name+".new"), filepath.Join(s.dir, name)))
}

func (s *soak) writeTable(version int) {
	var rows []byte
	for i := range tableRows {
		rows = fmt.Appendf(rows, `{"k":"key-%d","row":%[1]d,"table":%d}`+"\n", i, version)
	}
	s.replace("table.ndjson", string(rows))
}

// writeSpec writes a spec that reads the map in two actors. Each tenth version changes the map too, so that it is replaced.
func (s *soak) writeSpec(version int) {
	s.replace("spec.json", fmt.Sprintf(`{
		"maps": [{"name": "M", "description": "%d", "sourceType": "dynamic", "primaryKey": "k", "expiration": "1s", "refresh": "background",
			"pipeline": [{"type": "file", "params": {"path": "table.ndjson"}}]}],
		"actors": [
			{"name": "L", "type": "lookup", "params": {"key": "k", "map": "M", "function": "enrich"}},
			{"name": "stamp-%d", "type": "merge-read", "params": {"sources": {"spec": %[2]d, "again": "{{LookupMap.M}}[${k}][\"table\"]"}}}]}`,
		version/10, version))
}

func (s *soak) refresh(n int) {
	s.writeTable(n)
	s.call(http.StatusOK, http.MethodPost, "/api/maps/M/refresh", "")
	s.table.Store(int64(n))
}

func (s *soak) reload(n int) {
	s.writeSpec(n)
	s.call(http.StatusOK, http.MethodPost, "/api/reload", "")
	s.spec.Store(int64(n))
}

// trigger sends messages numbered from first, of which one in ten misses, and checks each that comes back.
func (s *soak) trigger(first, count int) {
	const keys = tableRows * 10 / 9
	var body []byte
	for i := first; i < first+count; i++ {
		body = fmt.Appendf(body, `{"i":%d,"k":"key-%d"}`+"\n", i, i%keys)
	}
	table, spec, i := s.table.Load(), s.spec.Load(), first
	for line := range strings.Lines(s.call(http.StatusOK, http.MethodPost, "/api/actors/L/trigger", string(body))) {
		var m struct {
			I, Row             int
			Table, Again, Spec int64
		}
		m.Row = -1
		err := json.Unmarshal([]byte(line), &m, json.MatchCaseInsensitiveNames(true))
		hit := i%keys < tableRows
		if err != nil || m.I != i || m.Spec < spec || m.Again != m.Table || hit && (m.Row != i%keys || m.Table < table) || !hit && m.Row != -1 {
			s.fault("message %d, sent after table %d and spec %d, came back as %s", i, table, spec, line)
		}
		i++
	}
	if i != first+count {
		s.fault("%d of %d messages came back", i-first, count)
	}
}

// spawn uses a new name each time, so that anything kept by name shows as growth.
func (s *soak) spawn(n int) {
	path := fmt.Sprintf("/api/actors/spawned-%d", n)
	s.call(http.StatusCreated, http.MethodPost, "/api/actors", fmt.Sprintf(`[
		{"name": "spawned-%d", "type": "lookup", "params": {"key": "k", "map": "M", "function": "map"}},
		{"name": "second-%[1]d", "type": "lookup", "params": {"key": "row", "function": "map", "lookup": {"7": %[1]d}}}]`, n))
	if got := s.call(http.StatusOK, http.MethodPost, path+"/trigger", "{\"k\":\"key-7\"}\n{\"k\":\"none\"}"); got != fmt.Sprintln(n) {
		s.fault("%s gave %q", path, got)
	}
	s.call(http.StatusNoContent, http.MethodDelete, path, "")
}

func (s *soak) watch(int) {
	if got := s.call(http.StatusOK, http.MethodGet, "/api/maps/M/values?q=KEY-1999", ""); !strings.HasPrefix(got, `{"total":11,`) {
		s.fault("the search gave %.100s", got)
	}
	s.call(http.StatusOK, http.MethodGet, "/api/actors", "")
	s.call(http.StatusOK, http.MethodGet, "/metrics", "")
}
