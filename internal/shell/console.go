package shell

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// console is standard error, which messages share with a progress bar.
type console struct {
	file     *os.File
	terminal bool

	mu    sync.Mutex
	start time.Time
	shown bool
	done  int64
	bar   *progressbar.ProgressBar
}

func newConsole(file *os.File) *console {
	return &console{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown {
		_ = c.bar.Clear()
	}
	return c.file.Write(p)
}

func (c *console) printf(format string, args ...any) { _, _ = fmt.Fprintf(c, format, args...) }

// startProgress has a bar appear if the work takes long. A total of -1 is unknown.
func (c *console) startProgress(total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.start = time.Now(); total != 0 {
		c.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(c.file), progressbar.OptionShowBytes(true),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionSetWidth(24),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
		c.bar.StartWithoutRender()
	}
}

func (c *console) advance(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done += int64(n); c.bar != nil && time.Since(c.start) > 500*time.Millisecond {
		_ = c.bar.Set64(c.done)
		c.shown = true
	}
}

func (c *console) endProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown {
		_ = c.bar.Clear()
	}
	c.bar, c.shown = nil, false
}

// logger shows warnings. What a system logs as an error either ends the run,
// and is then printed once as its result, or comes again as a consumer's warning.
func (c *console) logger() *slog.Logger { return slog.New(warnings{slog.NewTextHandler(c, nil)}) }

type warnings struct{ slog.Handler }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}
