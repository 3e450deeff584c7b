//go:build full && unix

package authors_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentlab/agentlab/pkg/labtest"
	"github.com/agentlab/agentlab/pkg/reverser/api"
	"github.com/agentlab/agentlab/test/authors/stage"
	"github.com/agentlab/agentlab/test/harness"
	"github.com/agentlab/agentlab/test/reverser/gitserver"
)

const hookToken = "the-webhooks-secret"

// hookSecret has the token as a file would give it.
var hookSecret = []string{`{apiVersion: v1, kind: Secret, metadata: {name: hook, namespace: $NS}, stringData: {token: "` + hookToken + `\r\n"}}`}

func post(t testing.TB, url, body string, header ...string) (code int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	harness.Must(t, err)
	request.Header.Set("Content-Type", "application/json")
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	return response.StatusCode, string(text)
}

// receiverOf makes a GitReceiver, and returns its path.
func receiverOf(m *stage.Mirror, kind api.ReceiverType, reason string) string {
	m.Apply(fmt.Sprintf(`{$API, kind: GitReceiver, metadata: {name: %s, namespace: $NS}, spec: {type: %[1]s, secretRef: {name: hook}}}`, kind))
	var o api.GitReceiver
	m.Await(&o, string(kind), api.Ready, reason)
	return o.Status.WebhookPath
}

// pushOwn adds somebody else's commit to the branch, and returns it.
func pushOwn(sh *harness.Shell, m *stage.Mirror, url string) string {
	commit := m.Run("-c", "user.name=Other", "-c", "user.email=other@example.com", "commit-tree", "-p", "main", "-m", time.Now().String(), "main^{tree}")
	sh.Run("git -C", m.Git.Dir, "push", url, commit+":refs/heads/main")
	return commit
}

func awaitTip(m *stage.Mirror, commit string) {
	m.Helper()
	awaitBranch(m, func(status api.GitBranchStatus) bool {
		return status.Remote != nil && status.Remote.Commit == commit && status.LastPushNoticeAt != nil
	})
}

func awaitBranch(m *stage.Mirror, holds func(api.GitBranchStatus) bool) {
	m.Helper()
	harness.Eventually(m, func() error {
		branch := &api.GitBranch{ObjectMeta: m.Meta("main")}
		err := m.Admin.Get(m.Context(), client.ObjectKeyFromObject(branch), branch)
		if status := branch.Status; !holds(status) {
			return fmt.Errorf("the branch is at %+v, and heard of a push at %v", status.Remote, status.LastPushNoticeAt)
		}
		return err
	})
}

