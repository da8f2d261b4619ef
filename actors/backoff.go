package actors

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff is the pause after that many failures in a row. It doubles from a quarter of a second
// to five, less up to a fifth at random, so that many copies do not retry in step.
func Backoff(failures int) time.Duration { return backoffTo(5*time.Second, failures) }

func backoffTo(longest time.Duration, failures int) time.Duration {
	pause := min(250*time.Millisecond<<min(max(failures-1, 0), 16), longest)
	return pause - rand.N(pause/5)
}

// Sleep waits for d, or returns the cause for which ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
