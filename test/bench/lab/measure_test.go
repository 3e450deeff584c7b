//go:build bench

package lab_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// medianOf times work several times, after prepare if there is one.
func medianOf(runs int, prepare, work func()) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		if prepare != nil {
			prepare()
		}
		times[i] = timed(work)
	}
	return harness.Median(times)
}

func show(what string, took time.Duration) {
	fmt.Printf("%-58s %8.1f ms\n", what, took.Seconds()*1000)
}

func atMost(t *testing.T, what string, took, target time.Duration) {
	t.Helper()
	show(what, took)
	if took > target {
		t.Errorf("%s missed its target of %s", what, target)
	}
}

// resident returns the megabytes that a process has in memory.
func resident(t *testing.T, sh *harness.Shell, pid int) int {
	kilobytes, err := strconv.Atoi(sh.Run("ps -o rss= -p", strconv.Itoa(pid)))
	harness.Must(t, err)
	return kilobytes / 1024
}