func TestPushes(t *testing.T) {
	t.Parallel()
	lab := labtest.Start(t)
	stage.Install(t, lab)
	var fetches atomic.Int64
	off := stage.StartReplica(t, lab)
	flooded := stage.NewMirror(t, lab.Config(), "flooded", stage.Options{More: hookSecret, Target: longWindow + admitSame, Git: gitserver.Start(t, "main", func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/info/refs") {
			fetches.Add(1)
		}
		return true
	})})
	if path := receiverOf(flooded, api.ReceiverGitLab, api.ReasonListenerDisabled); path != "" {
		t.Error(path)
	}

	t.Log("Without attribution, a request saves the committer's window.")
	harness.Must(t, flooded.Admin.Create(t.Context(), flooded.Map("a")))
	harness.Must(t, flooded.Admin.Create(t.Context(), request(flooded, "plain", time.Minute, 0)))
	flooded.Expect("noreply")
	off.Stop()

	leader, standby := stage.Address(t), stage.Address(t)
	stage.StartReplica(t, lab, "--insecure-allow-git-http", "--receiver-bind-address", leader).Serves("/metrics", "reverser_leader 1")
	refusesAuditEvents(t, lab, stage.StartReplica(t, lab, "--insecure-allow-git-http", "--author-attribution", "--receiver-bind-address", standby))
	t.Run("from Gitea", func(t *testing.T) { giteaDeliveries(t, lab.In(t), leader, standby) })

	t.Log("Another tenant's flood costs few fetches, and its last push is noticed.")
	stranger, sh := stage.NewMirror(t, lab.Config(), "stranger", stage.Options{More: hookSecret}), harness.NewShell(t)
	url := "http://" + leader + receiverOf(stranger, api.ReceiverGitLab, api.ReasonSucceeded)
	deliver := func(repository, token string) string {
		return fmt.Sprint(post(t, url, `{"ref":"refs/heads/main","project":{"git_http_url":"`+repository+`"}}`, "X-Gitlab-Token", token))
	}
	var strayed atomic.Bool
	untracked := gitserver.Start(t, "main", func(*http.Request) bool { strayed.Store(true); return false })
	if tracked, other, wrong := deliver(flooded.Git.URL, hookToken), deliver(untracked.URL, hookToken), deliver(flooded.Git.URL, "wrong"); tracked != "202" || other != tracked || wrong != "404" {
		t.Errorf("tracked: %q, untracked: %q, wrong token: %q", tracked, other, wrong)
	}
	start, before := time.Now(), fetches.Load()
	for range 2000 {
		deliver(flooded.Git.URL, hookToken)
	}
	last := pushOwn(sh, flooded, flooded.Git.Dir)
	deliver(strings.ToUpper(strings.TrimSuffix(flooded.Git.URL, ".git")), hookToken)
	awaitTip(flooded, last)
	// A look reads the branches once, and again if it has to fetch.
	if cost, most := fetches.Load()-before, int64(time.Since(start).Seconds())+4; cost > most || strayed.Load() {
		t.Errorf("%d fetches, want at most %d; fetched the URL in a payload: %v", cost, most, strayed.Load())
	}

	stranger.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: empty, namespace: $NS}}`,
		`{$API, kind: GitReceiver, metadata: {name: gitlab, namespace: $NS}, spec: {type: gitlab, secretRef: {name: empty}}}`,
		`{$API, kind: GitReceiver, metadata: {name: lost, namespace: $NS}, spec: {type: gitlab, secretRef: {name: lost}}}`)
	stranger.Await(&api.GitReceiver{}, "gitlab", api.Stalled, api.ReasonSecretMalformed)
	stranger.Await(&api.GitReceiver{}, "lost", api.Stalled, api.ReasonSecretNotFound)
	if got := deliver(flooded.Git.URL, hookToken); got != "404" {
		t.Errorf("without its token, the route answers %s", got)
	}
}

// Unlike a push, facts in the memory of a replica that does not lead would be lost.
func refusesAuditEvents(t *testing.T, lab *labtest.Lab, standby *stage.Replica) {
	url, sender := standby.Sender(lab)
	response, err := sender.Post(url, "application/json", strings.NewReader(`{"kind":"EventList"}`))
	harness.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable || !response.Close {
		t.Errorf("a standby answers audit events with %s", response.Status)
	}
}

// Gitea signs each delivery in its own way and in GitHub's.
func giteaDeliveries(t *testing.T, lab *labtest.Lab, leader, standby string) {
	sh := harness.NewShell(t)
	gitea := gitserver.StartGitea(t, "pusher", "pusher-password")
	for _, hook := range []struct {
		kind                            api.ReceiverType
		format, replica, header, prefix string
	}{{api.ReceiverGitea, "json", leader, "X-Gitea-Signature", ""}, {api.ReceiverGitHub, "form", standby, "X-Hub-Signature-256", "sha256="}} {
		// Each has its own repository, so that only its delivery can tell of the push.
		name := string(hook.kind)
		gitea.Post("/user/repos", fmt.Sprintf(`{"name": %q, "private": true, "default_branch": "main"}`, name))
		m := stage.NewMirror(t, lab.Config(), name, stage.Options{More: hookSecret, Git: &gitserver.Server{
			URL: gitea.URL + "/pusher/" + name + ".git", Dir: filepath.Join(gitea.Repositories, "pusher", name+".git"),
		}})
		awaitBranch(m, func(status api.GitBranchStatus) bool { return status.Remote != nil })
		path := receiverOf(m, hook.kind, api.ReasonSucceeded)
		// The status is the leader's. A standby reads the token by itself, and Gitea delivers only once.
		signature := hmac.New(sha256.New, []byte(hookToken))
		signature.Write([]byte("{}"))
		harness.Eventually(t, func() error {
			if code, _ := post(t, "http://"+hook.replica+path, "{}", hook.header, fmt.Sprintf("%s%x", hook.prefix, signature.Sum(nil))); code == http.StatusNotFound {
				return fmt.Errorf("%s does not have the route", hook.replica)
			}
			return nil
		})
		gitea.Post("/repos/pusher/"+name+"/hooks", fmt.Sprintf(`{"type": "gitea", "active": true, "events": ["push"],
			"config": {"url": "http://%s%s", "content_type": %q, "secret": %q}}`, hook.replica, path, hook.format, hookToken))
		awaitTip(m, pushOwn(sh, m, strings.Replace(m.Git.URL, "://", "://pusher:pusher-password@", 1)))
	}
}
