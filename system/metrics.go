package system

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/actors"
)

// stats are the counts of one actor. They belong to its name, and outlast a reload.
type stats struct {
	in, out, rejected atomic.Uint64
	up                atomic.Pointer[bool]
	lookups           actors.Lookups
	latency           prometheus.Observer // nil if nobody collects it
}

var epoch = time.Now()

// now reads only the monotonic clock, which is half the cost of time.Now.
func now() time.Duration { return time.Since(epoch) }

// load is an amount of work in flight.
type load struct{ messages, bytes atomic.Int64 }

func (l *load) add(messages, bytes int64) {
	l.messages.Add(messages)
	l.bytes.Add(bytes)
}

// metrics reads the running state at each scrape, so a series ends with its actor or map.
type metrics struct {
	sys      *System
	registry prometheus.Registerer
	latency  *prometheus.HistogramVec
}

var descriptions []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	descriptions = append(descriptions, prometheus.NewDesc("atoll_"+name, help, labels, nil))
	return descriptions[len(descriptions)-1]
}

var (
	messagesIn       = describe("messages_in_total", "Messages that an actor received, or that a source read.", "actor")
	messagesOut      = describe("messages_out_total", "Messages that an actor emitted, or that a sink delivered.", "actor")
	messagesRejected = describe("messages_rejected_total", "Messages that an actor rejected, or that were invalid where they entered.", "actor")
	lookupsTotal     = describe("lookups_total", "Lookups, by result: hit, miss or no_key.", "actor", "result")
	connectionUp     = describe("connection_up", "1 if a source or sink can reach the other end, 0 if not.", "actor")
	inFlightMessages = describe("in_flight_messages", "Messages that have entered and are not yet through.")
	inFlightBytes    = describe("in_flight_bytes", "Bytes that have entered and are not yet through.")
	mapRows          = describe("map_rows", "Rows in a map.", "map")
	mapBytes         = describe("map_bytes", "Memory that a map's rows and index take.", "map")
	mapAge           = describe("map_age_seconds", "Time since a map's last good load ended.", "map")
	mapStale         = describe("map_stale", "1 if a map's last refresh failed and it serves older values.", "map")
	mapFailed        = describe("map_failed", "1 if a map's last load failed and it has no values to serve.", "map")
	mapLoads         = describe("map_loads_total", "Loads of a map, by result: ok or error.", "map", "result")
	mapLoadSeconds   = describe("map_load_duration_seconds", "How long a map's last load took.", "map")
)

func newMetrics(s *System, registry prometheus.Registerer) (*metrics, error) {
	m := &metrics{sys: s, registry: registry, latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "atoll_batch_duration_seconds",
		Help:    "Time that an actor spent on one batch.",
		Buckets: prometheus.ExponentialBuckets(1e-6, 4, 13),
	}, []string{"actor"})}
	if registry == nil {
		return m, nil
	}
	return m, registry.Register(m)
}

func (m *metrics) unregister() {
	if m.registry != nil {
		m.registry.Unregister(m)
	}
}

func (m *metrics) newStats(n *node) *stats {
	if m.registry == nil {
		return new(stats)
	}
	return &stats{latency: m.latency.WithLabelValues(n.name)}
}

func (m *metrics) forget(actor string) { m.latency.DeleteLabelValues(actor) }

// Describe implements prometheus.Collector.
func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, d := range descriptions {
		to <- d
	}
	m.latency.Describe(to)
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(to chan<- prometheus.Metric) {
	count := func(d *prometheus.Desc, n uint64, labels ...string) {
		to <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), labels...)
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	flag := map[bool]float64{true: 1}
	for _, a := range m.sys.Actors() {
		count(messagesIn, a.In, a.Name)
		count(messagesOut, a.Out, a.Name)
		count(messagesRejected, a.Rejected, a.Name)
		if a.Lookups != nil {
			count(lookupsTotal, a.Lookups.Hits, a.Name, "hit")
			count(lookupsTotal, a.Lookups.Misses, a.Name, "miss")
			count(lookupsTotal, a.Lookups.NoKey, a.Name, "no_key")
		}
		if a.Connected != nil {
			gauge(connectionUp, flag[*a.Connected], a.Name)
		}
	}
	for _, s := range m.sys.Maps() {
		gauge(mapRows, float64(s.Rows), s.Name)
		gauge(mapBytes, float64(s.Bytes), s.Name)
		gauge(mapStale, flag[s.State == actors.Stale], s.Name)
		gauge(mapFailed, flag[s.State == actors.Failed], s.Name)
		gauge(mapLoadSeconds, s.LoadSeconds, s.Name)
		count(mapLoads, s.Loads, s.Name, "ok")
		count(mapLoads, s.FailedLoads, s.Name, "error")
		if !s.LoadedAt.IsZero() {
			gauge(mapAge, time.Since(s.LoadedAt).Seconds(), s.Name)
		}
	}
	gauge(inFlightMessages, float64(m.sys.inFlight.messages.Load()))
	gauge(inFlightBytes, float64(m.sys.inFlight.bytes.Load()))
	m.latency.Collect(to)
}
