//go:build full

package identity_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/agentlab/agentlab/test/harness"
	"github.com/agentlab/agentlab/test/harness/chromium"
)

// Set AGENTLAB_SCREENSHOT to a path to keep a picture of the page.
func TestTheLoginPageWorksInChromium(t *testing.T) {
	t.Parallel()
	sh := up(t, "")
	address, finish := startLogin(t, sh, "kubectl agentlab login --no-browser")

	ca, err := os.ReadFile(sh.Lab().Folder.CA())
	harness.Must(t, err)
	ctx, cancel := context.WithTimeout(chromium.Start(t, sh.Lab().IssuerURL(), ca), 3*time.Minute)
	defer cancel()

	harness.Must(t, chromedp.Do(ctx,
		chromedp.Navigate(address),
		chromedp.SendKeys(chromedp.CSS("#login"), "dev@lab.local"),
		chromedp.SendKeys(chromedp.CSS("#password"), "password")))
	styled, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`[...document.styleSheets].some(s => s.cssRules.length) && [...document.images].every(i => i.naturalWidth)`))
	if !styled {
		t.Errorf("the page's styles or images did not load: %v", err)
	}
	if path := os.Getenv("AGENTLAB_SCREENSHOT"); path != "" {
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		harness.Must(t, errors.Join(err, os.WriteFile(path, picture, 0o600)))
	}
	harness.Must(t, chromedp.Do(ctx, chromedp.Click(chromedp.CSS("#submit-login"))))
	_, err = finish()
	harness.Must(t, err)
	harness.Contains(t, sh.Run(whoAmI), "oidc:dev@lab.local")
}

func TestKubeloginGetsATokenThatTheLabAccepts(t *testing.T) {
	t.Parallel()
	sh := up(t, "")
	lab := sh.Lab()
	type credential struct{ Status struct{ Token string } }
	token := decode[credential](t, sh.Run("kubelogin get-token --oidc-client-id kubernetes --oidc-client-secret kubernetes-lab-secret"+
		" --oidc-extra-scope email --oidc-extra-scope groups --grant-type password --username viewer@lab.local --password password",
		"--oidc-issuer-url", lab.IssuerURL(), "--certificate-authority", lab.Folder.CA())).Status.Token
	harness.Contains(t, sh.Run("kubectl auth whoami --token", token), "oidc:viewer@lab.local", "oidc:viewers")

	// Its browser flow, as the docs give it.
	port, err := harness.FreePort()
	harness.Must(t, err)
	address, finish := startLogin(t, sh, "kubelogin get-token --oidc-client-id agentlab --oidc-extra-scope email,groups,audience:server:client_id:kubernetes --skip-open-browser",
		"--listen-address", fmt.Sprintf("127.0.0.1:%d", port), "--oidc-issuer-url", lab.IssuerURL(), "--certificate-authority", lab.Folder.CA())
	open(t, sh, address).signIn("dev@lab.local", "password")
	output, err := finish()
	harness.Must(t, err)
	harness.Contains(t, sh.Run("kubectl auth whoami --token", decode[credential](t, output).Status.Token), "oidc:dev@lab.local", "oidc:developers")
}

func TestSomeoneAddedToLDAPSignsInWithTheirGroups(t *testing.T) {
	t.Parallel()
	sh := harness.NewShell(t)
	port, err := harness.FreePort()
	harness.Must(t, err)
	server := fmt.Sprintf("ldap://127.0.0.1:%d", port)
	harness.Must(t, os.Mkdir(filepath.Join(sh.Dir, "directory"), 0o700))
	sh.Start("slapd -d 0 -h", server, "-f", sh.Write("slapd.conf", `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
directory directory
suffix dc=example,dc=org
rootdn cn=admin,dc=example,dc=org
rootpw pa$$word
`))
	add := func(entries string) error {
		result := sh.Try("ldapadd -x -D cn=admin,dc=example,dc=org -w pa$$word -H", server, "-f", sh.Write("entries.ldif", entries))
		if result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	}
	harness.Eventually(t, func() error {
		return add("dn: dc=example,dc=org\nobjectClass: dcObject\nobjectClass: organization\no: Example\n")
	})

	example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "ldap.yaml"))
	harness.Must(t, err)
	sh.Write("agentlab.yaml", strings.Replace(string(example), "127.0.0.1:3890", fmt.Sprintf("127.0.0.1:%d", port), 1))
	sh.Run("kubectl agentlab up")
	address, finish := startLogin(t, sh, "kubectl agentlab login --no-browser")
	form := open(t, sh, address).choose("ldap").signIn("new@example.org", "sesame")
	harness.Contains(t, form.text, "Invalid")

	harness.Must(t, add(`dn: cn=new,dc=example,dc=org
objectClass: inetOrgPerson
sn: new
mail: new@example.org
userPassword: sesame

dn: cn=viewers,dc=example,dc=org
objectClass: groupOfNames
member: cn=new,dc=example,dc=org
`))
	form.signIn("new@example.org", "sesame")
	_, err = finish()
	harness.Must(t, err)
	harness.Contains(t, sh.Run(whoAmI), "oidc:new@example.org", "oidc:viewers")
	sh.Run("kubectl --context agentlab-login get namespaces")
}
