package actors_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/testkit"
	"github.com/atoll/atoll/system"
)

const httpRows = `[{"k":"a"}]`

// httpOrigin is a server whose handler can be changed, and which keeps the requests that it got.
type httpOrigin struct {
	*httptest.Server
	open atomic.Int32 // connections

	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []*http.Request
}

func httpServe(t *testing.T, handler http.HandlerFunc) *httpOrigin {
	o := &httpOrigin{handler: handler}
	o.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		handler := o.handler
		o.requests = append(o.requests, r.Clone(context.Background()))
		o.mu.Unlock()
		handler(w, r)
	}))
	o.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		o.open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1, http.StateHijacked: -1}[state])
	}
	o.Start()
	t.Cleanup(o.Close)
	return o
}

func (o *httpOrigin) set(handler http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handler = handler
}

func (o *httpOrigin) got() []*http.Request {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.requests
}

// httpAnswer answers with a status, a body, and the names and values of headers.
func httpAnswer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// httpPages serves a row on each page, with an ETag of its body alone. A 304 has no Link.
func httpPages(keys ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if n >= len(keys) {
			http.NotFound(w, r)
			return
		}
		etag, link := fmt.Sprintf(`"%d"`, crc32.ChecksumIEEE([]byte(keys[n]))), `<?page=0>; rel="first"`
		if n+1 < len(keys) {
			link += fmt.Sprintf(`, <?page=%d>; rel="next"`, n+1)
		}
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		httpAnswer(200, "k\n"+keys[n]+"\n", "ETag", etag, "Link", link)(w, r)
	}
}

func httpFile(body string, modified time.Time, etag string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if etag != "" {
			w.Header().Set("ETag", etag)
		}
		http.ServeContent(w, r, "", modified, strings.NewReader(body))
	}
}

func httpSpec(params, settings string) []byte {
	return fmt.Appendf(nil, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k",%s"pipeline":[{"type":"http","params":{%s}}]}]}`, settings, params)
}

func httpSystem(t *testing.T, spec []byte, opts ...system.Option) *system.System {
	t.Helper()
	sys, err := system.New(t.Context(), spec, append(opts, system.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sys.Close(context.Background()) })
	return sys
}

func httpMap(t *testing.T, url, params string) *system.System {
	t.Helper()
	return httpSystem(t, httpSpec(`"url":"`+url+`"`+params, ""))
}

// httpLoads refreshes the map, checks its keys, and reports whether its table was built anew.
func httpLoads(t *testing.T, sys *system.System, keys ...string) (rebuilt bool) {
	t.Helper()
	before, _ := sys.Table(t.Context(), "M")
	if err := sys.Refresh(t.Context(), "M"); err != nil {
		t.Fatal(err)
	}
	httpHolds(t, sys, keys...)
	after, _ := sys.Table(t.Context(), "M")
	return after != before
}

func httpHolds(t *testing.T, sys *system.System, keys ...string) {
	t.Helper()
	table, err := sys.Table(t.Context(), "M")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range keys {
		if _, ok := table.Get(key); !ok || table.Len() != len(keys) {
			t.Fatalf("the table is %.200s, want the keys %q", table.Object(), keys)
		}
	}
}

func httpSays(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, word)
		}
	}
}

func httpGzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestHTTPReadsTablesAsServersSendThem(t *testing.T) {
	const csv, latin = "k\nZoë\n", "k\nZo\xeb\n"
	for name, c := range map[string]struct {
		path, params string
		handler      http.HandlerFunc
	}{
		"extension over type": {"/t.csv?v=1.json", "", httpAnswer(200, csv, "Content-Type", "application/json")},
		"charset":             {"/", "", httpAnswer(200, latin, "Content-Type", `text/csv; charset="ISO-8859-1"`)},
		"encoding first":      {"/", `,"encoding":"utf-8"`, httpAnswer(200, csv, "Content-Type", "text/csv; charset=ISO-8859-1")},
		"false ascii":         {"/", "", httpAnswer(200, csv, "Content-Type", "text/csv; charset=us-ascii")},
		"gzip file":           {"/t.csv.gz", "", httpAnswer(200, httpGzip(csv), "Content-Type", "application/gzip; charset=binary")},
		"gzip encoding":       {"/t.csv.gz", "", httpAnswer(200, httpGzip(csv), "Content-Encoding", "gzip")},
		"gzip asked for":      {"/", `,"headers":{"Accept-Encoding":"gzip"}`, httpAnswer(200, httpGzip(csv), "Content-Encoding", "gzip")},
		"script's type":       {"/t.php", `,"rows":"data"`, httpAnswer(200, `{"data":[{"k":"Zoë"}]}`, "Content-Type", "text/html")},
	} {
		t.Run(name, func(t *testing.T) { httpHolds(t, httpMap(t, httpServe(t, c.handler).URL+c.path, c.params), "Zoë") })
	}
}

