// Package workload makes up tables and events for the benchmarks. The same workload always gives the same bytes.
package workload

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Workload describes a table and the events to look up in it.
type Workload struct {
	Rows int
	// Keys is short, uuid, url, mixed-case, composite, prefix or cidr.
	Keys string
	// Hits is the share of events whose key is in the table.
	Hits float64
	// Shape is how an event is written; see Shapes.
	Shape string
	// Size, if set, is the length to which a shape fills its events.
	Size int
}

// Exact is the workload that others are compared with: events of about 190 bytes, and 100,000 rows.
var Exact = Workload{Rows: 100_000, Keys: "short", Hits: 0.9, Shape: "event"}

// Columns are the table's columns beside its key.
var Columns = []string{"site", "owner", "model", "tier"}

// scramble maps numbers to others one to one.
func scramble(i int) uint64 {
	x := uint64(i+1) * 0x9E3779B97F4A7C15
	return (x ^ x>>29) * 0xBF58476D1CE4E5B9
}

// key returns the key of row i. From w.Rows on, the keys are in no table.
func (w Workload) key(i int) string {
	x := scramble(i)
	switch w.Keys {
	case "uuid":
		return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", x>>32, x>>16&0xFFFF, x>>4&0xFFF, x>>40&0xFFF, i)
	case "url":
		return fmt.Sprintf("https://shop.example.com/catalogue/%s/%d/item-%d?ref=feed", []string{"tools", "garden", "toys", "books"}[x>>62], x>>50&1023, i)
	case "mixed-case":
		return fmt.Sprintf("Dev-%07d", i)
	case "prefix":
		if i >= w.Rows {
			return "9"
		}
		// Six rows in turn have 3 to 8 digits, while there are that many different ones.
		for digits, span := 3, 800; ; digits, span = digits+1, span*10 {
			if i%6 <= digits-3 && i < span/4 || digits == 8 {
				return fmt.Sprint(span/8 + i*7919%span)
			}
		}
	case "cidr":
		if i >= w.Rows {
			return "240.0.0.0/4"
		}
		// Row i has a /24 of its own, or a part of it or a network around it.
		a, bits := uint32(1<<24+i*7919%(200<<16)<<8), []int{24, 24, 24, 24, 26, 28, 32, 24}[x>>61]
		for wider := 23; wider >= 16 && a<<wider == 0 && x>>wider&3 == 0; wider-- {
			bits = wider
		}
		return fmt.Sprintf("%d.%d.%d.0/%d", a>>24, a>>16&255, a>>8&255, bits)
	}
	return fmt.Sprintf("dev-%07d", i)
}

// probe draws the key of an event, and the row that it is made from.
func (w Workload) probe(r *rand.Rand) (key string, row int) {
	if row = r.IntN(w.Rows); r.Float64() >= w.Hits {
		row += w.Rows
	}
	switch key = w.key(row); w.Keys {
	case "mixed-case":
		key = strings.ToUpper(key)
	case "prefix":
		key = (key + fmt.Sprintf("%010d", r.IntN(1e10)))[:11]
	case "cidr":
		network, bits, _ := strings.Cut(key, "0/")
		key = network + fmt.Sprint(r.IntN(map[bool]int{true: 1, false: 16}[bits == "32"]))
	}
	return key, row
}

func zone(row int) string { return fmt.Sprintf("z%02d", row%40) }

// TableHeader is the first line of the table.
func (w Workload) TableHeader() string {
	if w.Keys == "composite" {
		return "zone,id," + strings.Join(Columns, ",")
	}
	return "id," + strings.Join(Columns, ",")
}

// Row returns the cells of row i.
func (w Workload) Row(i int) string {
	row := fmt.Sprintf("%s,site-%04d,cust-%06d,model-%02d,%s", w.key(i), i%3000, i*13%250_000, i%60, []string{"bronze", "silver", "gold"}[i%3])
	if w.Keys == "composite" {
		return zone(i) + "," + row
	}
	return row
}

// WriteTable writes table.csv in dir.
func (w Workload) WriteTable(dir string) error {
	return write(filepath.Join(dir, "table.csv"), func(out *bufio.Writer) {
		_, _ = out.WriteString(w.TableHeader() + "\n")
		for i := range w.Rows {
			_, _ = out.WriteString(w.Row(i) + "\n")
		}
	})
}

// Events yields events, without end.
func (w Workload) Events(yield func(string) bool) {
	r, shape := rand.New(rand.NewPCG(1, 2)), Shapes[w.Shape]
	filler := w.filler(r, shape)
	for i := 0; yield(shape.write(w, r, i, filler)); i++ {
	}
}

// Written is how much WriteEvents wrote.
type Written struct{ Events, Bytes int }

// WriteEvents writes events to path until there are that many of them, or that many bytes.
func (w Workload) WriteEvents(path string, most Written) (n Written, err error) {
	err = write(path, func(out *bufio.Writer) {
		_, _ = out.WriteString(Shapes[w.Shape].header)
		for event := range w.Events {
			_, _ = out.WriteString(event + "\n")
			if n.Events, n.Bytes = n.Events+1, n.Bytes+len(event)+1; n.Events == most.Events || most.Bytes > 0 && n.Bytes >= most.Bytes {
				return
			}
		}
	})
	return n, err
}

func write(path string, fill func(*bufio.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	fill(out) // a failed write shows in Flush
	return errors.Join(out.Flush(), file.Close())
}

// Map is the spec of a map called M that holds table.csv, with more settings.
func (w Workload) Map(settings string) string {
	settings += map[string]string{
		"composite": `"primaryKey":["zone","id"]`, "mixed-case": `"primaryKey":"id","ignoreCase":true`, "cidr": `"primaryKey":"id","keyType":"cidr"`,
	}[w.Keys]
	if !strings.Contains(settings, "primaryKey") {
		settings += `"primaryKey":"id"`
	}
	return `{"name":"M","sourceType":"dynamic","preload":true,` + settings + `,"pipeline":[{"type":"file","params":{"path":"table.csv"}}]}`
}

// Lookup is the spec of an actor that looks the events up in M, with more params.
func (w Workload) Lookup(params string) string {
	key := map[string]string{"composite": `["zone","device_id"]`, "prefix": `"device_id","match":"startswith"`, "cidr": `"device_id","match":"cidr"`}[w.Keys]
	if w.Shape == "nested key" {
		key = `"device.id"`
	}
	if !strings.Contains(params, `"function"`) {
		params += `"function":"enrich",`
	}
	return `{"type":"lookup","params":{` + params + `"map":"M","key":` + cmp.Or(key, `"device_id"`) + `}}`
}

// Spec is a whole spec of M and some actors.
func (w Workload) Spec(actors string) string {
	return `{"maps":[` + w.Map("") + `],"actors":[` + actors + `]}`
}

// Inline is the table as {key: row}.
func (w Workload) Inline() string {
	rows := make([]string, w.Rows)
	for i := range rows {
		cells := strings.Split(w.Row(i), ",")
		rows[i] = fmt.Sprintf(`%q:{"site":%q,"owner":%q,"model":%q,"tier":%q}`, cells[0], cells[1], cells[2], cells[3], cells[4])
	}
	return "{" + strings.Join(rows, ",") + "}"
}
