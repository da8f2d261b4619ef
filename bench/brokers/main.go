// Command brokers measures Atoll between brokers that it starts on loopback: its rate beside
// a plain relay on the same client, and how three copies share one stream. Atoll enriches each
// message; the relay does not look at it. Each runs as a process of its own, and all output is checked.
//
//	go run ./bench/brokers [-broker nats] [-runs 5] [-scale 0.1]
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/internal/testbroker"
)

// messages makes a run last some seconds on each broker.
var messages = map[string]float64{"kafka": 2_000_000, "nats": 200_000, "mqtt": 100_000}

func main() {
	only := flag.String("broker", "", "kafka, nats or mqtt; all if not given")
	runs := flag.Int("runs", 5, "runs of each side, in alternation")
	scale := flag.Float64("scale", 1, "multiplies the number of messages")
	address := flag.String("relay", "", "be the plain relay, on the -broker at this `address`")
	flag.Parse()
	kinds := slices.DeleteFunc(slices.Clone(testbroker.Kinds), func(k testbroker.Kind) bool { return *only != "" && k.Name != *only })
	switch {
	case *runs < 1 || *scale < 0.05 || len(kinds) == 0:
		flag.Usage()
		os.Exit(2)
	case *address != "":
		relay(kinds[0].New(testbroker.Config{Address: *address}))
		return
	}
	measure.Workspace(func(dir, atoll string) {
		fmt.Println("| Broker | Messages | Atoll, per second | Plain relay, per second | Ratio | Shares of three copies |\n|---|---|---|---|---|---|")
		for _, kind := range kinds {
			compare(bench{kind: kind, dir: dir, atoll: atoll}, *runs, int(messages[kind.Name]**scale))
		}
	})
}

func compare(fresh bench, runs, count int) {
	var atoll, plain []float64
	for run := range 2 * runs {
		fresh.run(false, func(b *bench) {
			if (run+run/2)%2 == 0 { // each goes first in turn
				atoll = append(atoll, b.rate(count, b.withAtoll))
				b.check(true)
			} else {
				plain = append(plain, b.rate(count, b.withRelay))
				b.check(false)
			}
		})
	}
	fresh.run(true, func(b *bench) {
		shares := b.shares(count/2, nil)
		b.check(true)
		fmt.Printf("| %s | %d | %s | %s | %.2f | %.1f%%, %.1f%%, %.1f%% |\n", b.kind.Name, count,
			spread(atoll), spread(plain), measure.Median(atoll)/measure.Median(plain), shares[0], shares[1], shares[2])
	})
}

func spread(rates []float64) string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", measure.Median(rates), slices.Min(rates), slices.Max(rates))
}