func TestHTTPFailureNamesItsCauseAndKeepsTheTable(t *testing.T) {
	const more = "k\nb\nc\n"
	packed := httpGzip(more)
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	abort := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	after := func(body string, then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, body)
			w.(http.Flusher).Flush()
			then(w, r)
		}
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		cause   string
	}{
		"status":           {httpAnswer(500, more), "500 Internal Server Error"},
		"partial":          {httpAnswer(206, more), "206"},
		"unasked 304":      {httpAnswer(304, ""), "304"},
		"no content":       {httpAnswer(204, ""), "empty"},
		"no answer":        {abort, "without an answer"},
		"short":            {httpAnswer(200, more, "Content-Length", "99"), "cut short"},
		"short whole JSON": {httpAnswer(200, `[{"k":"b"}]`, "Content-Length", "99"), "cut short"},
		"chunked":          {after(more, abort), "cut short"},
		"gzip encoding":    {httpAnswer(200, packed[:len(packed)-4], "Content-Encoding", "gzip"), "cut short"},
		"gzip file":        {httpAnswer(200, packed[:len(packed)-4]), "EOF"},
		"brotli":           {httpAnswer(200, more, "Content-Encoding", "br"), "Accept-Encoding"},
		"login":            {httpAnswer(200, "\n<!DOCTYPE html>\nk\nb\n", "Content-Type", "text/csv"), "HTML page"},
		"bad row":          {httpAnswer(200, "k\nb\nc,d\n"), "/t:3:"},
		"redirect loop":    {httpAnswer(302, "", "Location", "/t?key=hunter2"), "loop"},
		"bad redirect":     {httpAnswer(302, "", "Location", "ftp://u:hunter2@h/"), "bad redirect"},
		"link loop":        {httpAnswer(200, more, "Link", "<?p=2>; rel=next"), "(page 2): the next link leads back"},
		"endless":          {httpPages("b", "c", "d", "e"), "maxPages (3)"},
		"timeout":          {hang, "timeout of 1s"},
		"timeout in body":  {after(more, hang), "timeout of 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin, params := httpServe(t, httpAnswer(200, httpRows)), `,"maxPages":3`
			if strings.HasPrefix(name, "timeout") {
				params = `,"timeout":"1s"`
			}
			sys := httpMap(t, strings.Replace(origin.URL, "//", "//u:hunter2@", 1)+"/t?x=hunter2", params)
			testkit.Until(t, "the map is loaded", func() bool { return sys.Refresh(t.Context(), "M") == nil })
			origin.set(c.handler)
			httpSays(t, sys.Refresh(t.Context(), "M"), origin.URL+"/t", c.cause)
			httpHolds(t, sys, "a")
		})
	}
}

func TestHTTPCutAfterTheRowsOfADocumentIsAFailure(t *testing.T) {
	origin := httpServe(t, httpAnswer(200, `{"data":[{"k":"a"}]}`, "Content-Length", "99"))
	httpSays(t, httpMap(t, origin.URL, `,"rows":"data"`).Refresh(t.Context(), "M"), "cut short")
}

