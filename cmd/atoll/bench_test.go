package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/atoll/atoll/internal/loadgen"
	"github.com/atoll/atoll/internal/testkit"
)

func measured(t *testing.T, got testkit.Result) (r loadgen.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(got.Stdout), &r); err != nil || r.Messages == 0 || r.P50 <= 0 || r.P999 < r.P50 {
		t.Fatalf("got %+v: %v", got, err)
	}
	return r
}

func TestBenchLeavesSourcesAndSinksOut(t *testing.T) {
	dir := folder(t, "b.json", `[{"type":"generator","params":{"format":1}},
		{"type":"lookup","params":{"key":"k","function":"filter","lookup":{"a":1},"onMiss":"reject"}},{"type":"log","params":{"file":"no/such/log"}}]`)
	args := []string{"bench", "b.json", "--duration", "500ms", "--json", "--batch", "2"}
	if r := measured(t, testkit.Run(t, dir, `{"k":"a"}`, args...)); r.Failed > 0 || r.PeakMemory == 0 {
		t.Errorf("got %+v", r)
	}
	got := testkit.Run(t, dir, "{\"k\":\"a\"}\n{\"k\":\"b\"}", append(args, "--rate", "100")...)
	if r := measured(t, got); r.Failed*2 != r.Messages || r.Messages+r.Unsent != 50 {
		t.Errorf("got %+v", r)
	}
	endsWith(t, got, 1, `"b" is not in the table`)
	endsWith(t, testkit.Run(t, dir, "", args...), 2, "no input")
	endsWith(t, testkit.Run(t, dir, "oops", args...), 1, "stdin:1: invalid JSON")
}

func TestBenchAgainstAServer(t *testing.T) {
	t.Setenv("ATOLL_TOKEN", "a-token-that-is-long-enough")
	dir, address := folder(t), testkit.FreeAddress(t)
	args := []string{"bench", "s.json", "--duration", "500ms", "--json", "--url", "http://" + address}
	endsWith(t, testkit.Run(t, dir, `{"k":"a"}`, args...), 1, address)

	server := exec.Command(testkit.Atoll(t), "serve", "s.json", "--listen", address)
	if server.Dir = dir; server.Start() != nil {
		t.Fatal("the server did not start")
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var got testkit.Result
	testkit.Until(t, "the server listens", func() bool {
		got = testkit.Run(t, dir, `{"k":"a"}`, args...)
		return !strings.Contains(got.Stderr, "refused")
	})
	if r := measured(t, got); r.Failed > 0 {
		t.Errorf("got %+v", r)
	}
}
