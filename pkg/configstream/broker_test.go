package configstream_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"pgregory.net/rapid"

	"github.com/agentlab/agentlab/pkg/authconfig/spec"
	"github.com/agentlab/agentlab/pkg/configstream"
)

func TestASlowSubscriberSeesOnlyTheLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := configstream.NewBroker()
		if _, ok := broker.Latest(); ok {
			t.Error("a new broker has a snapshot")
		}
		early := broker.Subscribe(t.Context())
		for _, label := range []string{"a", "b", "c"} {
			publish(t, broker, labelled(label))
			synctest.Wait()
		}
		for _, snapshots := range []<-chan configstream.Snapshot{early, broker.Subscribe(t.Context())} {
			if got := <-snapshots; got.Version != 3 || labelOf(got) != "c" {
				t.Errorf("got version %d, %s", got.Version, labelOf(got))
			}
		}
	})
}

func TestChangingAConfigurationAfterPublishingChangesNothing(t *testing.T) {
	broker := configstream.NewBroker()
	cfg := &spec.AuthConfig{Identifiers: []spec.Module{{Config: map[string]any{"key": "before"}}}}
	published := publish(t, broker, cfg)
	want := string(published.JSON())

	cfg.Identifiers[0].Config["key"] = "after"
	clear(published.JSON())
	if decoded, err := published.Config(); err == nil {
		decoded.Identifiers[0].Config["key"] = "after"
	}
	if latest, _ := broker.Latest(); string(latest.JSON()) != want {
		t.Errorf("got %s", latest.JSON())
	}
}

func TestAnUnchangedConfigurationIsNotPushedAgain(t *testing.T) {
	broker := configstream.NewBroker()
	same := func() *spec.AuthConfig {
		return &spec.AuthConfig{Version: "a", Identifiers: []spec.Module{{Config: map[string]any{"x": 1, "y": 2, "z": 3}}}}
	}
	publish(t, broker, same())
	sub := stream(t, dial(t, serve(t, configstream.NewServer(broker, allowAll)).address))
	sub.expect(t, "a")
	for range 20 {
		if again := publish(t, broker, same()); again.Version != 1 {
			t.Fatalf("the version rose to %d", again.Version)
		}
	}
	publish(t, broker, labelled("b"))
	sub.expect(t, "b")
	publish(t, broker, same())
	sub.expect(t, "a")
}

func TestAConfigurationOverTheLimitIsRefusedAndStreamsLiveOn(t *testing.T) {
	broker := configstream.NewBroker()
	sub := stream(t, dial(t, serve(t, configstream.NewServer(broker, allowAll)).address))
	room := configstream.MaxSize - len(publish(t, configstream.NewBroker(), padded("full", 1)).JSON()) + 1
	publish(t, broker, padded("full", room))
	sub.expect(t, "full")

	if _, err := broker.Publish(padded("over", room+1)); !errors.Is(err, configstream.ErrTooLarge) || status.Code(err) != codes.ResourceExhausted {
		t.Errorf("got %v", err)
	}
	for _, bad := range []*spec.AuthConfig{nil, {Identifiers: []spec.Module{{Config: map[string]any{"a": func() {}}}}}} {
		if _, err := broker.Publish(bad); err == nil {
			t.Errorf("%v was published", bad)
		}
	}
	if after := publish(t, broker, labelled("next")); after.Version != 2 {
		t.Errorf("refusals took versions: this is %d", after.Version)
	}
	sub.expect(t, "next")
}

// However writers and readers interleave, each version has one content, each
// subscriber sees versions rise, and all end on the broker's latest.
func TestSubscribersConvergeWithManyWriters(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		scripts := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 1, 30), 2, 8).Draw(r, "what each writer publishes")
		laziness := rapid.SliceOfN(rapid.IntRange(0, 20), 1, 8).Draw(r, "how often each reader yields")
		synctest.Test(t, func(t *testing.T) {
			broker := configstream.NewBroker()
			ctx, cancel := context.WithCancel(t.Context())
			var contents sync.Map
			note := func(snapshot configstream.Snapshot) {
				if earlier, ok := contents.LoadOrStore(snapshot.Version, snapshot.Digest()); ok && earlier != snapshot.Digest() {
					r.Errorf("version %d has two contents", snapshot.Version)
				}
			}
			var all sync.WaitGroup
			last := make([]uint64, len(laziness))
			for i, yields := range laziness {
				all.Go(func() {
					yield := func() {
						for range yields {
							runtime.Gosched()
						}
					}
					yield()
					for snapshot := range broker.Subscribe(ctx) {
						if snapshot.Version <= last[i] {
							r.Errorf("version %d came after %d", snapshot.Version, last[i])
						}
						last[i] = snapshot.Version
						note(snapshot)
						yield()
					}
				})
			}
			for _, script := range scripts {
				all.Go(func() {
					for _, content := range script {
						if content == 0 {
							note(broker.Withdraw())
						} else {
							note(publish(t, broker, labelled(fmt.Sprint(content))))
						}
						runtime.Gosched()
					}
				})
			}
			synctest.Wait()
			cancel()
			all.Wait()
			latest, _ := broker.Latest()
			for _, version := range last {
				if version != latest.Version {
					r.Errorf("a subscriber ended on version %d of %d", version, latest.Version)
				}
			}
		})
	})
}
