package access

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// asker puts questions to the API server as one subject.
type asker struct {
	client *authorizationclient.AuthorizationV1Client
}

type answer struct {
	allowed bool
	reason  string
}

func newAsker(config *rest.Config) (asker, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // parallel bounds the load instead
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := authorizationclient.NewForConfig(config)
	return asker{client}, err
}

func (a asker) ask(ctx context.Context, q Question) (answer, error) {
	if q.Trial != (Trial{}) {
		return a.try(ctx, q)
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	if q.URL != "" {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: q.Verb, Path: q.URL}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: q.Verb, Group: q.Group, Resource: q.Resource, Subresource: q.Subresource, Name: q.Name, Namespace: q.Namespace,
		}
	}
	review, err := a.client.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return answer{}, err
	}
	status := review.Status
	if !status.Allowed && status.EvaluationError != "" {
		return answer{}, fmt.Errorf("the API server could not decide: %s", status.EvaluationError)
	}
	return answer{status.Allowed, grantOf(status.Reason)}, nil
}

func (a asker) try(ctx context.Context, q Question) (answer, error) {
	prefix := path.Join("/apis", q.Group, q.Trial.Version)
	if q.Group == "" {
		prefix = path.Join("/api", q.Trial.Version)
	}
	request := a.client.RESTClient().Get()
	switch q.Verb {
	case "list":
		request.Param("limit", "1")
	case "create":
		request.Verb(http.MethodPost).Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(q.Trial.Body))
	case "delete":
		request.Verb(http.MethodDelete).Param("dryRun", metav1.DryRunAll)
	}
	request.AbsPath(prefix).NamespaceIfScoped(q.Namespace, q.Namespace != "").Resource(q.Resource)
	if q.Name != "" {
		request.Name(q.Name)
	}
	switch err := request.Do(ctx).Error(); {
	case apierrors.IsForbidden(err):
		first, _, _ := strings.Cut(err.Error(), "\n")
		return answer{false, "the request itself was refused: " + first}, nil
	case err == nil, apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err), apierrors.IsInvalid(err):
		// The server looks at the object only after it has allowed the request.
		return answer{true, "the request itself was allowed"}, nil
	default:
		return answer{}, err
	}
}

type ruleList = authorizationv1.SubjectRulesReviewStatus

func (a asker) rules(ctx context.Context, namespace string) (ruleList, error) {
	review, err := a.client.SelfSubjectRulesReviews().Create(ctx,
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}, metav1.CreateOptions{})
	return review.Status, err
}

var rbacReason = regexp.MustCompile(`^RBAC: allowed by (\w+) "([^"/]*)(?:/([^"]*))?" of (\w+) "([^"]*)" to (\w+) "([^"]*)"$`)

// grantOf rewords RBAC's reason as a chain, and passes any other through.
func grantOf(reason string) string {
	m := rbacReason.FindStringSubmatch(reason)
	if m == nil {
		return reason
	}
	binding := m[1] + "/" + m[2]
	if m[3] != "" {
		binding += " in " + m[3]
	}
	return fmt.Sprintf("granted by %s -> %s/%s -> %s %s", binding, m[4], m[5], m[6], m[7])
}
