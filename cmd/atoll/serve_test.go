package main

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

// served is the program, serving on loopback.
type served struct {
	t       *testing.T
	cmd     *exec.Cmd
	address string
	stdout  *bufio.Scanner
	log     func() string // ends the program, and returns what it logged
}

func startServe(t *testing.T, dir string, args ...string) served {
	t.Helper()
	address := testkit.FreeAddress(t)
	cmd, _, stdout, stderr := piped(t, dir, append([]string{"serve", "--listen", address}, args...)...)
	s := served{t, cmd, address, bufio.NewScanner(stdout), func() string {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %s", err, stderr)
		}
		return stderr.String()
	}}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	testkit.Until(t, "the server is ready", func() bool {
		ready := s.call("/readyz", "")
		return strings.Contains(ready, `"ok"`) || strings.Contains(ready, "HTTPS server")
	})
	return s
}

// call posts body or, without one, gets path. It returns the reply's text, or the error's.
func (s served) call(path, body string) string {
	request, _ := http.NewRequest(map[bool]string{true: http.MethodPost}[body != ""], "http://"+s.address+path, strings.NewReader(body))
	return textOf(http.DefaultClient.Do(request))
}

func textOf(reply *http.Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	text, _ := io.ReadAll(reply.Body)
	return string(text)
}

func TestServeRefusesUnsafeOrBadSettings(t *testing.T) {
	t.Setenv("ATOLL_TOKEN", " ")
	dir := folder(t, "empty.json", "\n", "bad.json", `{"type":"lokup"}`)
	for args, cause := range map[string]string{
		"--listen :0":                      "ATOLL_TOKEN",
		"--listen 0.0.0.0:0":               "ATOLL_TOKEN",
		"--listen 8000":                    "a host and a port",
		"--tls-key t.csv":                  "both",
		"--tls-key t.csv --tls-cert t.csv": "PEM",
		"--log-format xml":                 "json or text",
		"--log-level loud":                 "debug, info",
		"empty.json":                       "is empty",
		"absent.json":                      "cannot read",
		"bad.json":                         "bad.json:1:9",
	} {
		endsWith(t, testkit.Run(t, dir, "", strings.Fields("serve --listen 127.0.0.1:0 "+args)...), 2, cause)
	}
	endsWith(t, testkit.Run(t, dir, "", "serve", "--listen", startServe(t, dir).address), 1, "in use")
}

func TestHangupReloadsAndAnEmptyFileChangesNothing(t *testing.T) {
	dir := folder(t)
	s := startServe(t, dir, "s.json")
	testkit.Write(t, dir, "s.json", "")
	_ = s.cmd.Process.Signal(syscall.SIGHUP)
	testkit.Until(t, "the reload has failed", func() bool { return strings.Contains(s.call("/metrics", ""), "atoll_reload_failed 1\n") })
	if got := s.call("/api/actors/lookup/trigger", `{"k":"a"}`); got != `{"k":"a","v":1}`+"\n" {
		t.Errorf("got %q", got)
	}
	testkit.Write(t, dir, "s.json", `{"name":"lookup","type":"json","params":{"template":2}}`)
	_ = s.cmd.Process.Signal(syscall.SIGHUP)
	testkit.Until(t, "the new spec runs", func() bool { return s.call("/api/actors/lookup/trigger", "{}") == "2\n" })
	if log := s.log(); !strings.Contains(log, `"level":"ERROR","msg":"the spec was not reloaded","error":"s.json is empty"`) {
		t.Errorf("the log is %s", log)
	}
}

