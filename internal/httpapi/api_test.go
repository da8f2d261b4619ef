package httpapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/atoll/atoll/internal/testkit"
)

func TestSpawnedGraphIsListedTriggeredAndRemovedWhole(t *testing.T) {
	s := serve(t, testkit.Read(t, exampleFile))
	const graph = `[{"name": "a b?", "type": "lookup", "params": {"key": "site", "map": "Sites", "function": "enrich"}}, {"type": "json", "params": {"template": "${city}"}}]`
	s.do("POST /api/actors", graph).has(201, `{"names":["a b?","json"]}`)
	s.do("POST /api/actors", graph).has(409, "already running")
	s.do("POST /api/actors/a%20b%3F/trigger", "{\"site\":\"GNT\"}\n{\"site\":\"XXX\"}").is("\"Ghent\"\nnull\n")
	s.do("GET /api/actors/a%20b%3F", "").has(200, `"links":["json"]`, `"missedKeys":[{"key":"XXX","count":1}]`, `"spec":{"name":"a b?"`)
	s.do("GET /api/actors", "").has(200, `"name":"add-asset"`, `"spawned":true`, `"spec":{`)
	s.do("GET /api/actors?spec=false", "").has(200).lacks(`"spec"`)
	s.do("DELETE /api/actors/json", "").has(204)
	s.do("GET /api/actors/a%20b%3F", "").has(404)
	s.do("DELETE /api/actors/json", "").has(404)
}

func TestBadSpecListsItsProblems(t *testing.T) {
	s := serve(t, "")
	s.do("POST /api/actors", `[{"type": "lokup"}, {"type": "json"}]`).has(400, `"problems":[{"line":1,"column":11,"path":"[0].type"`, "lookup", "[1]")
	s.do("POST /api/actors", "").has(400, "no actor")
	s.do("POST /api/actors", "{\"\xff").has(400, "invalid JSON")
	s.do("GET /api/actors", "").is("[]\n")
}

func TestPostedSpecsOnlyCompute(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	s := serve(t, echoActor)
	for _, spec := range []string{
		`{"type": "generator", "params": {"format": 1}}`,
		`{"type": "log"}`,
		`{"type": "json", "params": {"template": "{{Env.SECRET}}"}}`,
		`{"actors": [{"type": "json", "params": {"template": 1}}], "links": [{"from": "json", "to": "echo"}]}`,
	} {
		s.do("POST /api/actors", spec).has(403).lacks("hunter2")
	}
	s.do("DELETE /api/actors/echo", "").has(403, "reload")
	const one = `{"type": "json", "params": {"template": 1}}`
	s.do("POST /api/actors", "["+strings.Repeat(one+",", 256)+one+"]").has(429, "remove some")
}