func TestHTTPCredentialsNeverLeaveTheOrigin(t *testing.T) {
	for name, lead := range map[string]func(to string) http.HandlerFunc{
		"redirect": func(to string) http.HandlerFunc { return httpAnswer(307, "", "Location", to) },
		"link":     func(to string) http.HandlerFunc { return httpAnswer(200, httpRows, "Link", "<"+to+">; rel=next") },
	} {
		t.Run(name, func(t *testing.T) {
			home := httpServe(t, nil)
			other := httpServe(t, lead(home.URL+"/back"))
			home.set(func(w http.ResponseWriter, r *http.Request) {
				map[string]http.HandlerFunc{"/": lead("near"), "/near": lead(other.URL), "/back": httpAnswer(200, httpRows)}[r.URL.Path](w, r)
			})
			httpHolds(t, httpMap(t, strings.Replace(home.URL, "//", "//u:hunter2@", 1), `,"headers":{"X-Key":"hunter2"}`), "a")
			for i, r := range append(home.got(), other.got()...) {
				_, password, _ := r.BasicAuth()
				if got, want := password+r.Header.Get("X-Key")+r.Referer(), []string{"hunter2hunter2", ""}[i/2]; got != want {
					t.Errorf("%s got %q, want %q", r.URL, got, want)
				}
			}
		})
	}
}

func TestHTTPValuesAreEscapedForTheirPlace(t *testing.T) {
	origin := httpServe(t, httpAnswer(200, httpRows))
	t.Setenv("BASE", origin.URL+"/v1")
	t.Setenv("HOST", origin.Listener.Addr().String())
	const parameters = `"parameters":{"p":"a/b c&d","n":9007199254740993},`
	httpHolds(t, httpSystem(t, httpSpec(`"url":"{{Env.BASE}}/é {{Parameter.p}}?q={{Parameter.p}}#x",`+
		`"query":{"n":["{{Parameter.n}}",true],"no":null,"a b":"{{Parameter.p}}"}`, parameters)), "a")
	httpHolds(t, httpSystem(t, httpSpec(`"url":"http://u:{{Parameter.p}}@{{Env.HOST}}"`, parameters)), "a")
	if got := origin.got()[0].RequestURI; got != "/v1/%C3%A9%20a%2Fb%20c%26d?q=a%2Fb%20c%26d&n=9007199254740993&n=true&a%20b=a%2Fb%20c%26d" {
		t.Error(got)
	}
	if _, password, _ := origin.got()[1].BasicAuth(); password != "a/b c&d" {
		t.Error(password)
	}
}

func TestHTTPBadSettingsAreSpecErrors(t *testing.T) {
	for params, word := range map[string]string{
		`"url":"http://h/a/{{Parameter.up}}/b"`:            "another path",
		`"url":"http://h/a/.{{Parameter.dot}}/b"`:          "another path",
		`"url":"http://h{{Parameter.host}}/b"`:             "change the host",
		`"url":"{{Parameter.base}}{{Parameter.host}}"`:     "change the host",
		`"url":"http://{{Parameter.up}}.h/b"`:              "not a valid URL",
		`"url":"http://u:hunter2/x@h/"`:                    "not a valid URL",
		`"url":"h/rows"`:                                   "http://",
		`"url":"http://h/${id}"`:                           "fixed at spawn",
		`"url":"http://h","headers":{"A":"hunter2\nB: 1"}`: "line break",
		`"url":"http://h","headers":{"A: hunter2":""}`:     "one word",
		`"url":"http://h","query":{"a":{}}`:                "query.a",
	} {
		httpSays(t, system.Check(httpSpec(params, `"parameters":{"up":"../x","dot":".","host":".other","base":"http://h"},`)), word)
	}
}

func TestHTTPUnchangedTableIsNotRebuilt(t *testing.T) {
	old := time.Now().Add(-time.Hour)
	for name, versions := range map[string][2]http.HandlerFunc{
		"etag":       {httpFile("k\na\n", time.Time{}, `"1"`), httpFile("k\nb\n", time.Time{}, `"2"`)},
		"time":       {httpFile("k\na\n", old, ""), httpFile("k\nb\n", old.Add(time.Minute), "")},
		"older time": {httpFile("k\na\n", old, ""), httpFile("k\nb\n", old.Add(-time.Minute), "")},
		"moved": {httpFile("k\na\n", old, `"1"`), func(w http.ResponseWriter, r *http.Request) {
			map[string]http.HandlerFunc{"/": httpAnswer(302, "", "Location", "/v2"), "/v2": httpFile("k\nb\n", old, `"1"`)}[r.URL.Path](w, r)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			origin := httpServe(t, nil)
			sys := httpMap(t, origin.URL, "")
			for i, key := range []string{"a", "b"} {
				origin.set(versions[i])
				if httpLoads(t, sys, key); httpLoads(t, sys, key) {
					t.Errorf("%s was built again", key)
				}
			}
		})
	}
}

