package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/agentlab/agentlab/pkg/identity"
	"github.com/agentlab/agentlab/pkg/lab/addon"
	"github.com/agentlab/agentlab/pkg/lab/config"
	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/lab/loopback"
	"github.com/agentlab/agentlab/pkg/lab/manifest"
	"github.com/agentlab/agentlab/pkg/lab/pki"
	"github.com/agentlab/agentlab/pkg/lab/render"
)

// startTimeout is for a machine under heavy load. A failure is seen at once.
const startTimeout = 3 * time.Minute

func (c *change) start(ctx context.Context) error {
	if err := c.spawn(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	var early sync.WaitGroup
	defer early.Wait()
	defer cancel()
	// The sign-in's bcrypt can run while the API server builds itself.
	early.Go(func() { _, _ = c.Lab.Token(ctx, c.Lab.Config.Users[0].Username) })

	for {
		err := c.configureDex(ctx)
		if timeout, ok := errors.AsType[net.Error](err); !ok || !timeout.Timeout() || ctx.Err() != nil {
			return err
		}
	}
}

// restart makes the API server forget keys that it was told to keep for longer.
func (c *change) restart(ctx context.Context) error {
	if err := embedded.Stop(ctx, c.Lab.Folder); err != nil {
		return err
	}
	return c.start(ctx)
}

// dexConfig keeps a retired key for as long as any token of it may last.
func (l *Lab) dexConfig() identity.DexConfig {
	dex := render.Dex(l.Config, l.Ports.Dex)
	dex.KeepRetiredKeys = int(time.Duration(l.LongestLifetime).Seconds())
	return dex
}

func (c *change) spawn() error {
	lab := c.Lab
	program, err := embedded.FindProgram(embedded.ServerName, c.Plugin)
	if err != nil {
		return err
	}
	// A stopped lab keeps its claim to its ports, so that its issuer stays the same.
	reserved := []int{lab.Config.DexPort, lab.Config.APIServerPort}
	for _, name := range Names(lab.Folder.Home()) {
		if other, err := Open(lab.Folder.Home().Lab(name)); err == nil && name != lab.Name() {
			reserved = append(reserved, other.Ports.Dex, other.Ports.APIServer)
		}
	}
	defaults := embedded.Ports{Dex: config.DefaultDexPort, APIServer: config.DefaultAPIServerPort}
	if c.Throwaway {
		defaults = embedded.Ports{}
	}
	dex, err := loopback.PortChoice{
		Key: "dexPort", Fixed: lab.Config.DexPort, Remembered: lab.Ports.Dex, Default: defaults.Dex, Reserved: reserved, BothStacks: true,
	}.Listen()
	if err != nil {
		return err
	}
	defer dex.Close()
	apiServer, err := loopback.PortChoice{
		Key: "apiServerPort", Fixed: lab.Config.APIServerPort, Remembered: lab.Ports.APIServer, Default: defaults.APIServer, Reserved: reserved,
	}.Listen()
	if err != nil {
		return err
	}
	defer apiServer.Close()

	lab.Ports = embedded.Ports{Dex: dex.Port(), APIServer: apiServer.Port()}
	if c.old == nil {
		if err := lab.save(); err != nil {
			return err
		}
	}
	if err := pki.Ensure(lab.Folder, time.Now()); err != nil {
		return err
	}
	spec := embedded.Spec{Lab: lab.Folder, Dex: lab.dexConfig(), Tethered: c.Throwaway, AuditLog: c.AuditLog}
	c.server, err = embedded.Start(program, spec, apiServer, dex)
	return err
}

// configureDex saves the configuration only once Dex has it. The other way
// round, a token with a person's old groups could be cached as their new one.
func (c *change) configureDex(ctx context.Context) error {
	control, err := c.Lab.Control()
	if err != nil {
		return err
	}
	if err := control.ConfigureDex(ctx, c.Lab.dexConfig()); err != nil {
		return err
	}
	return c.Lab.save()
}

func (c *change) applyOwn(ctx context.Context) error {
	files, err := c.Lab.render()
	if err != nil {
		return err
	}
	own, err := c.Lab.writeState(files)
	if err != nil {
		return err
	}
	if c.applier, err = manifest.NewApplier(ctx, c.Lab.Admin()); err != nil {
		return err
	}
	left, err := c.Lab.applyOwn(ctx, c.applier, own, c.Objects, c.restore)
	if err != nil {
		return err
	}
	var refused []error
	for _, reason := range left {
		if errors.Is(reason, manifest.ErrEdited) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%v; '%s' restores it", reason, commandFor("reload", c.Lab.Name())))
		} else {
			refused = append(refused, reason)
		}
	}
	// One webhook that is down refuses them all.
	if len(refused) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the cluster refused %d of the lab's own objects; %v", len(refused), refused[0]))
	}
	warnings, err := c.settle(ctx)
	c.Warnings = append(c.Warnings, warnings...)
	return err
}

func (c *change) applyUsers(ctx context.Context) error {
	if err := c.Lab.applyUsers(ctx, c.applier, c.Objects); err != nil {
		return err
	}
	_, err := c.settle(ctx)
	return err
}

func (c *change) settle(ctx context.Context) (warnings []string, err error) {
	control, err := c.Lab.Control()
	if err != nil {
		return nil, err
	}
	plan, err := addon.Plan(c.Lab.Config)
	if err != nil {
		return nil, err
	}
	return control.Settle(ctx, plan)
}

// signIn proves the whole path for one person. Dex took the others in the same
// configuration, with hashes that were checked against their passwords.
func (c *change) signIn(ctx context.Context) error {
	token, err := c.Lab.Token(ctx, c.Lab.Config.Users[0].Username)
	if err != nil {
		return err
	}
	if _, err = identity.Review(ctx, c.Lab.Admin(), token.Raw); err == nil {
		return nil
	}
	verifier, err := c.Lab.Verifier()
	if err != nil {
		return err
	}
	if _, err := verifier.Explain(ctx, token); err != nil {
		return err
	}
	c.Warnings = append(c.Warnings, "the API server refuses new tokens until it fetches Dex's keys again; see dex.jwksMaxAge")
	return nil
}
