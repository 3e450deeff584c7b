package labtest_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/agentlab/agentlab/pkg/labtest"
)

func TestAliceSeesOnlyHerOrganization(t *testing.T) {
	t.Parallel()
	lab := labtest.Start(t, labtest.WithTenants())
	agents := dynamic.NewForConfigOrDie(lab.As("alice")).
		Resource(schema.GroupVersionResource{Group: "api.kagent.dev", Version: "v1alpha3", Resource: "agents"})

	if _, err := agents.Namespace("org-a").List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("her own: %v", err)
	}
	if _, err := agents.Namespace("org-b").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("another's: %v", err)
	}
}
