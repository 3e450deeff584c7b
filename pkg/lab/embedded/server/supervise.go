package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/agentlab/agentlab/pkg/lab/embedded"
	"github.com/agentlab/agentlab/pkg/lab/folder"
)

// addonSet starts and stops the services of add-ons.
type addonSet struct {
	life   context.Context
	lab    folder.Folder
	issuer string
	admin  *rest.Config
	certs  *certificates

	mu      sync.Mutex
	running map[string]*runningAddon
}

// runningAddon's services end together when one fails, and the next `up` or
// `reload` starts them again.
type runningAddon struct {
	life     context.Context
	end      context.CancelCauseFunc
	services sync.WaitGroup
}

func (a *runningAddon) stop() {
	a.end(nil)
	a.services.Wait()
}

// run returns when exactly the wanted add-ons serve.
func (s *addonSet) run(ctx context.Context, wanted []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, addon := range s.running {
		if !slices.Contains(wanted, name) || addon.life.Err() != nil {
			addon.stop()
			delete(s.running, name)
		}
	}
	for _, name := range wanted {
		if s.running[name] != nil {
			continue
		}
		services, ok := servicesOf()[name]
		if !ok {
			return fmt.Errorf("this server is older than the add-on %s; run 'kubectl agentlab down', then 'up'", name)
		}
		addon := &runningAddon{}
		addon.life, addon.end = context.WithCancelCause(s.life)
		for _, service := range services {
			if err := s.start(ctx, addon, service); err != nil {
				addon.stop()
				return fmt.Errorf("starting %s: %w", service.Name, err)
			}
		}
		s.running[name] = addon
	}
	return nil
}

func (s *addonSet) start(ctx context.Context, addon *runningAddon, service Service) (err error) {
	ready := make(chan struct{})
	env := Environment{
		Issuer: s.issuer,
		TLS:    s.certs.config(),
		Log:    slog.New(slog.NewTextHandler(os.Stderr, nil)).With("part", service.Name),
		Ready:  sync.OnceFunc(func() { close(ready) }),
	}
	if env.CA, err = os.ReadFile(s.lab.CA()); err != nil {
		return err
	}
	if env.Config, err = service.actingAs(addon.life, s.admin); err != nil {
		return err
	}
	if env.Listeners, env.Endpoints, err = s.listen(service); err != nil {
		return err
	}
	addon.services.Go(func() {
		defer closeAll(env.Listeners)
		if err := service.Run(addon.life, env); addon.life.Err() == nil {
			env.Log.Error("stopped", "err", err)
			addon.end(errors.Join(errors.New("it stopped"), err))
		}
	})
	select {
	case <-ready:
		return nil
	case <-addon.life.Done():
		return context.Cause(addon.life)
	case <-ctx.Done():
		return errors.New("it is not ready; see 'kubectl agentlab logs'")
	}
}

func (s *addonSet) listen(service Service) (map[string]net.Listener, map[string]string, error) {
	ports, err := embedded.ReadEndpoints(s.lab)
	if err != nil {
		return nil, nil, err
	}
	listeners := map[string]net.Listener{}
	for name, standard := range service.Ports {
		bound, err := embedded.PortChoice{Key: name, Remembered: ports[name], Default: standard, Reserved: slices.Collect(maps.Values(ports))}.Listen()
		if err != nil {
			closeAll(listeners)
			return nil, nil, err
		}
		listeners[name], ports[name] = bound[0], bound.Port()
	}
	if err := ports.Write(s.lab); err != nil {
		closeAll(listeners)
		return nil, nil, err
	}
	return listeners, ports.Addresses(), nil
}

func closeAll(listeners map[string]net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}
