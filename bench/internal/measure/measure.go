// Package measure runs and times programs for the benchmarks.
package measure

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Must ends the benchmark on an error, after Workspace has cleaned up.
func Must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Get is Must for a call with a result.
func Get[T any](v T, err error) T {
	Must(err)
	return v
}

// Workspace calls work with a temporary folder and the program, built from this module.
// The folder is in memory where the system has one, so that no disk is timed.
func Workspace(work func(dir, atoll string)) {
	log.SetFlags(0)
	parent := ""
	if _, err := os.Stat("/dev/shm"); err == nil && os.Getenv("TMPDIR") == "" {
		parent = "/dev/shm"
	}
	dir, bin := Get(os.MkdirTemp(parent, "atoll-bench-")), Get(os.MkdirTemp("", "atoll-bench-"))
	defer func() { _, _ = os.RemoveAll(dir), os.RemoveAll(bin) }()
	Run("", "", "go", "build", "-o", bin+string(filepath.Separator), "github.com/atoll/atoll/cmd/atoll")
	work(dir, filepath.Join(bin, "atoll"))
}

// Cost is what one run of a program took.
type Cost struct {
	Seconds float64
	// Memory is the peak resident size in bytes, on Linux; elsewhere it is zero.
	Memory float64
}

// Run runs a program in dir to its end. Standard output goes to the file stdout, or nowhere.
func Run(dir, stdout string, command ...string) (c Cost) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	if cmd.Dir, cmd.Stderr = dir, &stderr; stdout != "" {
		_ = os.Remove(filepath.Join(dir, stdout)) // outside the time, which truncating would not be
		file := Get(os.Create(filepath.Join(dir, stdout)))
		defer func() { Must(file.Close()) }()
		cmd.Stdout = file
	}
	start, ended := time.Now(), make(chan error)
	Must(cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for poll := time.Tick(20 * time.Millisecond); ; {
		select {
		case err := <-ended:
			if c.Seconds = time.Since(start).Seconds(); err != nil {
				log.Panicf("%s: %v\n%.2000s", command[0], err, stderr.String())
			}
			return c
		case <-poll: // the peak that wait reports would include this process's own, which the child starts as
			c.Memory = max(c.Memory, PeakMemory(cmd.Process.Pid))
		}
	}
}

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// PeakMemory is a running process's peak resident size in bytes, on Linux; elsewhere it is zero.
func PeakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := highWater.FindSubmatch(status); found != nil {
		return 1024 * Get(strconv.ParseFloat(string(found[1]), 64))
	}
	return 0
}

// Median is the middle of some readings.
func Median(readings []float64) float64 {
	sorted := slices.Sorted(slices.Values(readings))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// MedianOf takes that many readings, and returns their median.
func MedianOf(runs int, read func() float64) float64 {
	readings := make([]float64, runs)
	for i := range readings {
		readings[i] = read()
	}
	return Median(readings)
}

// Serve runs atoll serve on spec.json in dir, on loopback, and calls use once it is ready.
func Serve(dir, atoll string, use func(url string, pid int)) {
	listener := Get(net.Listen("tcp", "127.0.0.1:0"))
	Must(listener.Close())
	cmd := exec.Command(atoll, "serve", "spec.json", "--listen", listener.Addr().String())
	cmd.Dir = dir
	Must(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	url := "http://" + listener.Addr().String()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if reply, err := http.Get(url + "/readyz"); err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK {
			use(url, cmd.Process.Pid)
			return
		}
	}
	log.Panic("the server did not get ready")
}

// WriteFile writes a file in dir.
func WriteFile(dir, name, content string) {
	Must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
}
