package authz

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Action is a request as RBAC sees it.
type Action struct {
	Verb     string
	Resource schema.GroupResource
	// Namespace is empty for the whole cluster, and Name for any object.
	Namespace, Name string
}

func (a Action) String() string {
	what := a.Verb + " " + a.Resource.Resource
	if a.Name != "" {
		what += "/" + a.Name
	}
	if a.Namespace == "" {
		return what + " cluster-wide"
	}
	return what + " in " + a.Namespace
}

var (
	// ErrDenied marks an answer of "no".
	ErrDenied = errors.New("denied")
	// ErrUnavailable marks a review that got no answer.
	ErrUnavailable = errors.New("cannot ask the API server what the caller may do")
)

type denial struct {
	email  string
	action Action
}

func (d denial) Error() string { return fmt.Sprintf("%s may not %s", d.email, d.action) }
func (denial) Unwrap() error   { return ErrDenied }
