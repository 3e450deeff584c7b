package lab

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/discovery"

	"github.com/agentlab/agentlab/pkg/lab/addon"
	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/lab/folder"
	"github.com/agentlab/agentlab/pkg/lab/loopback"
)

// The states of a lab.
const (
	Running = "running"
	Stopped = "stopped"
	Damaged = "damaged"
)

// Status describes a lab.
type Status struct {
	Name      string        `json:"name"`
	State     string        `json:"state"`
	PID       int           `json:"pid,omitempty"`
	Started   time.Time     `json:"started,omitzero"`
	Version   string        `json:"version,omitempty"`
	APIServer string        `json:"apiServer,omitempty"`
	Issuer    string        `json:"issuer,omitempty"`
	Folder    folder.Folder `json:"folder"`
	Config    string        `json:"config,omitempty"`
	Tenants   bool          `json:"tenants"`
	Users     []Person      `json:"users,omitempty"`
	Addons    []string      `json:"addons,omitempty"`
	// Endpoints has the addresses of the add-ons, by name.
	Endpoints map[string]string `json:"endpoints,omitempty"`
	NotCalled []Backend         `json:"notCalled,omitempty"`
}

// Person is a user without their password.
type Person struct {
	Username string   `json:"username"`
	Email    string   `json:"email"`
	Groups   []string `json:"groups"`
	Context  string   `json:"context"`
}

// List describes every lab in home, without asking their servers.
func List(ctx context.Context, home folder.Home) ([]Status, error) {
	all := []Status{}
	for _, name := range Names(home) {
		status := Status{Name: name, State: Damaged, Folder: home.Lab(name)}
		if lab, err := Open(home.Lab(name)); err == nil {
			if status, err = lab.describe(ctx); err != nil {
				return nil, err
			}
		}
		all = append(all, status)
	}
	return all, nil
}

// Status describes the lab, and asks its server if it runs.
func (l *Lab) Status(ctx context.Context) (Status, error) {
	status, err := l.describe(ctx)
	if err != nil || status.State != Running {
		return status, err
	}
	client, err := discovery.NewDiscoveryClientForConfig(l.Admin())
	if err != nil {
		return status, err
	}
	version, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return status, fmt.Errorf("the server, process %d, does not answer: %w\nSee '%s'", status.PID, err, commandFor("logs", l.Name()))
	}
	status.Version = version.GitVersion
	status.NotCalled, err = l.podBackends(ctx)
	return status, err
}

func (l *Lab) describe(ctx context.Context) (Status, error) {
	status := Status{
		Name: l.Name(), State: Stopped, APIServer: l.Server(), Issuer: l.IssuerURL(), Folder: l.Folder,
		Config: l.Source, Tenants: l.Config.Platform.HasTenants(), Addons: l.Config.Addons,
	}
	for _, user := range l.Config.Users {
		status.Users = append(status.Users, Person{user.Username, user.Email, append([]string{}, user.Groups...), l.Context(user.Username)})
	}
	process, err := embedded.Find(ctx, l.Folder)
	if process == nil {
		return status, err
	}
	status.State, status.PID, status.Started = Running, process.PID, process.Started.Truncate(time.Second)
	status.Endpoints, err = l.Endpoints()
	return status, err
}

// Endpoints returns the host:port of each endpoint of the installed add-ons.
func (l *Lab) Endpoints() (map[string]string, error) {
	recorded, err := loopback.ReadEndpoints(l.Folder)
	return recorded.Only(addon.Ports(l.Config.Addons...)).Addresses(), err
}
