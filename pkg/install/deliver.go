package install

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/agentlab/agentlab/pkg/image"
)

// Nodes is what an image has to fit.
type Nodes struct {
	// Archs has each Linux node's architecture once.
	Archs []string
	// Kind is nil unless kind made the cluster.
	Kind *image.KindCluster
}

// Nodes looks at the cluster's nodes.
func (c *Cluster) Nodes(ctx context.Context) (found Nodes, err error) {
	list, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: corev1.LabelOSStable + "=linux", ResourceVersion: "0"})
	if err != nil {
		return found, forAdministrators(err)
	}
	for _, node := range list.Items {
		if arch := node.Status.NodeInfo.Architecture; arch != "" && !slices.Contains(found.Archs, arch) {
			found.Archs = append(found.Archs, arch)
		}
		if kind, ok := image.KindClusterOf(node.Spec.ProviderID); ok {
			found.Kind = &kind
		}
	}
	return found, nil
}

// Delivery makes a program's image, and takes it to where nodes can run it.
type Delivery struct {
	Finder image.Finder
	// Nodes with no architecture stand for this machine's.
	Nodes Nodes
	// PushTo is a registry. Without one, the image is loaded into the nodes of kind.
	PushTo string
}

// ErrNoRegistry says that the nodes can get an image only from a registry.
var ErrNoRegistry = errors.New("this is no kind cluster, so its nodes need a registry: give --push-to REGISTRY to make the image and push it there, or --image for a published one")

// Build makes the image, and takes it nowhere.
func (d Delivery) Build(ctx context.Context, program image.Program) (*image.Image, error) {
	archs := d.Nodes.Archs
	if len(archs) == 0 {
		archs = []string{runtime.GOARCH}
	}
	built, err := d.Finder.Image(ctx, program, archs...)
	if err != nil {
		return nil, fmt.Errorf("%w\nGive --image to use a published image", err)
	}
	return built, nil
}

// Deliver returns the name by which pods get the image.
func (d Delivery) Deliver(ctx context.Context, program image.Program) (string, error) {
	if d.PushTo == "" && d.Nodes.Kind == nil {
		return "", ErrNoRegistry
	}
	built, err := d.Build(ctx, program)
	if err != nil {
		return "", err
	}
	if d.PushTo != "" {
		return built.Push(ctx, d.PushTo, built.Tag())
	}
	nodes, err := d.Nodes.Kind.Nodes()
	if err != nil {
		return "", fmt.Errorf("%w; run this where the cluster runs, or give --push-to or --image", err)
	}
	return built.LocalName(), built.Load(ctx, nodes)
}
