package system_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

// Every test closes its system, so whatever is left at the end has leaked.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, spec string, opts ...system.Option) *system.System {
	t.Helper()
	sys, err := system.New(t.Context(), []byte(spec), append([]system.Option{system.WithLogger(slog.New(slog.DiscardHandler))}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sys.Close(context.Background()) })
	return sys
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func actor(t *testing.T, sys *system.System, name string) *system.Actor {
	t.Helper()
	a, err := sys.Actor(name)
	must(t, err)
	return a
}

func replies(t *testing.T, a *system.Actor, message, want string) {
	t.Helper()
	if got, err := a.Ask(t.Context(), []byte(message)); err != nil || string(got) != want {
		t.Errorf("%s: got %s, %v; want %s", message, got, err, want)
	}
}

func failsWith(t *testing.T, err error, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

// numbered is a source of {"k":"a","i":1} and so on, which counts what it has made.
func numbered(count int, made *atomic.Int64) actors.Source {
	return func(ctx context.Context, in actors.Inlet) error {
		return actors.SendRows(ctx, in, "numbers", func(emit func([]byte) error) (err error) {
			for i := 1; i <= count && err == nil; i++ {
				made.Add(1)
				err = emit(fmt.Appendf(nil, `{"k":"%c","i":%d}`, "ab"[i%2], i))
			}
			return err
		})
	}
}

// collected is an Output that keeps what it gets.
type collected struct {
	lines    []string
	rejected []string
}

func (c *collected) output() system.Output {
	return system.Output{
		Write: func(b *batch.Batch) error {
			c.lines = slices.AppendSeq(c.lines, strings.Lines(string(b.Lines())))
			return nil
		},
		Reject: func(rejected []actors.Rejection) error {
			for _, r := range rejected {
				c.rejected = append(c.rejected, r.Error()+" <- "+string(r.Input))
			}
			return nil
		},
	}
}

// custom is an actor type with no settings.
type custom actors.Actor

func (c *custom) Build(*actors.Env) actors.Actor { return actors.Actor(*c) }

func customType(name string, a actors.Actor) actors.Type {
	return actors.Type{Name: name, Settings: func() actors.Settings { return new(custom(a)) }}
}

const keepA = `{"name":"L","type":"lookup","params":{"key":"k","lookup":{"a":{"v":1}},"function":"filter"}}`

func TestOrderIsKeptOnEachPath(t *testing.T) {
	var seen []string
	serial := customType("serial", actors.Actor{Serial: true, Process: func(j *actors.Job, i int) error {
		seen = append(seen, string(j.In.At(i))+"\n")
		return nil
	}})
	sys := start(t, `{"actors":[`+keepA+`,{"name":"S","type":"serial"},{"name":"J","type":"json","params":{"template":"${*}"}}],
		"links":[{"from":"L","to":"J"},{"from":"L","to":"S"}]}`, system.WithTypes(serial))
	var got collected
	must(t, actor(t, sys, "L").Feed(t.Context(), numbered(100_000, new(atomic.Int64)), got.output()))
	var want []string
	for i := 2; i <= 100_000; i += 2 {
		want = append(want, fmt.Sprintf(`{"k":"a","i":%d}`+"\n", i))
	}
	if !slices.Equal(got.lines, want) || !slices.Equal(seen, want) {
		t.Errorf("of %d messages, %d came out and %d were seen, or not in order", len(want), len(got.lines), len(seen))
	}
}

func TestPanicCostsOnlyTheMessageAtFault(t *testing.T) {
	touchy := customType("touchy", actors.Actor{Process: func(j *actors.Job, i int) error {
		err := j.Emit(i, j.In.At(i))
		if strings.HasSuffix(string(j.In.At(i)), "00}") {
			panic("boom")
		}
		return err
	}})
	sys := start(t, `[`+keepA+`,{"type":"touchy"}]`, system.WithTypes(touchy))
	var got collected
	must(t, actor(t, sys, "L").Feed(t.Context(), numbered(20_000, new(atomic.Int64)), got.output()))
	if len(got.lines) != 9_800 || len(got.rejected) != 200 || got.rejected[1] != `numbers:200: touchy: panic: boom <- {"k":"a","i":200}` {
		t.Errorf("%d out, %d rejected: %.200q", len(got.lines), len(got.rejected), got.rejected)
	}
}

func TestWhatACustomActorEmitsIsChecked(t *testing.T) {
	unquote := actors.Func("unquote", func(m []byte) ([]byte, error) {
		return []byte(strings.ReplaceAll(strings.Trim(string(m), `"`), "_", "\n")), nil
	})
	a := actor(t, start(t, `{"type":"unquote"}`, system.WithTypes(unquote)), "unquote")
	replies(t, a, `"[1,_2]_"`, `[1,2]`)
	_, err := a.Ask(t.Context(), []byte(`"[1,"`))
	if r, ok := errors.AsType[*actors.Rejection](err); !ok || string(r.Input) != `"[1,"` || r.Actor != "unquote" {
		t.Errorf("got %v", err)
	}
}

func TestSlowSinkHoldsTheSourceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var made, delivered atomic.Int64
		release := make(chan struct{})
		slow := customType("slow", actors.Actor{Sink: func(j *actors.Job) error {
			<-release
			delivered.Add(int64(j.In.Len()))
			return nil
		}})
		count := 4096 * 10 * (runtime.GOMAXPROCS(0) + 2)
		sys := start(t, `[{"type":"numbers"},`+keepA+`,{"type":"slow"}]`, system.WithTypes(slow, customType("numbers", actors.Actor{Source: numbered(count, &made)})))
		sys.Start()
		synctest.Wait()
		if int(made.Load()) > count/5 {
			t.Errorf("%d of %d messages were read while the sink took none", made.Load(), count)
		}
		close(release)
		must(t, sys.Wait(t.Context()))
		if int(delivered.Load()) != count/2 {
			t.Errorf("%d delivered, want %d", delivered.Load(), count/2)
		}
	})
}

