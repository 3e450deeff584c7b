package configserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/agentlab/agentlab/pkg/services/configapi"
)

// Announcement is what configclient.Find learns of a replica.
type Announcement struct {
	// Address is the HOST:PORT at which clients reach this very replica.
	Address string
	// CA is the PEM that verifies it, or empty for the system's CAs.
	CA string
}

// keep holds a Lease until ctx ends, and calls announced after the first write.
func (a Announcement) keep(ctx context.Context, cluster *rest.Config, log *slog.Logger, announced func()) error {
	if a.Address == "" {
		announced()
		return nil
	}
	client, err := coordinationclient.NewForConfig(cluster)
	if err != nil {
		return err
	}
	leases := client.Leases(configapi.Namespace)
	name := fmt.Sprintf("configstream-%.6x", sha256.Sum256([]byte(a.Address)))
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = leases.Delete(ctx, name, metav1.DeleteOptions{}) // If this fails, the next replica to start does it.
	}()

	if err := a.renew(ctx, leases, name); err != nil && ctx.Err() == nil {
		return fmt.Errorf("advertising %s in a Lease: %w", a.Address, err)
	}
	announced()
	deleteAbandoned(ctx, leases)
	for {
		select {
		case <-time.After(configapi.LeaseDuration / 3):
		case <-ctx.Done():
			return nil
		}
		if err := a.renew(ctx, leases, name); err != nil && ctx.Err() == nil {
			log.Warn("cannot renew the Lease", "err", err)
		}
	}
}

func (a Announcement) renew(ctx context.Context, leases coordinationclient.LeaseInterface, name string) error {
	lease := coordinationapply.Lease(name, configapi.Namespace).
		WithLabels(map[string]string{configapi.ReplicaLabel: "true"}).
		WithAnnotations(map[string]string{configapi.AddressAnnotation: a.Address, configapi.CAAnnotation: a.CA}).
		WithSpec(coordinationapply.LeaseSpec().
			WithHolderIdentity(a.Address).
			WithLeaseDurationSeconds(int32(configapi.LeaseDuration.Seconds())).
			WithRenewTime(metav1.NowMicro()))
	_, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "configstream", Force: true})
	return err
}

// deleteAbandoned tidies up after replicas that were killed. Clients pass over
// their Leases anyway, so a failure here does no harm.
func deleteAbandoned(ctx context.Context, leases coordinationclient.LeaseInterface) {
	list, err := leases.List(ctx, metav1.ListOptions{LabelSelector: configapi.ReplicaLabel})
	if err != nil {
		return
	}
	for _, lease := range list.Items {
		if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) > configapi.LeaseDuration {
			_ = leases.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
		}
	}
}
