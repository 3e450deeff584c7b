package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/lab/folder"
	"github.com/agentlab/agentlab/pkg/lab/kubeconfig"
	"github.com/agentlab/agentlab/pkg/lab/manifest"
)

// Options says what a lab should become.
type Options struct {
	Wish
	// Objects are the user's own manifests.
	Objects []manifest.Object
	// Kubeconfig names the files to merge the lab's contexts into. It may be empty.
	Kubeconfig kubeconfig.Files
	// Plugin is the path of kubectl-agentlab, which kubectl runs for credentials.
	Plugin string
	// Throwaway ends the server with the calling process, and leaves the default
	// ports to other labs.
	Throwaway bool
	// AuditLog has an embedded server that this call starts record every request.
	AuditLog bool
	// Step, if set, is given each named step to run, and may show it.
	Step func(name string, run func() error) error
}

// Outcome is what Up or Reload did.
type Outcome struct {
	Lab    *Lab
	Merged kubeconfig.Merged
	// Warnings are for the user.
	Warnings []string

	// server keeps a tethered server alive.
	server *embedded.Started
}

// Up makes the lab if it is new and starts it if it is stopped. It returns when
// people can sign in and RBAC is in force. An error that comes with an outcome
// left the lab running.
func Up(ctx context.Context, dir folder.Folder, options Options) (*Outcome, error) {
	if err := embedded.Supported(); err != nil {
		return nil, err
	}
	return (&change{Options: options}).run(ctx, dir)
}

// Reload puts a configuration in force on a running lab, with no restart unless
// jwksMaxAge is lowered. With restore, it also overwrites edits to the lab's own
// objects.
func Reload(ctx context.Context, dir folder.Folder, options Options, restore bool) (*Outcome, error) {
	return (&change{Options: options, reload: true, restore: restore}).run(ctx, dir)
}

// change is one run of Up or Reload.
type change struct {
	Options
	Outcome
	reload, restore bool

	// old is nil for a new lab.
	old     *Lab
	applier *manifest.Applier
}

type step struct {
	name string
	run  func(context.Context) error
}

func (c *change) run(ctx context.Context, dir folder.Folder) (*Outcome, error) {
	unlock, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	running, err := c.plan(ctx, dir)
	if err != nil {
		return nil, err
	}

	first := step{"Start etcd, the API server and Dex", c.start}
	switch {
	case running && c.Lab.Config.Dex.JWKSMaxAge < c.old.Config.Dex.JWKSMaxAge:
		first = step{"Restart, since jwksMaxAge is lower and the API server keeps keys by the old one", c.restart}
	case running:
		first = step{"Configure Dex", c.configureDex}
	}
	if err := c.take(ctx, first); err != nil {
		if fault := c.connectorFault(err); fault != nil {
			return nil, errors.Join(fault, c.undo(ctx, false))
		}
		return nil, errors.Join(err, c.undo(ctx, c.crashed()))
	}
	// From here on the lab stays up if something is refused, since the cause may be
	// an object that only a running lab lets the user mend.
	rest := []step{{"Apply the lab's manifests", c.applyOwn}, {"Sign in", c.signIn}}
	if len(c.Objects) > 0 {
		rest = append(rest, step{fmt.Sprintf("Apply your %d objects", len(c.Objects)), c.applyUsers})
	}
	refused := c.take(ctx, rest...)
	if ctx.Err() != nil || c.crashed() {
		return nil, errors.Join(cmp.Or(refused, ctx.Err(), errors.New("the server stopped")), c.undo(ctx, c.crashed()))
	}
	if err := c.take(context.WithoutCancel(ctx), step{"Write the kubeconfig", c.writeKubeconfigs}); err != nil {
		return nil, errors.Join(err, c.undo(ctx, false))
	}
	return &c.Outcome, refused
}

// plan finds every fault that can be found before anything changes.
func (c *change) plan(ctx context.Context, dir folder.Folder) (running bool, err error) {
	if c.old, err = Peek(dir); err != nil {
		return false, err
	}
	if c.old == nil && c.reload {
		return false, NotFoundError{dir}
	}
	c.Lab = &Lab{Folder: dir, Format: format}
	if c.old != nil {
		*c.Lab = *c.old
	}
	if c.File != nil {
		c.Lab.Source = c.File.Path
	}
	if c.Lab.Config, err = c.resolve(dir.Name(), c.old); err != nil {
		return false, err
	}
	c.Lab.LongestLifetime = max(c.Lab.LongestLifetime, c.Lab.Config.Dex.IDTokenLifetime)
	if _, err := c.Lab.render(); err != nil {
		return false, err
	}
	for _, files := range c.kubeconfigs() {
		if err := files.Check(c.Lab.entries(c.Plugin, nil, nil)); err != nil {
			return false, err
		}
	}

	process, err := embedded.Find(ctx, dir)
	if err != nil || process == nil {
		if err == nil && c.reload {
			err = c.Lab.stopped()
		}
		return false, err
	}
	c.Lab.Ports = process.Ports
	if want := c.Lab.Config; !slices.Contains([]int{0, process.Ports.Dex}, want.DexPort) || !slices.Contains([]int{0, process.Ports.APIServer}, want.APIServerPort) {
		return true, fmt.Errorf("the lab runs with dexPort %d and apiServerPort %d, and a new port needs a restart: run '%s', then 'up'",
			process.Ports.Dex, process.Ports.APIServer, commandFor("down", dir.Name()))
	}
	return true, nil
}

func (c *change) take(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		run := func() error { return c.explain(ctx, step.run(ctx)) }
		if c.Step != nil {
			inner := run
			run = func() error { return c.Step(step.name, inner) }
		}
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

// explain replaces the error of a broken connection with the reason why the
// server stopped. The connection breaks a moment before the exit is seen.
func (c *change) explain(ctx context.Context, err error) error {
	if err == nil || c.server == nil || ctx.Err() != nil {
		return err
	}
	select {
	case <-c.server.Exited().Done():
		return context.Cause(c.server.Exited())
	case <-time.After(300 * time.Millisecond):
		return err
	}
}

// connectorFault places Dex's refusal of a connector in the file. Only Dex knows
// a connector's keys, so this is the one fault that plan cannot find.
func (c *change) connectorFault(err error) error {
	for i, connector := range c.Lab.Config.Connectors {
		name := "connector " + connector.ID + ": "
		if _, cause, ok := strings.Cut(err.Error(), name); ok && c.File != nil {
			cause, _, _ = strings.Cut(cause, "\n")
			return c.File.ErrorAt(fmt.Sprintf("connectors.%d.config", i), errors.New(name+cause))
		}
	}
	return nil
}

func (c *change) crashed() bool { return c.server != nil && c.server.Exited().Err() != nil }

// undo stops a server that this change started, and removes a lab that it made,
// unless the server's log is needed.
func (c *change) undo(ctx context.Context, keepLog bool) error {
	if c.server != nil {
		if err := c.server.Stop(ctx); err != nil {
			return err
		}
	}
	if c.old == nil && !keepLog {
		return erase(c.Lab.Folder)
	}
	return nil
}