func TestServedSourcesWriteTheirOutputAndKeepTheirRejects(t *testing.T) {
	dir := folder(t, "in.ndjson", "{\"a\":1}\nbroken\n", "bad", "earlier\n", "source.json", `{"type":"file","params":{"path":"in.ndjson"}}`)
	for _, args := range []string{"--log-format text", "--rejects bad --log-level warn"} {
		s := startServe(t, dir, strings.Fields("source.json "+args)...)
		if s.stdout.Scan(); s.stdout.Text() != `{"a":1}` {
			t.Errorf("got %q", s.stdout.Text())
		}
		if log := s.log(); strings.Contains(args, "rejects") && log != "" || strings.Contains(args, "text") && !strings.Contains(log, "input=broken") {
			t.Errorf("with %s, the log is %s", args, log)
		}
	}
	if kept := testkit.Read(t, filepath.Join(dir, "bad")); !strings.HasPrefix(kept, "earlier\n{") || !strings.HasSuffix(kept, `"input":"broken"}`+"\n") {
		t.Errorf("the rejects are %s", kept)
	}
}

func TestServeWithTLSAndAToken(t *testing.T) {
	t.Setenv("ATOLL_TOKEN", "hunter2")
	lender := httptest.NewUnstartedServer(nil) // of a certificate, and of a client that trusts it
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	dir := folder(t, "cert", encode("CERTIFICATE", lender.Certificate().Raw), "key", encode("PRIVATE KEY", key))
	s := startServe(t, dir, "s.json", "--tls-cert", "cert", "--tls-key", "key", "--log-level", "debug")
	for token, want := range map[string]string{"hunter2": `{"k":"a","v":1}`, "hunter22": "send the server's token"} {
		request, _ := http.NewRequest(http.MethodPost, "https://"+s.address+"/api/actors/lookup/trigger", strings.NewReader(`{"k":"a"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		if got := textOf(lender.Client().Do(request)); !strings.Contains(got, want) {
			t.Errorf("with %s, got %s", token, got)
		}
	}
	lender.Client().CloseIdleConnections()
	if log := s.log(); strings.Contains(log, "hunter2") || !strings.Contains(log, "https://") {
		t.Errorf("the log is %s", log)
	}
}

var consoleCommand = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`].*\n)*)")

// In the output that a page shows, … stands for any text.
func TestConsoleBlocksInDocsMatchARealServer(t *testing.T) {
	testkit.Need(t, "curl")
	t.Setenv("no_proxy", "*")
	for _, page := range []string{"serve.md", "monitoring.md"} {
		s := startServe(t, testkit.Root(), "examples/serve/spec.json")
		for _, step := range consoleCommand.FindAllStringSubmatch(testkit.Read(t, filepath.Join(testkit.Root(), "docs", page)), -1) {
			got := runScript(t, testkit.Root(), strings.ReplaceAll(step[1], "localhost:8000", s.address), "")
			if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(step[2]), "…", ".*") + "$").MatchString(got) {
				t.Errorf("%s\n got %s\nwant %s", step[1], got, step[2])
			}
		}
	}
}

func TestMetricsAgreeWithTheirDocsAndAlerts(t *testing.T) {
	t.Chdir(testkit.Root())
	dir := folder(t, "all.json", `{"maps":[{"name":"M","sourceType":"static","primaryKey":"k","definition":[{"k":1}]}],"actors":[
		{"type":"lookup","params":{"key":"k","function":"enrich","map":"M"}},{"type":"log","params":{"file":"`+os.DevNull+`"}}]}`)
	s := startServe(t, dir, "all.json")
	s.call("/api/actors/lookup/trigger", "{}")
	metrics, docs, alerts := s.call("/metrics", ""), testkit.Read(t, "docs/monitoring.md"), testkit.Read(t, "deploy/alerts.yml")
	for _, name := range regexp.MustCompile(`(?m)^(?:# TYPE| +- alert:) ([aA]toll\w+)`).FindAllStringSubmatch(metrics+alerts, -1) {
		if !strings.Contains(docs, "`"+name[1]+"`") {
			t.Errorf("%s is not documented", name[1])
		}
	}
	for _, name := range append(regexp.MustCompile(`atoll_\w+`).FindAllString(docs+alerts, -1), "go_goroutines") {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("there is no metric %s", name)
		}
	}

	promtool := testkit.Need(t, "promtool")
	for _, args := range []string{"check metrics", "check rules deploy/alerts.yml", "test rules deploy/alerts_test.yml"} {
		cmd := exec.CommandContext(t.Context(), promtool, strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}
