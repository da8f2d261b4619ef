//go:build !linux

package watch

import (
	"os"
	"time"
)

func changedAt(info os.FileInfo) time.Time { return info.ModTime() }

func hasWriter(string) bool { return false }
