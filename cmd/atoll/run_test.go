package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

// folder returns a folder with a table t.csv, a spec s.json that uses it, and more files as name, content.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	files = append([]string{"t.csv", "k,v\na,1\n", "s.json", `{"type":"lookup","params":{"key":"k","function":"enrich","lookup":{"a":{"v":1}}}}`}, files...)
	for i := 0; i < len(files); i += 2 {
		testkit.Write(t, dir, files[i], files[i+1])
	}
	return dir
}

func succeeds(t *testing.T, got testkit.Result, stdout string) {
	t.Helper()
	if got != (testkit.Result{Stdout: stdout}) {
		t.Errorf("got %+v, want only the output %q", got, stdout)
	}
}

func endsWith(t *testing.T, got testkit.Result, status int, stderr ...string) {
	t.Helper()
	for _, want := range stderr {
		if got.Status != status || !strings.Contains(got.Stderr, want) {
			t.Errorf("got %+v, want status %d and %q", got, status, want)
		}
	}
}

func hasContent(t *testing.T, dir, name, want string) {
	t.Helper()
	if got := testkit.Read(t, filepath.Join(dir, name)); got != want {
		t.Errorf("%s is %q, want %q", name, got, want)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, ".atoll*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLookupFlags(t *testing.T) {
	dir := folder(t, "n${x}.tsv", "ip\tzone\tn\n10.0.0.0/8\tlab\t2\n", "pairs.json", `{"rows":[{"a":"X","b":2,"v":3}]}`)
	for _, c := range []struct{ stdin, args, want string }{
		{`{"k":"a"}`, "--table t.csv --key k", `{"k":"a","v":"1"}`},
		{`{"s":{"ip":"10.1.1.1"}}`, "--table n${x}.tsv --key s.ip --match cidr --types n=number --fields z=zone,n --target s", `{"s":{"ip":"10.1.1.1","z":"lab","n":2}}`},
		{`{"x,y":"x","b":2}`, `--table pairs.json --rows rows --key ["x,y"],b --primary-key a,b --ignore-case --prefix t_`, `{"x,y":"x","b":2,"t_v":3}`},
		{`[{"k":"a"},{"k":"b"}]`, "--table t.csv --key k --split --function map --fields v --default no:${k} --raw", `{"v":"1"}` + "\nno:b"},
		{"k;n\na;1,5\n", "--table t.csv --key k --input-format csv --input-types n=number", `{"k":"a","n":1.5,"v":"1"}`},
	} {
		args := append([]string{"lookup"}, strings.Fields(c.args)...)
		succeeds(t, testkit.Run(t, dir, c.stdin, args...), c.want+"\n")
		if !strings.Contains(c.args, "--split") && !strings.Contains(c.args, "--input") {
			testkit.Write(t, dir, "printed.json", testkit.Run(t, dir, "", append(args, "--print-spec")...).Stdout)
			succeeds(t, testkit.Run(t, dir, c.stdin, "run", "printed.json"), c.want+"\n")
		}
	}
}

func TestExitStatusAndCause(t *testing.T) {
	dir := folder(t, "e.ndjson", `{"k":"a"}`, "dup.csv", "k,v\na,1\na,2\n", "empty.csv", "",
		"log.json", `{"type":"log","params":{"file":"e.ndjson"}}`, "gen.json", `{"type":"generator","params":{"format":1}}`)
	for _, c := range []struct {
		args   string
		status int
		cause  string
	}{
		{"lookup --key k", 2, `"table" not set`},
		{"lookup --table t.csv --key k --on-conflict merge", 2, "--on-conflict: unknown"},
		{"lookup --table t.csv --key k --default {", 2, "--default: invalid JSON"},
		{"run", 2, "atoll run --help"},
		{"frobnicate", 2, "unknown command"},
		{"run absent.json", 2, "cannot read the spec"},
		{"run t.csv", 2, "t.csv:1:1: invalid JSON"},
		{"check empty.csv", 2, "is empty"},
		{"run s.json --input-format xml", 2, "json, csv or text"},
		{"run s.json --max-message 2GiB", 2, "1GiB"},
		{"run s.json e.ndjson --rejects e.ndjson", 2, "also the input"},
		{"lookup --table t.csv --key k --rejects t.csv", 2, "also the input"},
		{"run s.json e.ndjson --rejects s.json", 2, "is the spec"},
		{"run log.json e.ndjson", 2, "also reads"},
		{"lookup --table t.csv --key k --fields a=k,a=v", 2, "given twice"},
		{"run gen.json e.ndjson", 2, "takes input"},
		{"run s.json e.ndjson absent.ndjson", 1, "absent.ndjson"},
		{"run s.json empty.csv", 1, "empty.csv:1: it is empty"},
		{"run s.json e.ndjson -o no/such/out", 1, "cannot write no/such/out"},
		{"run s.json e.ndjson --max-message 8", 1, "e.ndjson:1: the message is larger than the limit of 8"},
		{"lookup --table absent.csv --key k", 1, "absent.csv"},
		{"lookup --table dup.csv --key k", 1, `dup.csv:2 {"k":"a","v":"1"} and dup.csv:3`},
		{"lookup --table t.csv --key k --fields w", 1, `unknown column "w"`},
	} {
		got := testkit.Run(t, dir, "", strings.Fields(c.args)...)
		if endsWith(t, got, c.status, c.cause); got.Stdout != "" || strings.Count(got.Stderr, c.cause) != 1 {
			t.Errorf("%s: got %+v, want the cause once and no output", c.args, got)
		}
	}
	hasContent(t, dir, "e.ndjson", `{"k":"a"}`)
}

func TestBadLinesAreRejectedAloneAndKept(t *testing.T) {
	dir := folder(t, "e.ndjson", "{\"k\":\n{\"k\":\"a\"}\n\n\"\xff\"\n{}")
	got := testkit.Run(t, dir, "", "run", "s.json", "e.ndjson", "--rejects", "bad", "-o", "out")
	endsWith(t, got, 1, "e.ndjson:1: invalid JSON", "e.ndjson:4: invalid JSON at byte 2: invalid UTF-8")
	hasContent(t, dir, "out", "{\"k\":\"a\",\"v\":1}\n{}\n")
	hasContent(t, dir, "bad", `{"source":"e.ndjson","line":1,"error":"invalid JSON at byte 6: the text ends inside a value","input":"{\"k\":"}
{"source":"e.ndjson","line":4,"error":"invalid JSON at byte 2: invalid UTF-8","input":"\"`+"\ufffd"+`\"","inputBase64":"Iv8i"}
`)
}

func TestInputIsReplacedOnlyIfNothingIsLost(t *testing.T) {
	dir := folder(t, "good", `{"k":"a"}`, "bad", "{\"k\":\"a\"}\noops")
	succeeds(t, testkit.Run(t, dir, "", "run", "s.json", "good", "-o", "good"), "")
	hasContent(t, dir, "good", `{"k":"a","v":1}`+"\n")
	endsWith(t, testkit.Run(t, dir, "", "run", "s.json", "bad", "-o", "./bad"), 1, "left as it is")
	hasContent(t, dir, "bad", "{\"k\":\"a\"}\noops")
}

func TestOutputFollowsItsExtension(t *testing.T) {
	dir := folder(t, "in.csv", "\ufeffTitle;\r\nk;n\r\nb;=1\r\na;-5\r\n")
	succeeds(t, testkit.Run(t, dir, "", "run", "s.json", "in.csv", "-o", "out.csv"), "")
	hasContent(t, dir, "out.csv", "\ufeffk;n;v\r\nb;'=1;\r\na;-5;1\r\n")
	succeeds(t, testkit.Run(t, dir, `{"k":"a"}`, "run", "s.json", "-o", "out.tsv.gz"), "")
	unpacked, err := gzip.NewReader(strings.NewReader(testkit.Read(t, filepath.Join(dir, "out.tsv.gz"))))
	if err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(unpacked); string(text) != "k\tv\na\t1\n" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestNoRowIsTakenForAHeader(t *testing.T) {
	dir := folder(t, "one.csv", "k\nb\nc\n\"x\",K\n", "codes.csv", "code,n\nb,1\nK,2\nc,3\n", "upper.csv", "K,n\nb,1\n",
		"made.json", `[{"type":"merge-read","params":{"sources":{"k":"a${K}"}}},{"type":"lookup","params":{"key":"k","function":"map","lookup":{"ab":1}}}]`)
	if got := testkit.Run(t, dir, "", "run", "s.json", "one.csv"); got.Stdout != "{\"k\":\"b\"}\n{\"k\":\"c\"}\n" || got.Status != 1 {
		t.Errorf("got %+v", got)
	}
	endsWith(t, testkit.Run(t, dir, "", "lookup", "--table", "codes.csv", "--key", "k"), 1, "no header row names the key")
	succeeds(t, testkit.Run(t, dir, "", "run", "made.json", "upper.csv"), "1\n")
}

func TestTextKeepsItsMeaning(t *testing.T) {
	dir := folder(t, "comma.csv", "k;n\na;1234,5678\n", "sjis.csv", "k,x\na,\x81\xff\n")
	succeeds(t, testkit.Run(t, dir, "", "run", "s.json", "comma.csv", "--input-types", "n=number", "--output-format", "csv"), "k;n;v\na;1234,5678;1\n")
	endsWith(t, testkit.Run(t, dir, "", "run", "s.json", "sjis.csv", "--input-encoding", "shift_jis"), 1, "sjis.csv:2: the text is not shift_jis")
}

func TestDoubtfulResultsAreAlwaysSaid(t *testing.T) {
	dir := folder(t)
	endsWith(t, testkit.Run(t, dir, `{"k":"A"}`, "run", "s.json"), 0, `no hit in 1 lookup, such as "A"`, "--ignore-case")
	endsWith(t, testkit.Run(t, dir, `{"id":"a"}`, "run", "s.json"), 0, `no message has a key at "k"`)
	endsWith(t, testkit.Run(t, dir, "k,n\na,1\n", "run", "s.json"), 1, "--input-format")
	endsWith(t, testkit.Run(t, dir, `{"k":"a","v":2}`, "run", "s.json"), 0, `differed in "v" (1)`, "--on-conflict")
	succeeds(t, testkit.Run(t, dir, `{"k":"a","v":1.0}`, "run", "s.json"), `{"k":"a","v":1.0}`+"\n")
	endsWith(t, testkit.Run(t, dir, strings.Repeat("{\"k\":\"a\"}\n{\"k\":\"b\"}\n", 1000), "run", "s.json", "--stats"), 0,
		"2,000 in, 2,000 out, 0 rejected", "50.0% hit", `most missed: "b" (1,000)`)
}

func TestCheckLoadsMaps(t *testing.T) {
	dir := folder(t)
	testkit.Write(t, dir, "m.json", testkit.Run(t, dir, "", "lookup", "--table", "t.csv", "--key", "k", "--print-spec").Stdout)
	succeeds(t, testkit.Run(t, dir, "", "check", "--load", "m.json"), "table: 1 rows, 38 B\nm.json: ok\n")
	testkit.Write(t, dir, "t.csv", "id\na\n")
	succeeds(t, testkit.Run(t, dir, "", "check", "m.json"), "m.json: ok\n")
	endsWith(t, testkit.Run(t, dir, "", "check", "--load", "m.json"), 1, "no header row names the key")
}

// piped starts the program with its standard input and output held open.
func piped(t *testing.T, dir string, args ...string) (cmd *exec.Cmd, stdin io.Writer, stdout io.ReadCloser, stderr *bytes.Buffer) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	cmd, stderr = exec.CommandContext(t.Context(), testkit.Atoll(t), args...), new(bytes.Buffer)
	cmd.Dir, cmd.Stderr = dir, stderr
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	return cmd, stdin, stdout, stderr
}

func TestQuietPipeIsAnsweredAtOnceAndAClosedOneEndsTheRun(t *testing.T) {
	cmd, stdin, stdout, stderr := piped(t, folder(t), "run", "s.json")
	for lines, i := bufio.NewScanner(stdout), 0; i < 3; i++ {
		_, _ = fmt.Fprintf(stdin, "{\"k\":\"a\",\"i\":%d}\n", i)
		if lines.Scan(); lines.Text() != fmt.Sprintf(`{"k":"a","i":%d,"v":1}`, i) {
			t.Fatalf("got %q", lines.Text())
		}
	}
	_ = stdout.Close()
	_, _ = fmt.Fprintln(stdin, "{}")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || stderr.Len() > 0 {
		t.Errorf("%v: %s", cmd.ProcessState, stderr)
	}
}

func TestInterruptLeavesTheOutputUntouched(t *testing.T) {
	dir := folder(t, "out", "before")
	cmd, stdin, _, stderr := piped(t, dir, "run", "s.json", "-o", "out")
	_, _ = io.WriteString(stdin, strings.Repeat("{\"k\":\"a\"}\n", 100_000)) // more than a pipe holds, so it is running
	_ = cmd.Process.Signal(os.Interrupt)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "out was not written") {
		t.Errorf("%v: %s", cmd.ProcessState, stderr)
	}
	hasContent(t, dir, "out", "before")
}

func TestInterruptEndsAnEndlessSourceCleanly(t *testing.T) {
	cmd, _, stdout, stderr := piped(t, folder(t, "gen.json", `{"type":"generator","params":{"format":[1]}}`), "run", "gen.json")
	lines := bufio.NewScanner(stdout)
	for n := 0; lines.Scan(); n++ {
		if n == 0 {
			_ = cmd.Process.Signal(os.Interrupt)
		}
		if lines.Text() != "[1]" {
			t.Fatalf("got %q", lines.Text())
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v: %s", err, stderr)
	}
}
