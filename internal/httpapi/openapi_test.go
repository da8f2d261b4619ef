package httpapi

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

var loadDescription = sync.OnceValues(func() (*openapi3.T, error) { return openapi3.NewLoader().LoadFromData(description) })

// asDescribed turns a pattern of the mux into OpenAPI's form.
var asDescribed = strings.NewReplacer("...}", "}", "{$}", "").Replace

func TestDescriptionIsValidAndListsJustTheRoutes(t *testing.T) {
	s := serve(t, "")
	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.do("GET /openapi.json", "").has(200).body))
	must(t, err)
	must(t, doc.Validate(t.Context()))
	var described, routed []string
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			described = append(described, method+" "+path)
			guarded := serve(t, "", func(s *setup) { s.Token = "secret" }).do(method+" "+path, "").status == http.StatusUnauthorized
			if public := operation.Security != nil; public == guarded {
				t.Errorf("%s %s: described as public: %v; needs the token: %v", method, path, public, guarded)
			}
		}
	}
	for _, r := range s.routes() {
		routed = append(routed, asDescribed(r.pattern))
	}
	slices.Sort(described)
	if slices.Sort(routed); !slices.Equal(described, routed) {
		t.Errorf("described: %q\nrouted:    %q", described, routed)
	}
}

// checkDescribed checks that the status of a reply is listed for its route, and that its JSON fits the schema.
func (s *site) checkDescribed(request *http.Request, r reply) {
	s.t.Helper()
	doc, err := loadDescription()
	escapeKey(request.URL)
	_, pattern := s.mux.Handler(request)
	method, path, routed := strings.Cut(asDescribed(pattern), " ")
	if err != nil || !routed || method != request.Method {
		return
	}
	operation := doc.Paths.Value(path).GetOperation(method)
	if operation.Responses.Status(r.status) == nil && !slices.Contains([]int{401, 403, 503}, r.status) {
		s.t.Errorf("%s gave %d, which is not described", pattern, r.status)
	}
	err = openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &routers.Route{Spec: doc, Operation: operation}},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
		Options: &openapi3filter.Options{ExcludeResponseBody: r.header.Get("Content-Type") != "application/json"},
	})
	if err != nil {
		s.t.Errorf("%s: %.1000v", pattern, err)
	}
}
