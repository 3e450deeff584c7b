package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Expect turns one line into a check for each of its verbs and resources. The
// caller fills in whose they are.
func (c *Catalog) Expect(text string, allowed bool) (all []Expectation, err error) {
	l, err := parseLine(text)
	if err != nil {
		return nil, err
	}
	if l.namespace != "" {
		if l.namespace, err = c.namespace(l.namespace); err != nil {
			return nil, err
		}
	}
	claim := "cannot "
	if allowed {
		claim = "can "
	}
	claim += strings.Join(strings.Fields(text), " ")
	for _, target := range l.targets {
		expect := c.expectResource
		if strings.HasPrefix(target, "/") {
			expect = c.expectURL
		}
		for _, verb := range l.verbs {
			checks, err := expect(l, verb, target, allowed)
			if err != nil {
				return nil, err
			}
			for _, e := range checks {
				e.Claim, e.Allowed = claim, allowed
				all = append(all, e)
			}
		}
	}
	if l.namespace != "" && !slices.ContainsFunc(all, func(e Expectation) bool {
		return e.Question.Namespace == l.namespace || slices.Contains(e.AlsoIn, l.namespace)
	}) {
		return nil, fmt.Errorf("%s are in no namespace; leave out -n", cmp.Or(all[0].Question.Resource, "URLs"))
	}
	return all, nil
}

func (c *Catalog) expectURL(l line, verb, path string, allowed bool) (all []Expectation, err error) {
	switch {
	case l.subresource != "":
		return nil, fmt.Errorf("the URL %s has no subresources", path)
	case !allowed && strings.Contains(path, Any):
		return nil, fmt.Errorf("%s would pass while single URLs under it are open; name them", path)
	}
	if err := c.checkPath(path); err != nil {
		return nil, err
	}
	verbs := []string{"get", "post", "put", "patch", "delete", "head", "options"}
	if verb != Any || allowed {
		verb, err = chooseVerb("verb for a URL", verb, verbs)
		verbs = []string{verb}
	}
	for _, verb := range verbs {
		all = append(all, Expectation{Question: Question{Verb: verb, URL: path}})
	}
	return all, err
}

func chooseVerb(kind, verb string, known []string) (string, error) {
	if verb == Any {
		return Any, nil
	}
	return choose(kind, verb, known)
}

func (c *Catalog) expectResource(l line, verb, target string, allowed bool) (_ []Expectation, err error) {
	var e Expectation
	q := &e.Question
	if q.Verb, err = chooseVerb("verb", verb, c.verbs); err != nil {
		return nil, err
	}
	typeName, name, named := strings.Cut(target, "/")
	if named && (name == "" || name == Any) {
		return nil, fmt.Errorf("%s names no object; for all of them, write %s", target, typeName)
	}
	t := &Type{GroupResource: schema.GroupResource{Group: Any, Resource: Any}, Namespaced: true}
	if typeName != Any {
		if t, err = c.Type(typeName); err != nil {
			return nil, err
		}
	}
	q.GroupResource, q.Name = t.GroupResource, name
	if q.Subresource, err = c.subresource(l, t, name); err != nil {
		return nil, err
	}

	// The namespace is the one that the API server would see in the real request.
	var also []string
	switch {
	case q.isOnNamespaceObject() && name != "":
		q.Namespace, err = c.namespace(name)
		q.Name = q.Namespace
	case l.everywhere:
		also = c.NamespaceNames()
	case t.Namespaced:
		q.Namespace = cmp.Or(l.namespace, metav1.NamespaceDefault)
	case q.bindsOrUses():
		q.Namespace = l.namespace
	case l.namespace != "" && q.Verb == Any && t.Resource == "clusterroles":
		also = []string{l.namespace}
	}
	if !allowed {
		e.Ignore = func(grant Question) bool { return c.Incidental(grant) || t.Resource == Any && IsSelfReview(grant) }
		if t.Namespaced || q.Verb == Any || q.bindsOrUses() || q.isOnNamespaceObject() {
			e.AlsoIn = also
		}
	}
	return []Expectation{e}, err
}

func (c *Catalog) subresource(l line, t *Type, name string) (string, error) {
	known := slices.Concat(t.subresources, c.anywhere)
	if t.Resource == Any {
		for _, other := range c.types {
			known = append(known, other.subresources...)
		}
	}
	if first, _, _ := strings.Cut(name, "/"); !l.saidSubresource && slices.Contains(known, strings.ToLower(first)) {
		return "", fmt.Errorf("%s/%s means the object named %q; did you mean \"%s --subresource %s\"? If not, add --subresource=", t.Resource, name, name, t.Resource, first)
	}
	if strings.Contains(name, "/") && t.Resource != "signers" && t.Resource != "users" && t.Resource != "groups" {
		return "", fmt.Errorf("%q is not an object's name; a subresource goes after --subresource", name)
	}
	if l.subresource == "" || t.Resource == "userextras" {
		return l.subresource, nil
	}
	return choose("subresource of "+t.Resource, l.subresource, known)
}