func TestHTTPSeesAChangeWithinOneSecond(t *testing.T) {
	now := time.Now()
	for _, etag := range []string{"", fmt.Sprintf(`"%x-4"`, now.Unix())} {
		origin := httpServe(t, nil)
		sys := httpMap(t, origin.URL, "")
		for _, key := range []string{"a", "b"} {
			origin.set(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
				httpFile("k\n"+key+"\n", now, etag)(w, r)
			})
			httpLoads(t, sys, key)
		}
	}
}

func TestHTTPChangeToAnyPageGivesTheWholeTable(t *testing.T) {
	origin := httpServe(t, nil)
	sys := httpMap(t, origin.URL, "")
	for _, version := range []string{"a", "a b", "a b c", "a X c", "Y X c", "Y X Z", "Y X Z d"} {
		keys := strings.Fields(version)
		origin.set(httpPages(keys...))
		if httpLoads(t, sys, keys...); httpLoads(t, sys, keys...) {
			t.Errorf("%s was built again", version)
		}
	}
	origin.set(httpPages("Y", "X"))
	httpLoads(t, sys, "Y", "X")
}

func TestHTTPVersionThatFailedIsNotTakenAsLoaded(t *testing.T) {
	origin := httpServe(t, httpFile(httpRows, time.Time{}, `"1"`))
	sys := httpMap(t, origin.URL, "")
	httpHolds(t, sys, "a")
	origin.set(httpFile(`[]`, time.Time{}, `"2"`))
	for range 2 {
		httpSays(t, sys.Refresh(t.Context(), "M"), "no rows")
	}
}

func TestHTTPLoadThatTimedOutLeavesNoVersionBehind(t *testing.T) {
	origin := httpServe(t, httpFile(httpRows, time.Time{}, `"1"`))
	sys := httpSystem(t, httpSpec(`"url":"`+origin.URL+`"`, `"timeout":"1s",`))
	loads := func() bool { return sys.Refresh(t.Context(), "M") == nil }
	testkit.Until(t, "the map is loaded", loads)
	origin.set(func(w http.ResponseWriter, r *http.Request) {
		httpAnswer(200, "k\nb\n", "ETag", `"2"`)(w, r)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	httpSays(t, sys.Refresh(t.Context(), "M"), "timeout")
	origin.set(httpFile("k\nb\nc\n", time.Time{}, `"2"`))
	testkit.Until(t, "the map is loaded again", loads)
	httpHolds(t, sys, "b", "c")
}

func TestHTTPBatchesAreNamedWithoutSecrets(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	origin, sources := httpServe(t, httpPages("a", "b")), ""
	sys := httpSystem(t, []byte(`{"type":"http","params":{"url":"`+origin.URL+`/{{Env.TOKEN}}/t.csv?x=hunter2"}}`),
		system.WithOutput(system.Output{Write: func(b *batch.Batch) error {
			sources += b.Source + ";"
			return nil
		}}))
	sys.Start()
	name := origin.URL + "/{{Env.TOKEN}}/t.csv"
	if err := sys.Wait(t.Context()); err != nil || strings.Contains(sources, "hunter2") || !strings.Contains(sources, "(page 2)") {
		t.Errorf("got %q, %v", sources, err)
	}
	origin.set(httpAnswer(404, ""))
	httpSays(t, httpMap(t, name, "").Refresh(t.Context(), "M"), name+": the server answered 404")
}

func TestHTTPNoConnectionOutlivesClose(t *testing.T) {
	origin := httpServe(t, httpPages("a", "b"))
	sys := httpMap(t, origin.URL, "")
	httpHolds(t, sys, "a", "b")
	origin.set(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	go func() { _ = sys.Refresh(t.Context(), "M") }()
	testkit.Until(t, "the refresh hangs", func() bool { return len(origin.got()) == 3 })
	if err := sys.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	testkit.Until(t, "the connections are closed", func() bool { return origin.open.Load() == 0 })
}
