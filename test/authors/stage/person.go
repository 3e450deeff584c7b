package stage

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/agentlab/agentlab/test/harness"
)

// Person works in a Mirror's namespace. Their methods fail the test on an error.
type Person struct {
	client.WithWatch
	m *Mirror
}

// As returns whoever config signs in as.
func (m *Mirror) As(config *rest.Config) Person { return Person{Client(m, config), m} }

// Meta names an object in the namespace.
func (m *Mirror) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.Namespace, Name: name}
}

// Map is an empty ConfigMap.
func (m *Mirror) Map(name string) client.Object { return &corev1.ConfigMap{ObjectMeta: m.Meta(name)} }

// Secret is an empty Secret.
func (m *Mirror) Secret(name string) client.Object { return &corev1.Secret{ObjectMeta: m.Meta(name)} }

// Makes creates an object.
func (p Person) Makes(o client.Object, options ...client.CreateOption) {
	p.m.Helper()
	harness.Must(p.m, p.Create(p.m.Context(), o, options...))
}

// Merge is a merge patch.
func Merge(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// Label is a patch that sets the label "v".
func Label(value string) client.Patch { return Merge(`{"metadata":{"labels":{"v":%q}}}`, value) }

// Patches patches an object.
func (p Person) Patches(o client.Object, patch client.Patch, options ...client.PatchOption) {
	p.m.Helper()
	harness.Must(p.m, p.Patch(p.m.Context(), o, patch, options...))
}

// Deletes deletes an object.
func (p Person) Deletes(o client.Object, options ...client.DeleteOption) {
	p.m.Helper()
	harness.Must(p.m, p.Delete(p.m.Context(), o, options...))
}
