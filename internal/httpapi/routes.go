package httpapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// route is one call of the API.
type route struct {
	pattern string
	// cost is the room that a request takes before its body and its reply are counted; with none, it is never refused for room.
	cost   int
	handle func(*call) error
}

const (
	light = 32 << 10 // a connection, its goroutine and small buffers
	heavy = 1 << 20  // a request that builds a listing
)

func (s *Server) routes() []route {
	return []route{
		{"POST /api/actors", heavy, s.spawn},
		{"GET /api/actors", heavy, s.listActors},
		{"GET /api/actors/{name}", heavy, s.showActor},
		{"DELETE /api/actors/{name}", light, s.remove},
		{"POST /api/actors/{name}/trigger", light, s.trigger},
		{"GET /api/maps", light, s.listMaps},
		{"GET /api/maps/{name}", light, s.showMap},
		{"GET /api/maps/{name}/values", heavy, s.listValues},
		{"GET /api/maps/{name}/values/{key...}", light, s.showValue},
		{"POST /api/maps/{name}/refresh", light, s.refresh},
		{"POST /api/reload", light, s.reloadSpec},
		{"GET /api/server", light, s.showServer},
		{"GET /metrics", heavy, s.metrics.serve},
		{"GET /healthz", 0, sendOK},
		{"GET /readyz", 0, s.ready},
		{"GET /openapi.json", 0, sendDescription},
		{"GET /{$}", 0, sendPage},
		{"GET /page/{file}", 0, sendPage},
	}
}

// newMux also routes what matches no call, because the errors of a ServeMux are not JSON.
func (s *Server) newMux() *http.ServeMux {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, r := range s.routes() {
		mux.Handle(r.pattern, s.handler(r, r.pattern))
		method, path, _ := strings.Cut(r.pattern, " ")
		if methods[path] = append(methods[path], method); method == http.MethodGet {
			methods[path] = append(methods[path], http.MethodHead)
		}
	}
	for path, allowed := range methods {
		mux.Handle(path, s.handler(route{path, 0, wrongMethod(allowed)}, "other"))
	}
	for _, rest := range []string{"/", "/api", "/api/"} {
		mux.Handle(rest, s.handler(route{rest, 0, noRoute}, "other"))
	}
	return mux
}

func wrongMethod(allowed []string) func(*call) error {
	list := strings.Join(slices.Sorted(slices.Values(allowed)), ", ")
	return func(c *call) error {
		c.w.Header().Set("Allow", list)
		return refuse(http.StatusMethodNotAllowed, "%s is not allowed here; use %s", c.r.Method, list)
	}
}

func noRoute(c *call) error {
	return refuse(http.StatusNotFound, "there is nothing at %s; /openapi.json lists the calls", c.r.URL.Path)
}

// handler puts the guard, the room and the metrics around a route. label is its name in the metrics.
func (s *Server) handler(rt route, label string) http.HandlerFunc {
	private := strings.Contains(rt.pattern, "/api") || strings.HasSuffix(rt.pattern, "/metrics")
	observe := s.metrics.observer(label)
	return func(w http.ResponseWriter, r *http.Request) {
		c := newCall(s, w, r, lane{rt.pattern, r.PathValue("name")})
		defer c.release()
		err := s.guard(r, private)
		if err == nil && rt.cost > 0 {
			err = c.enter(rt.cost)
		}
		if err == nil {
			err = rt.handle(c)
		}
		if err != nil {
			c.fail(err)
		}
		observe(c.status, time.Since(c.start))
	}
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	escapeKey(r.URL)
	s.mux.ServeHTTP(w, r)
}

// escapeKey keeps the mux from redirecting a key with // or .. in it to another key.
func escapeKey(u *url.URL) {
	if rest, ok := strings.CutPrefix(u.Path, "/api/maps/"); ok {
		name, rest, _ := strings.Cut(rest, "/")
		if key, ok := strings.CutPrefix(rest, "values/"); ok {
			u.RawPath = "/api/maps/" + url.PathEscape(name) + "/values/" + strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
		}
	}
}

func sendOK(c *call) error {
	c.send(http.StatusOK, jsonHeaders, []byte(`{"status":"ok"}`+"\n"))
	return nil
}

func (s *Server) ready(c *call) error {
	err := s.sys.Ready()
	switch {
	case err == nil:
		return sendOK(c)
	case s.guard(c.r, true) != nil: // the cause may name a file or a host
		return refuse(http.StatusServiceUnavailable, "not ready; send the token to see why")
	}
	return refuse(http.StatusServiceUnavailable, "not ready: %v", err)
}

func (s *Server) reloadSpec(c *call) error {
	if err := s.Reload(c.context(0)); err != nil {
		return err
	}
	return sendOK(c)
}

func (s *Server) showServer(c *call) error {
	return sendJSON(c, http.StatusOK, struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}{s.sys.Name(), s.config.Version})
}
