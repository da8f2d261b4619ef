// Command soak sends messages, refreshes, reloads, spawns and deletes to atoll serve at once. It exits
// with status 1 on a wrong or failed reply, or if memory, goroutines or metric series grow.
package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/atoll/atoll/bench/internal/measure"
)

// rounds is how often the work stops for a reading.
const rounds = 6

func main() {
	duration := flag.Duration("duration", time.Minute, "how long to run")
	flag.Parse()
	s := &soak{client: &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
	measure.Workspace(func(dir, atoll string) {
		s.dir = dir
		s.writeTable(0)
		s.writeSpec(0)
		measure.Serve(dir, atoll, func(url string, _ int) {
			s.url = url
			s.run(*duration)
		})
	})
	if s.faults.Load() > 0 {
		os.Exit(1)
	}
}

// gauges must be flat: the least reading of the second half may pass the most of the first only by its slack, for noise.
var gauges = []struct {
	title, metric string
	unit, slack   float64
}{
	{"Resident MiB", "process_resident_memory_bytes", 1 << 20, 8},
	{"Heap goal MiB", "go_memstats_next_gc_bytes", 1 << 20, 4},
	{"Goroutines", "go_goroutines", 1, 2},
	{"Series", "series", 1, 0},
}

func (s *soak) run(duration time.Duration) {
	jobs, readings := s.jobs(), make([][]float64, len(gauges))
	fmt.Print("| Round |")
	for _, g := range gauges {
		fmt.Printf(" %s |", g.title)
	}
	fmt.Println("\n|---|" + strings.Repeat("---|", len(gauges)))
	for round := 1; round <= rounds; round++ {
		work(jobs, time.Now().Add(duration/rounds))
		reading, row := s.readAtRest(), fmt.Sprintf("| %d |", round)
		for i, g := range gauges {
			readings[i] = append(readings[i], reading[g.metric]/g.unit)
			row += fmt.Sprintf(" %.0f |", reading[g.metric]/g.unit)
		}
		fmt.Println(row)
	}
	for i, g := range gauges {
		if early, late := slices.Max(readings[i][:rounds/2]), slices.Min(readings[i][rounds/2:]); late > early+g.slack {
			s.fault("%s grew from %.0f to %.0f", g.title, early, late)
		}
	}
	fmt.Println()
	for _, j := range jobs {
		fmt.Printf("%d %s\n", j.done.Load(), j.name)
	}
	fmt.Printf("%d faults\n", s.faults.Load())
}

func work(jobs []*job, until time.Time) {
	var workers sync.WaitGroup
	for _, j := range jobs {
		for range j.workers {
			workers.Go(func() {
				for ; time.Now().Before(until); time.Sleep(j.pause) {
					j.step(int(j.done.Add(1)))
				}
			})
		}
	}
	workers.Wait()
}

// readAtRest returns the server's metrics and the number of their series, once closed connections and old graphs have had time to go.
func (s *soak) readAtRest() map[string]float64 {
	s.client.CloseIdleConnections()
	time.Sleep(500 * time.Millisecond)
	reading := map[string]float64{}
	for line := range strings.Lines(s.call(http.StatusOK, http.MethodGet, "/metrics", "")) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			reading[name], _ = strconv.ParseFloat(value, 64)
			reading["series"]++
		}
	}
	if left := reading["atoll_in_flight_messages"]; left != 0 {
		s.fault("%.0f messages are still in flight", left)
	}
	return reading
}