func TestListingMapsFiltersAndLoadsNothing(t *testing.T) {
	s := serve(t, testkit.Read(t, exampleFile))
	for query, want := range map[string]string{
		"": "Assets Sites Gains Faults", "group=&tag=": "Assets Sites Gains Faults", "group=Sensors": "Gains Faults",
		"tag=equipment": "Assets Gains", "group=Plant&tag=equipment": "Assets", "tag=equipment&tag=calibration": "Gains", "tag=x": "",
	} {
		var names []string
		for _, m := range decode[[]mapView](s.do("GET /api/maps?"+query, "").has(200)) {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	s.do("GET /api/maps/Gains", "").has(200, `"state":"unloaded"`, `"primaryKey":"sensor"`, `"loadedAt":null`, `"expiration":"5m"`, `"pipeline":[`)
	s.do("GET /api/maps/Sites", "").has(200).lacks("definition")
	s.do("GET /api/server", "").has(200, `"name":"plant"`)
	for _, call := range []string{"GET /api/maps/X", "GET /api/maps/X/values", "GET /api/maps/X/values/k", "POST /api/maps/X/refresh"} {
		s.do(call, "").has(404, `map \"X\"`)
	}
}

func staticMap(primaryKey string, rows ...string) string {
	return `{"maps": [{"name": "M", "sourceType": "static", "primaryKey": ` + primaryKey + `, "definition": [` + strings.Join(rows, ",") + `]}]}`
}

// walk follows next to the last page, and returns the keys and the number of pages.
func (s *site) walk(query string) (keys []string, pages int) {
	for after := new(""); after != nil; pages++ {
		page := decode[valuesPage](s.do("GET /api/maps/M/values?"+query+"&after="+url.QueryEscape(*after), "").has(200))
		for _, e := range page.Entries {
			keys = append(keys, e.Key)
		}
		after = page.Next
	}
	return keys, pages
}

func TestAnyTextIsAKey(t *testing.T) {
	keys := []string{" ", "%2F", ".", "..", "/", "<b>", "a/../b", "a/b", "a?b#c+d&e", "https://example.com//x/", "values/x", "é\n"}
	var rows []string
	for _, key := range keys {
		row, _ := json.Marshal(map[string]string{"k": key})
		rows = append(rows, string(row))
	}
	s := serve(t, staticMap(`"k"`, rows...))
	for i, key := range keys {
		s.do("GET /api/maps/M/values/"+url.PathEscape(key), "").is(rows[i] + "\n")
		s.do("GET /api/maps/M/values/"+strings.ReplaceAll(url.PathEscape(key), "%2F", "/"), "").is(rows[i] + "\n")
	}
	s.do("GET /api/maps/M/values/b", "").has(404, "no row")
	s.do("GET /api/maps/M/values/%ff", "").has(404)
	if got, pages := s.walk("limit=1"); !slices.Equal(got, keys) || pages != len(keys) {
		t.Errorf("%d pages gave %q", pages, got)
	}
}

func TestValuesAreSearchedAndKeepTheirSpelling(t *testing.T) {
	s := serve(t, staticMap(`["a", "b"]`, `{"a":"NL","b":"07","n":9007199254740993}`, `{"a":"BE","b":"1","s":"\u00c9t\u00e9","n":1.50}`))
	s.do("GET /api/maps/M/values", "").has(200, `"total":2,"columns":["a","b","n","s"]`, `"n":9007199254740993`, `"s":"\u00c9t\u00e9","n":1.50`, `"next":null`)
	s.do("GET /api/maps/M/values?q=%C3%A9T%C3%89", "").has(200, `"total":1,`, `"key":"[\"BE\",\"1\"]"`)
	s.do("GET /api/maps/M/values?q=zz", "").has(200, `"total":0,`, `"entries":[]`)
	s.do("GET /api/maps/M/values/"+url.PathEscape(`["NL","07"]`), "").has(200, "9007199254740993")
	s.do("GET /api/maps/M", "").has(200, `"primaryKey":["a","b"]`)
	for _, query := range []string{"limit=0", "limit=x", "after=NL"} {
		s.do("GET /api/maps/M/values?"+query, "").has(400, query[:5])
	}
}

func TestPagesAreBoundedInEntriesAndBytes(t *testing.T) {
	for count, size := range map[int]int{mostEntries + 1: 1, 3: pageBytes / 2} {
		var rows []string
		for i := range count {
			rows = append(rows, fmt.Sprintf(`{"k":%d,"v":"%s"}`, i, strings.Repeat("x", size)))
		}
		if keys, pages := serve(t, staticMap(`"k"`, rows...)).walk("limit=99999"); len(keys) != count || pages != 2 {
			t.Errorf("%d rows came as %d on %d pages", count, len(keys), pages)
		}
	}
}

func TestRefreshReportsItsResult(t *testing.T) {
	s := serve(t, slowSpec)
	s.origin.rows <- `{"k":"a","v":1}`
	s.do("POST /api/maps/M/refresh", "").has(200, `"state":"ready"`, `"rows":1`)
	s.origin.rows <- ""
	s.do("POST /api/maps/M/refresh", "").has(503, "the origin is down")
	s.do("GET /api/maps/M", "").has(200, `"state":"stale"`)
	s.do("GET /api/maps/M/values/a", "").has(200, `"v":1`)
	serve(t, staticMap(`"k"`, `{"k":1}`)).do("POST /api/maps/M/refresh", "").has(400, "static")
}

func TestBadReloadChangesNothing(t *testing.T) {
	s := serve(t, echoActor)
	s.do("POST /api/actors", `{"name": "mine", "type": "json", "params": {"template": 7}}`).has(201)
	for _, bad := range []string{"{", strings.Replace(echoActor, "echo", "mine", 1)} {
		s.spec.Store(&bad)
		s.do("POST /api/reload", "").has(400, `"problems"`)
	}
	s.do("POST "+echoPath, "1").is("1\n")
	s.do("GET /metrics", "").has(200, "atoll_reload_failed 1\n", `atoll_reloads_total{result="error"} 2`)

	s.spec.Store(new(strings.Replace(echoActor, "${*}", "new", 1)))
	s.do("POST /api/reload", "").has(200)
	s.do("POST "+echoPath, "1").is("\"new\"\n")
	s.do("POST /api/actors/mine/trigger", "1").is("7\n")
	s.do("GET /metrics", "").has(200, "atoll_reload_failed 0\n")

	serve(t, "", func(s *setup) { s.ReadSpec = nil }).do("POST /api/reload", "").has(400, "spec file")
}

func TestReadyWaitsForPreloadedMaps(t *testing.T) {
	s := serve(t, strings.Replace(slowSpec, `"name": "M",`, `"name": "M", "preload": true,`, 1), func(s *setup) { s.Token = "secret" })
	s.do("GET /healthz", "").has(200)
	s.do("GET /readyz", "").has(503).lacks("map")
	s.do("GET /readyz", "", "Authorization", "Bearer secret").has(503, `map \"M\" is loading`)
	s.origin.rows <- `{"k":"a"}`
	testkit.Until(t, "it is ready", func() bool { return s.do("GET /readyz", "").status == 200 })
}

func TestUnknownCallsGetJSONErrorsAndNoLabels(t *testing.T) {
	s := serve(t, echoActor)
	for _, call := range []string{"GET /private", "POST /api/private", "GET /api", "GET /page/private", "GET /page/..%2Fpage.go", "POST /api/actors/private/trigger"} {
		s.do(call, "").has(404)
	}
	for call, allowed := range map[string]string{"GET " + echoPath: "POST", "private /api/actors": "GET, HEAD, POST", "POST /": "GET, HEAD"} {
		if got := s.do(call, "").has(405, allowed).header.Get("Allow"); got != allowed {
			t.Errorf("%s: Allow is %q", call, got)
		}
	}
	s.do("POST "+echoPath, "1").has(200)
	s.do("GET /metrics", "").has(200, `atoll_http_requests_total{route="other",status="405"} 3`,
		`atoll_http_requests_total{route="POST /api/actors/{name}/trigger",status="200"} 1`,
		`atoll_http_request_duration_seconds_count{route="POST /api/actors/{name}/trigger"} 2`).lacks("private")
}

func TestWithoutATokenOnlyThisMachinesPagesAreServed(t *testing.T) {
	s := serve(t, "")
	for _, c := range []struct {
		status  int
		call    string
		headers []string
	}{
		{200, "GET /api/maps", []string{"Host", "LocalHost:1"}},
		{200, "GET /api/maps", []string{"Host", "[::1]:8000"}},
		{200, "GET /api/maps", []string{"Origin", "http://" + s.address, "Sec-Fetch-Site", "same-origin"}},
		{200, "GET /", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}},
		{403, "GET /", []string{"Host", "other.example"}},
		{403, "GET /api/maps", []string{"Host", "localhost.other.example"}},
		{403, "GET /metrics", []string{"Host", "127.0.0.1.other.example"}},
		{403, "POST /api/reload", []string{"Origin", "http://other.example"}},
		{403, "POST /api/reload", []string{"Origin", "null"}},
		{403, "GET /api/maps", []string{"Origin", "http://127.0.0.1:1"}},
		{403, "GET /api/maps", []string{"Sec-Fetch-Site", "same-site"}},
		{403, "GET /api/maps", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}},
	} {
		if got := s.do(c.call, "", c.headers...); got.status != c.status {
			t.Errorf("%s with %q gave %d", c.call, c.headers, got.status)
		}
	}
}

