//go:build bench

package configstream_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
	"github.com/agentlab/agentlab/test/harness"
)

const (
	// otherVariable names another ConfigDiscovery server to compare with, which
	// must talk as servePublisher does.
	otherVariable = "BENCH_OTHER_SERVER"
	connections   = 10
	rounds        = 15
)

// keysOf returns a policy of about size bytes, most of it random API keys.
func keysOf(size int) *spec.AuthConfig {
	keys := map[string]string{}
	for i := range (size - 200) / 40 {
		keys[rand.Text()] = fmt.Sprintf("bot-%04d", i)
	}
	return policy(keys, []string{"admin"})
}

// rolesOf is mostly one flat list. That is the cheapest JSON to encode, and so
// the best case for a server that encodes for each subscriber.
func rolesOf(size int) *spec.AuthConfig {
	roles := make([]string, (size-200)/29)
	for i := range roles {
		roles[i] = rand.Text()
	}
	return policy(map[string]string{"key": "bot"}, roles)
}

func policy(keys map[string]string, roles []string) *spec.AuthConfig {
	return &spec.AuthConfig{
		Identifiers: []spec.Module{{Name: "keys", Type: "apikey", Config: map[string]any{"static": keys}}},
		Authorizers: []spec.Module{{Name: "roles", Type: "rbac", Config: map[string]any{"allow": roles}}},
	}
}

// fleet is many subscribers, and the moment at which the last got each snapshot.
type fleet struct {
	t        *testing.T
	size     int64
	count    atomic.Int64
	complete chan time.Time
	failed   chan error
	running  sync.WaitGroup
}

// launch starts size subscribers, which run until stop.
func launch(t *testing.T, size int, subscribe func(ctx context.Context, i int, received func()) error) (f *fleet, stop func()) {
	f = &fleet{t: t, size: int64(size), complete: make(chan time.Time, 1), failed: make(chan error, size)}
	ctx, cancel := context.WithCancel(t.Context())
	for i := range size {
		f.running.Go(func() {
			f.failed <- subscribe(ctx, i, func() {
				if f.count.Add(1)%f.size == 0 {
					f.complete <- time.Now()
				}
			})
		})
	}
	return f, func() {
		cancel()
		f.running.Wait()
		debug.FreeOSMemory()
	}
}

func (f *fleet) await() (last time.Time) {
	select {
	case last = <-f.complete:
	case err := <-f.failed:
		f.t.Fatal(err)
	case <-time.After(2 * time.Minute):
		f.t.Fatalf("only %d subscribers got the snapshot", f.count.Load()%f.size)
	}
	return last
}

type fanout struct {
	toLast, call time.Duration
	peakMB       int
}

func (f fanout) String() string {
	return fmt.Sprintf("%10s to the last, Publish %9.3f ms, %5d MB", ms(f.toLast), f.call.Seconds()*1000, f.peakMB)
}

func measureFanout(t *testing.T, command *exec.Cmd, subscribe subscriber, subscribers int, cfg *spec.AuthConfig) fanout {
	server := start(t, command)
	defer server.stop()
	var address string
	server.read(&address)
	publish := func(round int) (began time.Time, took time.Duration) {
		cfg.Version = fmt.Sprint(round)
		harness.Must(t, json.NewEncoder(server.in).Encode(cfg))
		var nanoseconds int64
		server.read(&nanoseconds, &took)
		return time.Unix(0, nanoseconds), took
	}
	publish(0)

	conns := make([]*grpc.ClientConn, connections)
	for i := range conns {
		var err error
		conns[i], err = grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		harness.Must(t, err)
		defer conns[i].Close()
	}
	fleet, stop := launch(t, subscribers, func(ctx context.Context, i int, received func()) error {
		return subscribe(ctx, conns[i%connections], fmt.Sprint("node-", i), received)
	})
	defer stop()
	fleet.await()

	var toLast, calls []time.Duration
	for round := range rounds {
		// Edits come one by one: acknowledgements and collectors get time to finish.
		time.Sleep(50*time.Millisecond + time.Duration(subscribers)*20*time.Microsecond)
		began, took := publish(round + 1)
		toLast, calls = append(toLast, fleet.await().Sub(began)), append(calls, took)
	}
	return fanout{toLast: harness.Median(toLast), call: harness.Median(calls), peakMB: server.peakMB()}
}

func TestFanout(t *testing.T) {
	for _, size := range []int{2 << 10, 64 << 10} {
		alone := measureFanout(t, self("ours"), ourSubscriber, 1, keysOf(size))
		fmt.Printf("%d KB to one subscriber\n  %-26s %s\n", size>>10, "configstream", alone)
		for _, subscribers := range []int{1_000, 10_000} {
			t.Run(fmt.Sprintf("%dKB-%d", size>>10, subscribers), func(t *testing.T) { fanoutRow(t, subscribers, size, alone) })
		}
	}
}

func fanoutRow(t *testing.T, subscribers, size int, alone fanout) {
	cfg := keysOf(size)
	measureOurs := func(name string) fanout {
		ours := measureFanout(t, self("ours"), ourSubscriber, subscribers, cfg)
		fmt.Printf("  %-26s %s\n", name, ours)
		return ours
	}
	ours := measureOurs("configstream")
	// The margin is for cold caches. Waking 10,000 subscribers takes milliseconds.
	if ours.call > alone.call+max(100*time.Microsecond, alone.call/2) {
		t.Errorf("Publish takes %s, and %s with one subscriber", ours.call, alone.call)
	}
	if ours.peakMB > 400 {
		t.Errorf("the server took %d MB, over the 400 MB of the target", ours.peakMB)
	}
	if size*subscribers > 100<<20 {
		return // A server that encodes for each subscriber would take about 20 GB.
	}

	compare := func(name string, command *exec.Cmd, subscribe subscriber, target float64) {
		theirs := measureFanout(t, command, subscribe, subscribers, cfg)
		ratio := float64(theirs.toLast) / float64(ours.toLast)
		fmt.Printf("  %-26s %s   %.1fx\n", name, theirs, ratio)
		if ratio < target {
			t.Errorf("%.1f times as fast as %s, where the target is %.0f", ratio, name, target)
		}
	}
	compare("go-control-plane", self("xds"), xdsSubscriber, 2)
	if other := os.Getenv(otherVariable); other != "" {
		target := map[int]float64{2 << 10: 2, 64 << 10: 4}[size]
		compare("the other server", exec.Command(other), generatedSubscriber, target)
		cfg = rolesOf(size)
		ours = measureOurs("configstream, a list")
		compare("the other server, a list", exec.Command(other), generatedSubscriber, target)
	}
}