func TestOutputThatDwarfsItsInputComesInPieces(t *testing.T) {
	sys := start(t, `{"type":"merge-read","params":{"sources":{"big":"`+strings.Repeat("x", 100_000)+`"}}}`)
	largest, count := 0, 0
	must(t, actor(t, sys, "merge-read").Feed(t.Context(), numbered(500, new(atomic.Int64)), system.Output{Write: func(b *batch.Batch) error {
		largest, count = max(largest, len(b.Lines())), count+b.Len()
		return nil
	}}))
	if largest > 2<<20 || count != 500 {
		t.Errorf("%d messages, in pieces of up to %d bytes", count, largest)
	}
}

func TestLongChainHoldsFewCopiesOfALargeMessage(t *testing.T) {
	var before, during runtime.MemStats
	read := func(m *runtime.MemStats) {
		runtime.GC()
		runtime.ReadMemStats(m)
	}
	last := actors.Func("last", func([]byte) ([]byte, error) {
		read(&during)
		return nil, errors.New("the end")
	})
	step := `{"type":"lookup","params":{"key":"k","function":"enrich","lookup":{"a":{"v":1}}}},`
	a := actor(t, start(t, "["+strings.Repeat(step, 30)+`{"type":"last"}]`, system.WithTypes(last)), "lookup")
	message := `{"k":"a","text":"` + strings.Repeat("x", 4<<20) + `"}`
	read(&before)
	_, err := a.Ask(t.Context(), []byte(message))
	if r, ok := errors.AsType[*actors.Rejection](err); !ok || string(r.Input) != message {
		t.Errorf("got %v", err)
	}
	if copies := (during.HeapAlloc - before.HeapAlloc) >> 22; copies > 8 {
		t.Errorf("it holds %d copies", copies)
	}
}

func TestMessageThatFailsOnTwoBranchesIsRejectedOnce(t *testing.T) {
	strict := `{"name":"%s","type":"lookup","params":{"key":"k","function":"filter","lookup":{"a":1},"onMiss":"reject"}}`
	input, err := start(t, fmt.Sprintf(`{"actors":[`+strict+`,`+strict+`],"links":[]}`, "x", "y")).Input()
	must(t, err)
	var got collected
	must(t, input.Feed(t.Context(), numbered(4, new(atomic.Int64)), got.output()))
	if len(got.lines) != 4 || len(got.rejected) != 2 {
		t.Errorf("got %q", got)
	}
}

func TestFailedWriteEndsTheInput(t *testing.T) {
	var made atomic.Int64
	writes, full := 0, errors.New("disk full")
	err := actor(t, start(t, keepA), "L").Feed(t.Context(), numbered(1<<40, &made), system.Output{Write: func(*batch.Batch) error {
		writes++
		return full
	}})
	if !errors.Is(err, full) || writes != 1 {
		t.Errorf("got %v after %d writes", err, writes)
	}
}

