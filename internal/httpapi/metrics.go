package httpapi

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics are those of the server itself.
type metrics struct {
	requests     *prometheus.CounterVec
	latency      *prometheus.HistogramVec
	reloadsOK    prometheus.Counter
	reloadErrors prometheus.Counter
	reloadFailed prometheus.Gauge
	scrape       http.Handler
}

func newMetrics(s *Server) *metrics {
	add := promauto.With(s.config.Registry)
	gauge := func(name, help string, read func() int64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("atoll_http_held_bytes", "Memory that requests in flight are charged for.", func() int64 { return int64(s.limits.room - s.room.left()) })
	gauge("atoll_http_connections", "Open connections.", s.connections.Load)
	reloads := add.NewCounterVec(prometheus.CounterOpts{Name: "atoll_reloads_total", Help: "Reloads of the spec, by result: ok or error."}, []string{"result"})
	return &metrics{
		requests: add.NewCounterVec(prometheus.CounterOpts{
			Name: "atoll_http_requests_total", Help: "Requests, by route pattern and status.",
		}, []string{"route", "status"}),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "atoll_http_request_duration_seconds", Help: "Time from a request's headers to its reply, by route pattern.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 4, 11),
		}, []string{"route"}),
		reloadsOK:    reloads.WithLabelValues("ok"),
		reloadErrors: reloads.WithLabelValues("error"),
		reloadFailed: add.NewGauge(prometheus.GaugeOpts{Name: "atoll_reload_failed", Help: "1 if the last reload failed, so that an older spec runs."}),
		scrape: promhttp.HandlerFor(s.config.Registry, promhttp.HandlerOpts{
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		}),
	}
}

// observer returns the function that counts the requests of a route. Its usual series are found once, here.
func (m *metrics) observer(route string) func(status int, took time.Duration) {
	ok, latency := m.requests.WithLabelValues(route, "200"), m.latency.WithLabelValues(route)
	return func(status int, took time.Duration) {
		if latency.Observe(took.Seconds()); status == http.StatusOK {
			ok.Inc()
		} else {
			m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		}
	}
}

func (m *metrics) reloaded(ok bool) {
	if ok {
		m.reloadsOK.Inc()
		m.reloadFailed.Set(0)
	} else {
		m.reloadErrors.Inc()
		m.reloadFailed.Set(1)
	}
}

func (m *metrics) serve(c *call) error {
	c.status = http.StatusOK
	c.allowWrite()
	m.scrape.ServeHTTP(c.w, c.r)
	return nil
}
