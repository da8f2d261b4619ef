package system

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"weak"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/spec"
	"github.com/atoll/atoll/internal/watch"
	"github.com/atoll/atoll/lookup"
)

// namedMap is a map of the spec: its actor, and what fills it.
type namedMap struct {
	spec.Map
	at       settings.Node
	identity string // a reload keeps a map whose identity is the same
	options  lookup.Options
	static   *lookup.Table
	backing  *graph
	files    []string

	sys     *System
	actor   *actors.Map
	release func() bool
	stamps  atomic.Pointer[watch.Stamps] // of the files, before the last load
	// built is the table that the last run of the pipeline gave, if it gave one.
	built atomic.Pointer[weak.Pointer[lookup.Table]]
}

func (m *namedMap) start(s *System) {
	m.sys = s
	config := actors.MapConfig{Name: m.Name, Load: constant(m.static), Expiration: m.Expiration, Background: m.Refresh == "background",
		Preload: m.Preload, Timeout: m.Timeout, MaxStale: m.MaxStale, Logger: s.logger}
	if m.backing != nil {
		s.start(m.backing, nil)
		config.Load = m.load
	}
	if m.Watch {
		config.Changed = m.filesChanged
	}
	m.actor = actors.NewMap(s.host, config)
	m.release = context.AfterFunc(s.running, m.actor.Stop) // or a stuck load would hold its waiters past Close
}

func (m *namedMap) stop() error {
	m.release()
	if m.actor.Stop(); m.backing == nil {
		return nil
	}
	return m.backing.close()
}

func (m *namedMap) filesChanged() bool {
	stamps := m.stamps.Load()
	if stamps == nil {
		return false
	}
	replaced, rewritten := stamps.Changes()
	return replaced || rewritten
}

// load runs the pipeline, and runs it again if a file was written to meanwhile.
func (m *namedMap) load(ctx context.Context, present *lookup.Table) (*lookup.Table, error) {
	for careful := present != nil; ; careful = true {
		stamps, err := watch.Settle(ctx, m.files, careful)
		if m.stamps.Store(&stamps); err != nil {
			return nil, m.sys.secrets.Error(err)
		}
		mine := new(weak.Pointer[lookup.Table]) // a load that timed out may still end after the next has begun
		last := m.built.Swap(mine)
		table, err := m.runPipeline(ctx, present != nil && last != nil && last.Value() == present)
		if _, rewritten := stamps.Changes(); rewritten && ctx.Err() == nil {
			continue
		}
		if errors.Is(err, actors.ErrUnchanged) {
			table, err = present, nil
		}
		if err == nil {
			err = m.checkRows(table, present)
		}
		if err != nil {
			return nil, m.sys.secrets.Error(err)
		}
		m.built.CompareAndSwap(mine, new(weak.Make(table)))
		return table, nil
	}
}

func (m *namedMap) checkRows(table, present *lookup.Table) error {
	switch {
	case m.MinRows != nil && table.Len() < *m.MinRows:
		return fmt.Errorf("the load gave %d rows, fewer than minRows (%d)", table.Len(), *m.MinRows)
	case m.MinRows == nil && table.Len() == 0 && present != nil && present.Len() > 0:
		return errors.New("the refresh gave no rows, and would empty the map (minRows 0 allows that)")
	}
	return nil
}

// runPipeline builds a table of what the pipeline outputs. With current, the map holds the result of the last run.
func (m *namedMap) runPipeline(ctx context.Context, current bool) (*lookup.Table, error) {
	g, f := m.backing, &filling{builder: lookup.NewBuilder(m.options)}
	c := course{sys: m.sys, ctx: ctx, outlet: f.take}
	c.to.Reject = func(rejected []actors.Rejection) error {
		return errors.New(rejected[0].Error()) // not the rejection itself, which a caller would take for that of its own message
	}
	for _, n := range g.sources {
		stream := newStream(c, into(n), firstKey(n.next, m.PrimaryKey))
		stream.reading.KeyRequired = len(n.next) == 0
		stream.reading.Current = current && len(g.sources) == 1
		if err := stream.pour(ctx, n.Source); err != nil {
			return nil, err
		}
	}
	if len(g.heads) > 0 {
		trigger := func(ctx context.Context, in actors.Inlet) error {
			b := batch.New()
			b.Add([]byte("{}"))
			return in.Send(ctx, actors.Delivery{Batch: b})
		}
		if err := newStream(c, into(g.heads...), nil).pour(ctx, trigger); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil { // a source that is stopped just ends, and its rows are not the whole table
		return nil, err
	}
	return f.builder.Build()
}

// filling is one load's way from batches to a table.
type filling struct {
	builder *lookup.Builder
	rows    int
}

// take packs a batch beside the others, and joins it to the table in its turn.
func (f *filling) take(t *trip, b *batch.Batch) error {
	// Rows that come from no line of a source are numbered, which takes counting them in order.
	if b.Source == "" {
		if err := t.awaitTurn(); err != nil {
			return err
		}
	}
	part := f.builder.Part(b.Source, b.Depth())
	values := b.Values()
	for i := range values {
		line, _ := b.Origin(i)
		add := func(row *rawjson.Value) error {
			if b.Source == "" {
				f.rows++
				line = f.rows
			}
			if err := part.Add(row, line); err != nil {
				return fmt.Errorf("%s: %w", lookup.Place{Source: b.Source, Line: line}, err)
			}
			return nil
		}
		if err := eachRow(&values[i], add); err != nil {
			return err
		}
	}
	if err := t.awaitTurn(); err != nil {
		return err
	}
	return f.builder.Join(part)
}

// eachRow calls f on each element of an array, and on any other value itself.
func eachRow(v *rawjson.Value, f func(*rawjson.Value) error) error {
	if !v.IsArray() {
		return f(v)
	}
	var row rawjson.Value
	for i := range v.Len() {
		row = v.Elem(i)
		if err := f(&row); err != nil {
			return err
		}
	}
	return nil
}
