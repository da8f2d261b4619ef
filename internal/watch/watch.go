// Package watch tells when files have changed, and when they have settled.
//
// It polls. A path's status follows symlinks and renames alike, and works on
// mounted volumes and network shares, where notifications do not.
package watch

import (
	"context"
	"fmt"
	"os"
	"time"
)

const (
	// Interval is how often to ask whether files have changed.
	Interval = 200 * time.Millisecond

	quiet     = 500 * time.Millisecond // a file left alone this long has settled
	patience  = 2 * time.Second        // the longest that a refresh waits for that
	abandoned = time.Minute            // a writer idle this long is taken to be done
	paused    = 10 * time.Second       // the same, where there is no older table to go on with
)

// Stamps is the state of some files at one moment. What is absent or is no regular file has a nil state.
type Stamps map[string]os.FileInfo

func stat(path string) os.FileInfo {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info
	}
	return nil
}

// compare reports whether b is another file than a, or the same one with other content.
func compare(a, b os.FileInfo) (replaced, rewritten bool) {
	if a == nil || b == nil {
		return a != nil || b != nil, false
	}
	if !os.SameFile(a, b) {
		return true, false
	}
	return false, a.Size() != b.Size() || !a.ModTime().Equal(b.ModTime()) || !changedAt(a).Equal(changedAt(b))
}

// Changes reports whether any file has been replaced since the stamps, and whether any has been rewritten in place.
func (s Stamps) Changes() (replaced, rewritten bool) {
	for path, then := range s {
		other, edited := compare(then, stat(path))
		replaced, rewritten = replaced || other, rewritten || edited
	}
	return replaced, rewritten
}

// Settle waits a short while for writers to finish, and returns the files' state.
//
// With careful there is something to lose: each file must have been left alone for
// a moment, and one that is still being written is an error. Without, only a
// writer that has the file open is waited for.
func Settle(ctx context.Context, paths []string, careful bool) (Stamps, error) {
	stamps := Stamps{}
	var err error
	for _, path := range paths {
		var failure error
		if stamps[path], failure = settle(ctx, path, careful); failure != nil {
			err = failure
		}
	}
	return stamps, err
}

func settle(ctx context.Context, path string, careful bool) (os.FileInfo, error) {
	start, info := time.Now(), stat(path)
	seen, swapped := start, false
	for info != nil {
		idle, open := max(time.Since(changedAt(info)), time.Since(seen)), hasWriter(path)
		late := time.Since(start) >= patience
		switch {
		case idle >= abandoned, !open && (idle >= quiet || !careful || swapped), !careful && idle >= paused:
			return info, nil
		case late && careful:
			return info, fmt.Errorf("%s is still being written", path)
		}
		select {
		case <-ctx.Done():
			return info, fmt.Errorf("%s is still being written: %w", path, context.Cause(ctx))
		case <-time.After(quiet / 10):
		}
		now := stat(path)
		// A file that is swapped for another more often than quiet never rests, yet each version is whole.
		if replaced, rewritten := compare(info, now); replaced || rewritten {
			info, seen, swapped = now, time.Now(), replaced && time.Since(start) >= quiet
		}
	}
	return nil, nil
}
