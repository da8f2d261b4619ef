package system_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

func Example() {
	ctx := context.Background()
	sys, err := system.New(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sys.Close(ctx) }()

	ports, _ := sys.Spawn([]byte(`{"type": "lookup", "params": {
		"key": "port", "function": "enrich", "lookup": {"443": {"service": "https"}}}}`))
	out, err := ports.Ask(ctx, []byte(`{"port":443}`))
	fmt.Println(string(out), err)
	// Output: {"port":443,"service":"https"} <nil>
}

// A Go function fills a map, and a batch is asked at once.
func ExampleActor_AskBatch() {
	prices := actors.Rows("prices", func(_ context.Context, emit func([]byte) error) error {
		return emit([]byte(`{"sku": "A-1", "price": 9.50}`))
	})
	ctx := context.Background()
	sys, err := system.New(ctx, []byte(`{
		"maps": [{"name": "Prices", "sourceType": "dynamic", "primaryKey": "sku", "expiration": "1m", "pipeline": [{"type": "prices"}]}],
		"actors": [{"type": "lookup", "params": {"key": "sku", "map": "Prices", "function": "enrich", "onMiss": "reject"}}]}`),
		system.WithTypes(prices))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = sys.Close(ctx) }()

	b := batch.New()
	defer b.Release()
	b.Add([]byte(`{"sku":"A-1"}`))
	b.Add([]byte(`{"sku":"B-2"}`))
	input, _ := sys.Input()
	_ = input.AskBatch(ctx, b, system.Output{
		Write: func(out *batch.Batch) error {
			_, err := fmt.Printf("%s", out.Lines())
			return err
		},
		Reject: func(rejected []actors.Rejection) error {
			_, err := fmt.Println(rejected[0].Line, rejected[0].Err)
			return err
		},
	})
	// Output:
	// {"sku":"A-1","price":9.50}
	// 2 the key "B-2" is not in the table (onMiss is "reject")
}

// containing is an actor type that lets through only the messages with some text.
type containing struct {
	Text string `json:"text" required:"true" doc:"What a message must contain."`
}

func (c *containing) Build(*actors.Env) actors.Actor {
	return actors.Actor{Process: func(job *actors.Job, i int) error {
		if message := job.In.At(i); bytes.Contains(message, []byte(c.Text)) {
			return job.Emit(i, message)
		}
		return nil
	}}
}

// An actor type of your own is told messages, and what it emits goes to the system's output.
func ExampleWithTypes() {
	ctx := context.Background()
	sys, err := system.New(ctx, []byte(`{"name": "alarms", "type": "containing", "params": {"text": "fire"}}`),
		system.WithTypes(actors.Type{Name: "containing", Settings: func() actors.Settings { return new(containing) }}),
		system.WithOutput(system.Output{Write: func(out *batch.Batch) error {
			_, err := fmt.Printf("%s", out.Lines())
			return err
		}}))
	if err != nil {
		log.Fatal(err)
	}
	alarms, _ := sys.Actor("alarms")
	_ = alarms.Tell(ctx, []byte(`"all quiet"`))
	_ = alarms.Tell(ctx, []byte(`"fire in hall 2"`))
	fmt.Println(sys.Close(ctx))
	// Output:
	// "fire in hall 2"
	// <nil>
}
