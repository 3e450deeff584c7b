//go:build bench

// Package plugins_test times what every command pays before it does anything.
package plugins_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestStartUp(t *testing.T) {
	const kubectl = "kubectl version --client"
	lines := []string{kubectl, "kubectl-agentlab version", "kubectl-reverser version", "kubectl agentlab version", "kubectl reverser version"}

	sh := harness.NewShell(t)
	times := map[string][]time.Duration{}
	for range 101 {
		for _, line := range lines { // In turns, so that a busy moment slows all alike.
			start := time.Now()
			sh.Run(line)
			times[line] = append(times[line], time.Since(start))
		}
	}
	ratio := func(line string) float64 {
		return float64(harness.Median(times[line])) / float64(harness.Median(times[kubectl]))
	}
	for _, line := range lines {
		fmt.Printf("%-26s %6.1f ms  %.2f times kubectl's\n", line, harness.Median(times[line]).Seconds()*1000, ratio(line))
	}
}
