package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/atoll/atoll/bench/internal/measure"
	"github.com/atoll/atoll/internal/testbroker"
)

// counter says how many messages a copy has had confirmed.
type counter func() int

func (b *bench) withAtoll(member int, use func(counter)) {
	table := testbroker.Params{}
	for key := range tableRows {
		table[fmt.Sprintf("MCH-%05d", key)] = testbroker.Params{"area": fmt.Sprint("area-", key%50)}
	}
	lookup := testbroker.Actor{Type: "lookup", Params: testbroker.Params{"key": "asset", "function": "enrich", "lookup": table}}
	spec, dir := []testbroker.Actor{b.Consumer("in", "copies", member), lookup, b.Producer("out")}, measure.Get(os.MkdirTemp(b.dir, ""))
	measure.WriteFile(dir, "spec.json", string(measure.Get(json.Marshal(spec))))
	measure.Serve(dir, b.atoll, func(url string, _ int) {
		use(func() int {
			reply := measure.Get(http.Get(url + "/api/actors/" + spec[2].Type))
			defer func() { _ = reply.Body.Close() }()
			var status struct{ Out int }
			measure.Must(json.NewDecoder(reply.Body).Decode(&status))
			return status.Out
		})
	})
}

func (b *bench) withRelay(_ int, use func(counter)) {
	process := exec.Command(measure.Get(os.Executable()), "-broker", b.kind.Name, "-relay", b.address)
	process.Stderr = os.Stderr
	counts := measure.Get(process.StdoutPipe())
	measure.Must(process.Start())
	defer func() { _, _ = process.Process.Kill(), process.Wait() }()
	var delivered atomic.Int64
	go func() {
		for count, lines := int64(0), bufio.NewReader(counts); ; delivered.Add(count) {
			if _, err := fmt.Fscanln(lines, &count); err != nil {
				return
			}
		}
	}()
	use(func() int { return int(delivered.Load()) })
}

// relay takes what has arrived, publishes it, waits for all confirmations, and only then acknowledges. It prints the size of each batch.
func relay(broker testbroker.Broker) {
	from, to := measure.Get(broker.Dial("in", "copies")), measure.Get(broker.Dial("out", ""))
	measure.Must(from.Consume(context.Background(), func(records []testbroker.Record) error {
		values := make([][]byte, len(records))
		for i, r := range records {
			values[i] = r.Value
		}
		if err := to.Publish("out", values); err != nil {
			return err
		}
		_, err := fmt.Println(len(values))
		return err
	}))
}
