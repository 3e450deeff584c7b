package gitserver

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentlab/agentlab/test/harness"
)

// SSH is a real sshd that lets some keys in, as the user who runs the tests.
type SSH struct {
	// Base, followed by a repository's absolute path, is its URL.
	Base string
	// Host is how known_hosts names the server, and KnownHosts its line there.
	Host, KnownHosts string
}

// NewKey returns an ed25519 key from ssh-keygen, and the line for authorized_keys.
func NewKey(t testing.TB, passphrase string) (private, public string) {
	t.Helper()
	sh := harness.NewShell(t)
	sh.Run("ssh-keygen -q -t ed25519 -a 1 -f key -N", passphrase)
	return sh.Run("cat key") + "\n", sh.Run("cat key.pub") + "\n"
}

// StartSSH serves until the test ends.
func StartSSH(t testing.TB, authorized ...string) *SSH {
	t.Helper()
	sh := harness.NewShell(t)
	me, err := user.Current()
	harness.Must(t, err)
	port, err := harness.FreePort()
	harness.Must(t, err)
	private, public := NewKey(t, "")
	// A client prefers this kind of host key, which KnownHosts does not have.
	sh.Run("ssh-keygen -q -t ecdsa -f other -N", "")
	pam := "no"
	if os.Getuid() == 0 {
		pam = "yes"
	}
	address := fmt.Sprint("127.0.0.1:", port)
	config := sh.Write("sshd_config", strings.Join([]string{
		"ListenAddress " + address, "HostKey " + sh.Write("host", private), "HostKey " + filepath.Join(sh.Dir, "other"),
		"AuthorizedKeysFile " + sh.Write("authorized", strings.Join(authorized, "")),
		"StrictModes no", "PasswordAuthentication no", "KbdInteractiveAuthentication no", "UsePAM " + pam, "PidFile none", "",
	}, "\n"))
	server := exec.CommandContext(t.Context(), "/usr/sbin/sshd", "-D", "-f", config)
	harness.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	harness.Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	host := fmt.Sprintf("[127.0.0.1]:%d", port)
	return &SSH{Base: "ssh://" + me.Username + "@" + address, Host: host, KnownHosts: host + " " + public}
}
