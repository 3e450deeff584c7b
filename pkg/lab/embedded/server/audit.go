package server

import (
	"github.com/agentlab/agentlab/pkg/lab/addon"
	"github.com/agentlab/agentlab/pkg/reverser/audit/auditconfig"
)

// sendAudit sends the API server's audit events to an add-on that has the
// endpoint for them, for as long as it lives.
func (s *addonSet) sendAudit(running *runningAddon) error {
	listener := running.listeners[addon.AuditEndpoint]
	if listener == nil {
		return nil
	}
	authority, err := auditconfig.Ensure(s.lab.AuditAuthority())
	if err != nil {
		return err
	}
	kubeconfig, err := authority.Kubeconfig(listener.Addr().String(), auditconfig.LocalRoute)
	if err != nil {
		return err
	}
	running.services.Go(func() {
		<-running.life.Done()
		_ = s.plane.SendAudit(nil) // Stopping cannot fail.
	})
	return s.plane.SendAudit(kubeconfig)
}
