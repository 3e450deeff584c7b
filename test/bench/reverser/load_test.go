//go:build bench && unix

package reverser_test

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

const namespaces = 20

func namespaceOf(n int) string { return fmt.Sprintf("load-%02d", n/20%namespaces) }

// settings is 1.5 KB that compresses about as well as real configuration.
func settings(n int) string {
	var text strings.Builder
	for line := range 30 {
		digest := sha256.Sum256(fmt.Append(nil, n, line))
		fmt.Fprintf(&text, "feature.option.%02d = %x\n", line, digest[:14])
	}
	return text.String()
}

func configMap(n int) (path, body string) {
	return "/api/v1/namespaces/%s/configmaps", fmt.Sprintf(`"data": {"settings": %q}`, settings(n))
}

func secret(n int) (path, body string) {
	return "/api/v1/namespaces/%s/secrets", fmt.Sprintf(`"stringData": {"settings": %q}`, settings(n))
}

// ordinary gives 60% ConfigMaps, 25% Deployments of two containers, and 15% Services.
func ordinary(n int) (path, body string) {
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
		return configMap(n)
	case share < 17:
		return "/apis/apps/v1/namespaces/%s/deployments", fmt.Sprintf(
			`"spec": {"replicas": 0, "selector": {"matchLabels": %s}, "template": {"metadata": {"labels": %[1]s}, "spec": {"containers": [%s, %s]}}}`,
			labels, container("main", 8000), container("proxy", 8001))
	default:
		return "/api/v1/namespaces/%s/services", fmt.Sprintf(`"spec": {"clusterIP": "None", "selector": %s, "ports": [{"name": "web", "port": 80, "targetPort": 8000}]}`, labels)
	}
}

// load creates the objects numbered from..to.
func (b *bench) load(from, to int, object func(n int) (path, body string)) {
	var creators errgroup.Group
	creators.SetLimit(8)
	for n := from; n < to; n++ {
		creators.Go(func() error {
			path, body := object(n)
			return b.post(fmt.Sprintf(path, namespaceOf(n)),
				fmt.Sprintf(`{"metadata": {"name": "object-%d", "labels": {"app": "app-%[1]d", "tier": "tier-%d"}}, %s}`, n, n%3, body))
		})
	}
	b.check(creators.Wait())
}

func (b *bench) makeNamespaces() {
	for n := range namespaces {
		b.check(b.post("/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q}}`, namespaceOf(n*20))))
	}
}

func (b *bench) post(path, body string) error {
	return b.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body([]byte(body)).Do(b.Context()).Error()
}
