// Package workload fills a cluster with ordinary objects, for the mirror's benchmarks.
package workload

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/agentlab/agentlab/test/harness"
)

// Namespaces is how many the objects are spread over.
const Namespaces = 20

// NamespaceOf returns the namespace of the object with a number.
func NamespaceOf(n int) string { return fmt.Sprintf("load-%02d", n/20%Namespaces) }

// Settings is 1.5 KB that compresses about as well as real configuration.
func Settings(n int) string {
	var text strings.Builder
	for line := range 30 {
		digest := sha256.Sum256(fmt.Append(nil, n, line))
		fmt.Fprintf(&text, "feature.option.%02d = %x\n", line, digest[:14])
	}
	return text.String()
}

// ConfigMap is a Shape.
func ConfigMap(n int) (path, body string) {
	return "/api/v1/namespaces/%s/configmaps", fmt.Sprintf(`"data": {"settings": %q}`, Settings(n))
}

// Secret is a Shape.
func Secret(n int) (path, body string) {
	return "/api/v1/namespaces/%s/secrets", fmt.Sprintf(`"stringData": {"settings": %q}`, Settings(n))
}

// Ordinary gives 60% ConfigMaps, 25% Deployments of two containers, and 15% Services.
func Ordinary(n int) (path, body string) {
	labels := fmt.Sprintf(`{"app": "app-%d"}`, n)
	container := func(name string, port int) string {
		probe := fmt.Sprintf(`{"httpGet": {"path": "/health", "port": %d}, "initialDelaySeconds": 3}`, port)
		return fmt.Sprintf(`{"name": %q, "image": "example.com/%[1]s:2.%d", "ports": [{"containerPort": %d}],
			"livenessProbe": %s, "readinessProbe": %[4]s,
			"env": [{"name": "MODE", "value": "live"}, {"name": "SHARD", "value": "shard-%[2]d"}, {"name": "LISTEN", "value": ":%[3]d"},
				{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
			"resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}}}`, name, n, port, probe)
	}
	switch share := n % 20; {
	case share < 12:
		return ConfigMap(n)
	case share < 17:
		return "/apis/apps/v1/namespaces/%s/deployments", fmt.Sprintf(
			`"spec": {"replicas": 0, "selector": {"matchLabels": %s}, "template": {"metadata": {"labels": %[1]s}, "spec": {"containers": [%s, %s]}}}`,
			labels, container("main", 8000), container("proxy", 8001))
	default:
		return "/api/v1/namespaces/%s/services", fmt.Sprintf(`"spec": {"clusterIP": "None", "selector": %s, "ports": [{"name": "web", "port": 80, "targetPort": 8000}]}`, labels)
	}
}

// Shape gives an object's API path, with %s for its namespace, and its fields as JSON.
type Shape func(n int) (path, body string)

// Client returns one that nothing slows down.
func Client(config *rest.Config) rest.Interface {
	config = rest.CopyConfig(config)
	config.QPS, config.DisableCompression, config.Timeout = -1, true, 5*time.Minute
	return discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
}

// Load creates the objects numbered from..to, each called object-N.
func Load(t testing.TB, client rest.Interface, from, to int, shape Shape) {
	var creators errgroup.Group
	creators.SetLimit(8)
	for n := from; n < to; n++ {
		creators.Go(func() error {
			path, body := shape(n)
			return post(t, client, fmt.Sprintf(path, NamespaceOf(n)),
				fmt.Sprintf(`{"metadata": {"name": "object-%d", "labels": {"app": "app-%[1]d", "tier": "tier-%d"}}, %s}`, n, n%3, body))
		})
	}
	harness.Must(t, creators.Wait())
}

// MakeNamespaces comes before Load.
func MakeNamespaces(t testing.TB, client rest.Interface) {
	for n := range Namespaces {
		harness.Must(t, post(t, client, "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q}}`, NamespaceOf(n*20))))
	}
}

func post(t testing.TB, client rest.Interface, path, body string) error {
	return client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(t.Context()).Error()
}
