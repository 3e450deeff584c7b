//go:build full

package portal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agentlab/agentlab/test/platformtest"
)

// tab is a person at the portal.
type tab struct {
	*platformtest.World
	t   *testing.T
	ctx context.Context
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.Must(chromedp.Do(p.ctx, steps...))
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p tab) fill(selector, text string) {
	p.t.Helper()
	p.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// signIn starts at path, where the person is not signed in.
func (p tab) signIn(name, path string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(p.Target.Portal+path))
	p.click("#sign-in")
	p.fill("#login", name+"@lab.local")
	p.fill("#password", "password")
	p.click("#submit-login")
	p.shows("#person-email", name+"@lab.local")
}

func (p tab) signOut() {
	p.t.Helper()
	p.click("#sign-out")
	p.shows("#sign-in", "Sign in with Dex")
}

// shows waits for the visible elements that selector finds to have exactly these texts.
func (p tab) shows(selector string, texts ...string) {
	p.t.Helper()
	quoted, err := json.Marshal(selector)
	p.Must(err)
	p.Eventually(func() error {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](
			`[...document.querySelectorAll(`+string(quoted)+`)].filter(e => e.checkVisibility()).map(e => e.textContent).join(" | ")`))
		if want := strings.Join(texts, " | "); err == nil && got != want {
			return fmt.Errorf("%s shows %q, want %q", selector, got, want)
		}
		return err
	})
}

// picture saves a screenshot into the folder $AGENTLAB_SCREENSHOTS, if that is set.
func (p tab) picture(name string) {
	p.t.Helper()
	if folder := os.Getenv("AGENTLAB_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		p.Must(err)
		p.Must(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600))
	}
}
