package loadgen

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

var three = [][]byte{[]byte("1"), []byte("2"), []byte("3")}

// On a fake clock, each call takes 10 ms, and so the calls of a rate above 100 fall ever further behind.
func TestLatencyCountsFromWhenACallWasDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(context.Context, [][]byte) (int, error) {
			<-time.After(10 * time.Millisecond)
			return 0, nil
		}
		flatOut := Run(t.Context(), Plan{Duration: time.Second, Concurrency: 1, Batch: 1}, three, slow)
		if flatOut.Messages != 100 || flatOut.PerSecond != 100 || flatOut.P999 < 10 || flatOut.P999 > 10.1 {
			t.Errorf("flat out: %+v", flatOut)
		}
		behind := Run(t.Context(), Plan{Duration: time.Second, Rate: 200, Concurrency: 1, Batch: 1}, three, slow)
		if behind.Messages != 100 || behind.Unsent != 100 || behind.P50 < 240 || behind.P50 > 265 || behind.Max < 500 {
			t.Errorf("at twice what it can take: %+v", behind)
		}
	})
}

func TestBatchesGoRoundTheInputAndFailuresAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent string
		report := Run(t.Context(), Plan{Duration: 2 * time.Second, Concurrency: 1, Batch: 4}, three, func(_ context.Context, messages [][]byte) (int, error) {
			for _, m := range messages {
				sent += string(m)
			}
			<-time.After(time.Second)
			return 1, errors.New("no")
		})
		if sent != "12312312" || report.Failed != 2 || report.PerSecond != 3 || report.FirstError != "no" {
			t.Errorf("sent %s: %+v", sent, report)
		}
	})
}
