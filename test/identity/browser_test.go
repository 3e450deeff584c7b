package identity_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

// startLogin runs a command that prints an address and waits. finish returns its output.
func startLogin(t *testing.T, sh *harness.Shell, line string, more ...string) (address string, finish func() (string, error)) {
	t.Helper()
	command := sh.Command(line, more...)
	var stdout strings.Builder
	command.Stdout = &stdout
	stderr, err := command.StderrPipe()
	harness.Must(t, errors.Join(err, command.Start()))
	lines, printed := bufio.NewScanner(stderr), regexp.MustCompile(`(?:^  |browser: )(https?://\S+)`)
	for lines.Scan() {
		if match := printed.FindStringSubmatch(lines.Text()); match != nil {
			return match[1], func() (string, error) {
				rest, _ := io.ReadAll(stderr)
				err := command.Wait()
				return stdout.String() + string(rest), err
			}
		}
	}
	t.Fatalf("%s printed no address: %v", line, command.Wait())
	return "", nil
}

// page follows links and submits forms over plain HTTP, for the tests that need
// no real browser.
type page struct {
	t       *testing.T
	client  *http.Client
	address *url.URL
	text    string
}

func open(t *testing.T, sh *harness.Shell, address string, moreRoots ...*x509.Certificate) *page {
	t.Helper()
	ca, err := os.ReadFile(sh.Lab().Folder.CA())
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	for _, root := range moreRoots {
		roots.AddCert(root)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	p := &page{t: t, client: &http.Client{Transport: transport}}
	return p.load(p.client.Get(address))
}

func (p *page) load(response *http.Response, err error) *page {
	p.t.Helper()
	harness.Must(p.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Must(p.t, err)
	p.address, p.text = response.Request.URL, string(body)
	return p
}

func (p *page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.text)
	if match == nil {
		p.t.Fatalf("no %s at %s:\n%s", pattern, p.address, p.text)
	}
	address, err := p.address.Parse(html.UnescapeString(match[1]))
	harness.Must(p.t, err)
	return address.String()
}

func (p *page) choose(connector string) *page {
	p.t.Helper()
	return p.load(p.client.Get(p.find(`href="([^"]*/auth/` + connector + `\?[^"]*)"`)))
}

func (p *page) submit(values url.Values) *page {
	p.t.Helper()
	return p.load(p.client.PostForm(p.find(`<form[^>]* action="([^"]*)"`), values))
}

func (p *page) signIn(login, password string) *page {
	p.t.Helper()
	return p.submit(url.Values{"login": {login}, "password": {password}})
}