func TestTokenMustBeExact(t *testing.T) {
	s := serve(t, "", func(s *setup) { s.Token = "secret" })
	for _, given := range []string{"", "secret", "Bearer", "Bearer secre", "Bearer secrets", "Basic secret"} {
		if s.do("GET /api/maps", "", "Authorization", given).has(401).header.Get("WWW-Authenticate") != "Bearer" {
			t.Error("no challenge")
		}
	}
	for _, call := range []string{"GET /%61pi/maps", "GET /x/../api/maps", "GET /api/nope", "PUT /metrics"} {
		s.do(call, "").has(401)
	}
	s.do("GET /api/maps", "", "Authorization", "bearer secret", "Host", "atoll.example").has(200)
}

func TestSecretsAreInNoReply(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	const spec = `{"maps": [{"name": "M", "sourceType": "dynamic", "primaryKey": "k", "preload": true, "pipeline": [{"type": "file", "params": {"path": "{{Env.SECRET}}.csv"}}]}],
		"actors": [{"name": "L", "type": "lookup", "params": {"key": "k", "map": "M", "function": "enrich"}}]}`
	s := serve(t, spec)
	s.spec.Store(new(strings.Replace(spec, ".csv", ".json", 1)))
	for _, call := range []string{"POST " + slowPath, "GET /api/maps/M/values", "POST /api/maps/M/refresh", "POST /api/reload", "GET /api/maps", "GET /api/maps/M"} {
		got := s.do(call, "{}")
		got.has(got.status, "{{Env.SECRET}}").lacks("hunter2")
	}
}
