//go:build bench && unix

package reverser_test

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/agentlab/agentlab/test/bench/internal/workload"
	"github.com/agentlab/agentlab/test/harness"
)

func TestWatch(t *testing.T) {
	b := start(t)
	workload.MakeNamespaces(t, b.client)
	from := 0
	for _, size := range []int{1000, 10000} {
		workload.Load(t, b.client, from, size, workload.Ordinary)
		from = size
		local := b.editToCommit(fmt.Sprintf("watch of %d objects: edit to commit, work tree", size), t.TempDir())
		workload.Target(t, "milliseconds", local.Seconds()*1000, "at most", 100)
		b.editToCommit(fmt.Sprintf("watch of %d objects: edit to push, HTTPS", size), b.server().URL)
	}
}

// editToCommit runs from before the edit is sent until the watch reports its
// commit, by when a work tree has it too. The edits come back to back.
func (b *bench) editToCommit(name, repo string) time.Duration {
	cmd := b.command(syncTo(repo, "-A", "--watch", "--window=0")...)
	stdout, err := cmd.StdoutPipe()
	b.check(err)
	b.check(cmd.Start())
	lines := bufio.NewScanner(stdout)
	await := func(text string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		b.Fatalf("the watch ended without %q", text)
	}
	await("Committed")
	var times []time.Duration
	for range 31 {
		began := time.Now()
		b.edit(int(began.UnixNano()))
		await("1 changed")
		times = append(times, time.Since(began))
	}
	b.check(cmd.Process.Signal(os.Interrupt))
	b.check(cmd.Wait())
	middle := harness.Median(times)
	fmt.Printf("%-58s %8.3f s, at worst %.3f s\n", name, middle.Seconds(), slices.Max(times).Seconds())
	return middle
}

func (b *bench) edit(value int) {
	b.check(b.client.Patch(types.MergePatchType).AbsPath("/api/v1/namespaces", workload.NamespaceOf(0), "configmaps/object-0").
		Body(fmt.Appendf(nil, `{"data": {"edit": "%d"}}`, value)).Do(b.Context()).Error())
}
