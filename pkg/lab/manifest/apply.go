package manifest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	fieldManager = "agentlab"
	parallel     = 16
)

// Applier writes objects to one cluster with server-side apply.
type Applier struct {
	client    dynamic.Interface
	discovery discovery.DiscoveryInterfaceWithContext
	mapper    meta.RESTMapper
}

// NewApplier reads the kinds that the cluster serves.
func NewApplier(ctx context.Context, config *rest.Config) (a *Applier, err error) {
	a = &Applier{}
	if a.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	if a.discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return nil, err
	}
	return a, a.discover(ctx)
}

// Outcome says what became of the objects given to Apply.
type Outcome struct {
	Applied []Object
	// Kept lists the objects that someone else has edited, and that were left so.
	Kept []ID
}

// Apply writes objects, definitions and namespaces first. Where someone else has
// changed a field, force decides whether the object is overwritten. The outcome
// is valid even with an error.
func (a *Applier) Apply(ctx context.Context, objects []Object, force func(Object) bool) (Outcome, error) {
	var outcome Outcome
	if err := a.Resolve(objects); err != nil {
		return outcome, err
	}
	objects = Latest(objects)
	done := make([]bool, len(objects))
	var failure error
	var kept sync.Mutex
	for stage := 0; stage < stages && failure == nil; stage++ {
		var group errgroup.Group
		group.SetLimit(parallel)
		for i, object := range objects {
			if stageOf(object.ID()) != stage {
				continue
			}
			group.Go(func() error {
				err := a.apply(ctx, object, force(object))
				done[i] = err == nil
				if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
					kept.Lock()
					defer kept.Unlock()
					outcome.Kept = append(outcome.Kept, object.ID())
				} else if err != nil {
					return fmt.Errorf("%s: %s: %w", object.Source, object.ID(), err)
				}
				return nil
			})
		}
		if failure = group.Wait(); failure == nil && stage == 0 {
			failure = a.awaitKinds(ctx, objects)
		}
	}
	for i, object := range objects {
		if done[i] {
			outcome.Applied = append(outcome.Applied, object)
		}
	}
	return outcome, failure
}

const stages = 4

// stageOf orders objects so that each finds what admission looks up for it, and
// so that webhooks and policies do not judge the objects that they came with.
func stageOf(id ID) int {
	switch {
	case id.HoldsOthers():
		return 0
	case id.Group == "" && slices.Contains([]string{"Pod", "PersistentVolumeClaim", "Secret"}, id.Kind):
		return 2
	case id.Group == "admissionregistration.k8s.io":
		return 3
	default:
		return 1
	}
}

func (a *Applier) apply(ctx context.Context, object Object, force bool) error {
	client, err := a.resource(object.ID(), object.GroupVersionKind().Version)
	if err != nil {
		return err
	}
	body, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, object.GetName(), types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: fieldManager, Force: &force, FieldValidation: metav1.FieldValidationStrict})
	return err
}

// Delete removes an object, if it and its kind still exist.
func (a *Applier) Delete(ctx context.Context, id ID) error {
	client, err := a.resource(id)
	if err == nil {
		err = client.Delete(ctx, id.Name, metav1.DeleteOptions{})
	}
	if err == nil || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	return fmt.Errorf("removing %s: %w", id, err)
}

func (a *Applier) resource(id ID, version ...string) (dynamic.ResourceInterface, error) {
	mapping, err := a.mapper.RESTMapping(id.groupKind(), version...)
	if err != nil {
		return nil, err
	}
	return a.client.Resource(mapping.Resource).Namespace(id.Namespace), nil
}
