//go:build bench && unix

package reverser_test

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/agentlab/agentlab/test/bench/internal/workload"
)

const loaded = "--selector=tier"

func TestFreshLab(t *testing.T) {
	b := start(t)
	f := b.measure("a fresh lab, -A, to a folder", 5, "Committed", func() []string { return syncTo(t.TempDir(), "-A") })
	workload.Target(t, "seconds", f.time.Seconds(), "at most", 1)
}

func (b *bench) firstSync(name string, runs int) figure {
	return b.measure(name+": first sync, pushed over HTTPS", runs, "Committed", func() []string { return syncTo(b.server().URL, "-A") })
}

func TestTenThousandObjects(t *testing.T) {
	b := start(t)
	workload.MakeNamespaces(t, b.client)
	workload.Load(t, b.client, 0, 1000, workload.Ordinary)
	b.firstSync("1,000 objects", 5)
	workload.Load(t, b.client, 1000, 10000, workload.Ordinary)

	raw := b.rawLists()
	kubectl := b.measure("kubectl get -o yaml, discarded", 3, "", fixed("kubectl", "get", "cm,deploy,svc", "-A", "-o", "yaml"))
	first := b.firstSync("10,000 objects", 5)
	workload.Target(t, "times faster than kubectl", kubectl.over(first), "at least", 4)
	workload.Target(t, "megabytes", float64(first.megabytes), "at most", 200)
	fmt.Printf("  times the raw lists: %.2f\n", first.over(raw))

	b.measure("first sync to a bare repository", 5, "Committed", func() []string {
		dir := t.TempDir()
		b.check(b.command("git", "init", "--bare", dir).Run())
		return syncTo(dir, "-A")
	})
	var folder string
	b.measure("first sync to a work tree", 3, "Committed", func() []string {
		folder = t.TempDir()
		return syncTo(folder, "-A")
	})
	remote := b.server()
	b.check(b.command(syncTo(remote.URL, "-A")...).Run())
	b.measure("no change, work tree", 5, "Nothing to commit", fixed(syncTo(folder, "-A")...))
	b.measure("no change, HTTPS", 5, "Nothing to commit", fixed(syncTo(remote.URL, "-A")...))
	b.measure("no change, one namespace of the 20, work tree", 5, "Nothing to commit", fixed(syncTo(folder, "-n", workload.NamespaceOf(0))...))
	b.measure("diff, no drift, work tree", 5, "No drift", fixed("kubectl-reverser", "diff", "-A", "--repo="+folder))
	edits := 0
	edited := func(args ...string) func() []string {
		return func() []string {
			edits++
			b.edit(edits)
			return args
		}
	}
	b.measure("diff, one edit, work tree", 5, "Drift", edited("kubectl-reverser", "diff", "-A", "--repo="+folder))
	b.measure("one edit, work tree", 5, "1 changed", edited(syncTo(folder, "-A")...))
	b.measure("one edit, HTTPS", 5, "1 changed", edited(syncTo(remote.URL, "-A")...))

	// The worst case comes first: our last record lies behind all of them.
	b.addHistory(remote.Dir, 10000)
	b.measure("no change, HTTPS, 10,000 commits by others since ours", 3, "Nothing to commit", fixed(syncTo(remote.URL, "-A")...))
	b.check(b.command(edited(syncTo(remote.URL, "-A")...)()...).Run())
	b.measure("one edit, HTTPS, 10,000 commits of history", 5, "1 changed", edited(syncTo(remote.URL, "-A")...))
}

func (b *bench) addHistory(bare string, commits int) {
	var script strings.Builder
	for n := range commits {
		fmt.Fprintf(&script, "commit refs/heads/main\ncommitter Colleague <colleague@example.com> now\ndata 5\nNotes\n")
		if n == 0 {
			script.WriteString("from refs/heads/main^0\n")
		}
		fmt.Fprintf(&script, "M 644 inline notes/%d.txt\ndata <<END\n%sEND\n", n%100, workload.Settings(n))
	}
	cmd := b.command("git", "-C", bare, "fast-import", "--date-format=now")
	cmd.Stdin = strings.NewReader(script.String())
	b.check(cmd.Run())
	b.check(b.command("git", "-C", bare, "gc").Run())
}

func TestHundredThousandObjects(t *testing.T) {
	b := start(t)
	workload.MakeNamespaces(t, b.client)
	workload.Load(t, b.client, 0, 10000, workload.Ordinary)
	small := b.firstSync("10,000 objects", 5)
	workload.Load(t, b.client, 10000, 100000, workload.Ordinary)
	b.rawLists()
	large := b.firstSync("100,000 objects", 3)
	workload.Target(t, "times 10,000", large.over(small), "at most", 12)
	workload.Target(t, "megabytes", float64(large.megabytes), "at most", 1000)
}

func TestSecrets(t *testing.T) {
	b := start(t)
	workload.MakeNamespaces(t, b.client)
	workload.Load(t, b.client, 0, 1000, workload.ConfigMap)
	workload.Load(t, b.client, 0, 1000, workload.Secret)
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // The kind of key that people have.
	b.check(err)
	thousand := func(name string) figure {
		return b.measure("1,000 "+name+", pushed over HTTPS", 7, "1000 added", func() []string {
			return syncTo(b.server().URL, name, "-A", loaded, "--age-recipient="+key.Recipient().String())
		})
	}
	plain := thousand("configmaps")
	workload.Target(t, "times the ConfigMaps", thousand("secrets").over(plain), "at most", 3)
}