func TestEndlessSourceWaitsOutOutagesAndAcknowledgesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var events []string
		note := func(event string) {
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event)
		}
		began := time.Now()
		downFor := func(d time.Duration) error {
			if time.Since(began) < d {
				return errors.New("down")
			}
			return nil
		}
		rows := actors.Rows("rows", func(_ context.Context, emit func([]byte) error) error {
			return errors.Join(downFor(time.Minute), emit([]byte(`{"k":"a"}`)))
		})
		sink := customType("sink", actors.Actor{Sink: func(j *actors.Job) error {
			err := downFor(5 * time.Minute)
			if err == nil {
				note("sent " + string(j.In.At(0)))
			}
			return err
		}})
		consumer := customType("consumer", actors.Actor{Endless: true, Source: func(ctx context.Context, in actors.Inlet) error {
			for _, message := range []string{`{"k":"a"}`, `oops`, `{"k":"b"}`} {
				b := batch.New()
				b.Add([]byte(message))
				_ = in.Send(ctx, actors.Delivery{Batch: b, Done: func(err error) { note(fmt.Sprint("done ", message, " ", err)) },
					DeadLetter: func(context.Context, []actors.Rejection) error { return downFor(time.Hour) }})
			}
			<-ctx.Done()
			return nil
		}})
		sys := start(t, `{"maps":[{"name":"M","sourceType":"dynamic","primaryKey":"k","pipeline":[{"type":"rows"}]}],
			"actors":[{"type":"consumer"},{"type":"lookup","params":{"key":"k","map":"M","function":"filter"}},{"type":"sink"}]}`, system.WithTypes(rows, sink, consumer))
		sys.Start()
		want := []string{`sent {"k":"a"}`, `done {"k":"a"} <nil>`, `done oops <nil>`, `done {"k":"b"} <nil>`}
		for _, step := range []struct {
			after  time.Duration
			events int
		}{{4 * time.Minute, 0}, {30 * time.Minute, 2}, {time.Hour, 4}} {
			<-time.After(step.after)
			synctest.Wait()
			if mu.Lock(); !slices.Equal(events, want[:step.events]) {
				t.Errorf("after %v: %q", time.Since(began), events)
			}
			mu.Unlock()
		}
		must(t, sys.Close(t.Context()))
	})
}

func TestToldMessagesAllComeOutInOrderThroughReloads(t *testing.T) {
	var got collected
	sys := start(t, keepA, system.WithOutput(got.output()))
	a := actor(t, sys, "L")
	var want []string
	for i := range 20_000 {
		want = append(want, fmt.Sprintf(`{"k":"a","i":%d}`+"\n", i))
		must(t, a.Tell(t.Context(), []byte(want[i])))
		if i%1000 == 0 {
			must(t, sys.Reload(t.Context(), []byte(keepA)))
		}
	}
	must(t, sys.Close(t.Context()))
	if !slices.Equal(got.lines, want) {
		t.Errorf("%d of %d came out, or not in order", len(got.lines), len(want))
	}
	_, asked := a.Ask(t.Context(), []byte("1"))
	if told := a.Tell(t.Context(), []byte("1")); !errors.Is(asked, system.ErrClosed) || !errors.Is(told, system.ErrClosed) {
		t.Errorf("after Close: %v, %v", asked, told)
	}
}

func TestOutputWithNowhereToGoIsNotDropped(t *testing.T) {
	sys := start(t, keepA)
	must(t, actor(t, sys, "L").Tell(t.Context(), []byte(`{"k":"a"}`)))
	failsWith(t, sys.Close(t.Context()), "nothing takes it")
}

func TestCloseGivesUpOnAStuckLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := actors.Rows("rows", func(ctx context.Context, _ func([]byte) error) error {
			<-ctx.Done()
			return nil
		})
		sys := start(t, overRows(`"timeout":0`), system.WithTypes(stuck))
		asked := make(chan error)
		go func() {
			_, err := actor(t, sys, "L").Ask(context.Background(), []byte(`{"k":"a"}`))
			asked <- err
		}()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		failsWith(t, sys.Close(ctx), "gave up")
		failsWith(t, <-asked, "stopped")
	})
}
