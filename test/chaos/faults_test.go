//go:build unix

package chaos_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/agentlab/agentlab/test/harness"
)

func (w *world) faults() map[string]func() {
	restart := func(downFor int) {
		w.controller.Kill()
		w.pause(downFor)
		w.controller.Start()
	}
	return map[string]func(){
		"kill -9":                 func() { w.pause(200); restart(0) },
		"kill -9, and stay down":  func() { w.pause(200); restart(800) },
		"kill -9 while it starts": func() { restart(0); w.pause(400); restart(0) },
		"kill -9 during a push": func() {
			process := w.controller.Process
			w.duringPush(func() { _ = process.Kill() })
			restart(0)
		},
		"SIGTERM": func() {
			w.progress()
			harness.Must(w, w.controller.Process.Signal(syscall.SIGTERM))
			harness.Must(w, w.controller.Wait())
			w.controller.Start()
		},
		"the API server restarts": func() {
			w.sh.Run("kubectl-agentlab down")
			w.sh.Run("kubectl-agentlab up")
			w.reconnect()
		},
		"the watches expire": func() { close(*w.expiry.Swap(new(make(chan struct{})))) },
		"the Git server is down": func() {
			w.gitDown.Store(true)
			w.pause(1500)
			w.gitDown.Store(false)
		},
		"the Git server takes a push, and goes down before it answers": func() {
			w.duringPush(func() { w.gitDown.Store(true) })
			w.pause(800)
			w.gitDown.Store(false)
		},
		"somebody pushes first": func() {
			w.pushForeign(func(dir string) { w.write(filepath.Join(dir, "notes.md"), fmt.Sprint(len(w.foreign))) })
		},
		"somebody spoils the documents": func() {
			w.pushForeign(func(dir string) {
				names, _ := filepath.Glob(filepath.Join(dir, "*", namespace, "configmaps", "*.yaml"))
				for _, name := range names {
					content, err := os.ReadFile(name)
					harness.Must(w, err)
					switch w.random.IntN(3) {
					case 0:
						harness.Must(w, os.Remove(name))
					case 1:
						w.write(name, strings.Replace(string(content), `serial: "`, `serial: "spoilt-`, 1))
					}
				}
				w.write(filepath.Join(dir, "notes.md"), fmt.Sprint(len(w.foreign)))
			})
		},
	}
}

// pause is what makes a fault come at any moment. Nothing waits on it.
func (w *world) pause(milliseconds int) {
	time.Sleep(time.Duration(w.random.IntN(milliseconds+1)) * time.Millisecond)
}

// duringPush has act called when the next push has arrived, before the server takes it.
func (w *world) duringPush(act func()) {
	w.Helper()
	var acted atomic.Bool
	w.atPush.Store(new(func() {
		act()
		acted.Store(true)
	}))
	harness.Eventually(w, func() error {
		if !acted.Load() {
			return errors.New("no push came")
		}
		return nil
	})
}

// pushForeign commits while a push of the controller's is held at the server, which then loses the race.
func (w *world) pushForeign(edit func(dir string)) {
	held, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	w.atPush.Store(new(func() {
		close(held)
		<-release
	}))
	select {
	case <-held:
	case <-time.After(2 * time.Minute):
		w.Fatal("no push came")
	}
	// A push from a killed controller may still be on its way.
	harness.Eventually(w, func() error {
		dir := w.TempDir()
		git := "git -C " + dir + " -c user.name=colleague -c user.email=colleague@example.com "
		w.sh.Run("git clone --quiet --shared", w.remote.Dir, dir)
		edit(dir)
		w.sh.Run(git + "add .")
		w.sh.Run(git + "commit --message=Theirs")
		if result := w.sh.Try(git + "push origin HEAD:main"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		w.foreign = append(w.foreign, w.sh.Run(git+"rev-parse HEAD"))
		return nil
	})
}

func (w *world) write(name, content string) {
	harness.Must(w, os.WriteFile(name, []byte(content), 0o600))
}
