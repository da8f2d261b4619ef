// Package testkit is what the tests of several packages share: the built program, and real servers.
package testkit

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// Root is the folder of the module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var buildDir string

var build = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "atoll-test-"); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-o", buildDir+string(filepath.Separator), "./cmd/atoll")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(buildDir, "atoll"))
})

// Main is the TestMain of a package that calls Atoll. It removes the program afterwards.
func Main(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(buildDir)
}

// Atoll builds the program once, and returns its path.
func Atoll(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Result is how a run of the program ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs the program in dir to its end.
func Run(t testing.TB, dir, stdin string, args ...string) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Atoll(t), args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Need returns the first of some programs that is installed; each is a name on PATH or a glob.
// With none it skips the test, or in CI fails it.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		found, _ := filepath.Glob(program)
		for _, candidate := range append(found, program) {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", programs[0])
	}
	t.Skipf("needs %s, which is not installed", programs[0])
	return ""
}

// Until polls until something outside the test has come true, and fails the test if it never does.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll, never := time.Tick(10*time.Millisecond), time.After(2*time.Minute)
	for !holds() {
		select {
		case <-poll:
		case <-never:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

// Write writes a file in dir, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns the content of a file.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
