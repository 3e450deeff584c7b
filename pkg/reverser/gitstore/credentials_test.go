package gitstore

import (
	"testing"

	wire "github.com/go-git/go-git/v5/plumbing/transport"
)

// No connection is made here.
func TestCredentialsCrossTheNetworkOnlyEncrypted(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://git.invalid/a.git": true, "http://git.invalid/a.git": false, "http://[::1]:3000/a.git": true,
	} {
		endpoint, err := wire.NewEndpoint(url)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := (&Credentials{Password: "p"}).forHTTP(endpoint); (err == nil) != allowed {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestLocations(t *testing.T) {
	for _, c := range []struct {
		location, shown string
		url             bool
	}{
		{"https://token@git.invalid/a.git", "https://git.invalid/a.git", true},
		{"https://me:p@ss/word@git.invalid/a.git", "https://git.invalid/a.git", true},
		{"ssh://git@git.invalid/a.git", "ssh://git@git.invalid/a.git", true},
		{"git@git.invalid:org/a.git", "git@git.invalid:org/a.git", true},
		{`C:\state`, `C:\state`, false},
		{"./backup:old", "./backup:old", false},
	} {
		if shown, url := Redact(c.location), IsURL(c.location); shown != c.shown || url != c.url {
			t.Errorf("%s: shown as %s, URL %t", c.location, shown, url)
		}
	}
}
