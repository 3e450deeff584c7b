package gitstore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	wire "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
)

const dialTimeout = 30 * time.Second

// Credentials open a Git server.
type Credentials struct {
	SSHKey, Passphrase string
	// KnownHosts must hold the server's key.
	KnownHosts         string
	Username, Password string
	BearerToken        string
	// CA holds certificates to trust besides the system's.
	CA string
	// AllowHTTP lets a password or a token go over http://.
	AllowHTTP bool
	// AllowUnknownHost takes any host key if KnownHosts is empty.
	AllowUnknownHost bool
}

// CredentialsFrom reads a Secret's data, with the key names of Kubernetes, of
// Flux or of Argo CD. An empty value counts as absent.
func CredentialsFrom(data map[string][]byte) (*Credentials, error) {
	first := func(keys ...string) (value string) {
		for _, key := range keys {
			value = cmp.Or(value, string(data[key]))
		}
		return value
	}
	// A Secret that was made from a file ends in a line break.
	line := func(keys ...string) string { return strings.TrimRight(first(keys...), "\r\n") }
	c := &Credentials{
		SSHKey:      first("ssh-privatekey", "identity", "sshPrivateKey"),
		Passphrase:  line("ssh-password", "password"),
		KnownHosts:  first("known_hosts"),
		Username:    line("username"),
		Password:    line("password"),
		BearerToken: line("bearerToken"),
		CA:          first("ca.crt"),
	}
	switch {
	case c.SSHKey != "" || c.Password != "":
	case c.Username != "":
		return nil, errors.New("it has a username but no password")
	case c.BearerToken == "":
		return nil, errors.New("it has none of the keys ssh-privatekey, identity, sshPrivateKey, password and bearerToken")
	}
	return c, nil
}

func (c *Credentials) forHTTP(endpoint *wire.Endpoint) (wire.AuthMethod, error) {
	host := strings.Trim(endpoint.Host, "[]")
	if endpoint.Protocol == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("the credentials would cross the network unencrypted; use an https:// URL")
	}
	username := cmp.Or(c.Username, endpoint.User)
	endpoint.User, endpoint.Password, endpoint.CaBundle = "", "", []byte(c.CA)
	switch {
	case c.Password != "":
		return &githttp.BasicAuth{Username: username, Password: c.Password}, nil
	case c.BearerToken != "":
		return &githttp.TokenAuth{Token: c.BearerToken}, nil
	}
	return nil, errors.New("the credentials are an SSH key; use an SSH URL")
}

func (c *Credentials) forSSH(endpoint *wire.Endpoint, scratch string) (wire.AuthMethod, error) {
	if c.SSHKey == "" {
		return nil, errors.New("the credentials hold no SSH key; use an https:// URL")
	}
	key, err := gitssh.NewPublicKeys(cmp.Or(endpoint.User, "git"), []byte(c.SSHKey), c.Passphrase)
	if err != nil {
		return nil, fmt.Errorf("the SSH key cannot be read: %w", err)
	}
	if strings.TrimSpace(c.KnownHosts) == "" {
		return nil, errors.New("no host key is known; add known_hosts to the Secret, from 'ssh-keyscan HOST'")
	}
	// The parser reads only files.
	file := filepath.Join(scratch, "known_hosts")
	if err := os.WriteFile(file, []byte(c.KnownHosts), 0o600); err != nil {
		return nil, err
	}
	known, err := gitssh.NewKnownHostsDb(file)
	if err != nil {
		return nil, fmt.Errorf("known_hosts cannot be read: %s", strings.ReplaceAll(err.Error(), file+":", "line "))
	}
	key.HostKeyCallback = known.HostKeyCallback()
	// Otherwise the server may offer a kind of key that known_hosts lacks.
	key.HostKeyAlgorithms = known.HostKeyAlgorithms(net.JoinHostPort(strings.Trim(endpoint.Host, "[]"), strconv.Itoa(cmp.Or(endpoint.Port, 22))))
	return impatient{key}, nil
}

// impatient gives up on a server that does not answer.
type impatient struct{ *gitssh.PublicKeys }

func (a impatient) ClientConfig() (*ssh.ClientConfig, error) {
	config, err := a.PublicKeys.ClientConfig()
	if err == nil {
		config.Timeout = dialTimeout
	}
	return config, err
}
