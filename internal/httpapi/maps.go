package httpapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/lookup"
	"github.com/atoll/atoll/system"
)

// mapView is a map's status with every field present, and the primary key as a spec writes it: a name, or a list of several.
type mapView struct {
	system.MapStatus
	PrimaryKey jsontext.Value `json:"primaryKey"`
	LoadedAt   *time.Time     `json:"loadedAt"`
	LastError  *string        `json:"lastError"`
}

func viewOf(m system.MapStatus) mapView {
	key, _ := json.Marshal(m.PrimaryKey, verbatim) // it holds only text
	if len(m.PrimaryKey) == 1 {
		key = key[1 : len(key)-1]
	}
	return mapView{m, key, orNull(m.LoadedAt), orNull(m.LastError)}
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func (s *Server) listMaps(c *call) error {
	query := c.r.URL.Query()
	group, views := query.Get("group"), []mapView{}
	for _, m := range s.sys.Maps() {
		lacks := func(tag string) bool { return tag != "" && !slices.Contains(m.Tags, tag) }
		if (group == "" || group == m.Group) && !slices.ContainsFunc(query["tag"], lacks) {
			views = append(views, viewOf(m))
		}
	}
	return sendJSON(c, http.StatusOK, views)
}

func (s *Server) findMap(name string) (system.MapStatus, error) {
	for _, m := range s.sys.Maps() {
		if m.Name == name {
			return m, nil
		}
	}
	return system.MapStatus{}, fmt.Errorf("map %q: %w", name, system.ErrNotFound)
}

// showMap sends a map's status, and beside it the settings that are not part of that.
func (s *Server) showMap(c *call) error {
	m, err := s.findMap(c.lane.name)
	if err != nil {
		return err
	}
	text, err := json.Marshal(viewOf(m), verbatim)
	if err != nil {
		return err
	}
	var scanner rawjson.Scanner
	status, settings := scanner.Read(text), scanner.Read(m.Spec())
	both := slices.Clone(text[:len(text)-1])
	for i := range settings.Len() {
		if status.Index(string(settings.Name(i))) < 0 {
			both = append(append(both, ','), settings.Member(i)...)
		}
	}
	return sendJSON(c, http.StatusOK, jsontext.Value(append(both, '}')))
}

func (s *Server) refresh(c *call) error {
	m, err := s.findMap(c.lane.name)
	if err != nil {
		return err
	}
	if m.SourceType == "static" {
		return refuse(http.StatusBadRequest, "map %q is static, so it has no source to load; change its definition and reload the spec", m.Name)
	}
	if err := s.sys.Refresh(c.context(0), m.Name); err != nil {
		return err
	}
	return s.showMap(c)
}

// A page of values ends at mostEntries or once it has pageBytes, and its next leads on.
const (
	mostEntries = 1000
	pageBytes   = 8 << 20
)

type valuesPage struct {
	Total   int      `json:"total"`
	Columns []string `json:"columns"`
	Entries []entry  `json:"entries"`
	Next    *string  `json:"next"`
}

type entry struct {
	Key string         `json:"key"`
	Row jsontext.Value `json:"row"`
}

func (s *Server) listValues(c *call) error {
	query := c.r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if err != nil || limit < 1 {
		return refuse(http.StatusBadRequest, "limit is a number from 1 to %d, not %q", mostEntries, query.Get("limit"))
	}
	table, err := s.sys.Table(c.context(0), c.lane.name)
	if err != nil {
		return err
	}
	list, ok := table.Browse(lookup.Query{Search: query.Get("q"), After: query.Get("after"), Limit: min(limit, mostEntries)})
	if !ok {
		return refuse(http.StatusBadRequest, "after=%q cannot be a key of this map; pass the next of the page before", query.Get("after"))
	}
	page, size := valuesPage{Total: list.Total, Columns: table.Columns()}, 0
	for _, e := range list.Entries {
		if size >= pageBytes {
			list.More = true
			break
		}
		page.Entries, size = append(page.Entries, entry{e.Key, e.Row.JSON}), size+len(e.Row.JSON)
	}
	if list.More {
		page.Next = &page.Entries[len(page.Entries)-1].Key
	}
	return sendJSON(c, http.StatusOK, page)
}

func (s *Server) showValue(c *call) error {
	table, err := s.sys.Table(c.context(0), c.lane.name)
	if err != nil {
		return err
	}
	key := c.r.PathValue("key")
	row, ok := table.Get(key)
	if !ok {
		return refuse(http.StatusNotFound, "map %q has no row with the key %q", c.lane.name, key)
	}
	c.send(http.StatusOK, jsonHeaders, row.JSON, newline)
	return nil
}
