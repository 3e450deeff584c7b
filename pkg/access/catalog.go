package access

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
)

// Type is a resource type that the cluster serves or that a role names.
type Type struct {
	schema.GroupResource
	// Versions are those served, the preferred one first. A name that exists only
	// in RBAC has none.
	Versions   []string
	Namespaced bool

	subresources []string
	aliases      []string
}

// Catalog holds the names that mean something in one cluster.
type Catalog struct {
	// Namespaces maps each namespace to its labels.
	Namespaces map[string]map[string]string

	// sorted has the namespaces' names, and is shared by every check with -A.
	sorted []string

	types  map[schema.GroupResource]*Type
	byWord map[string][]*Type
	verbs  []string
	// paths are non-resource URLs. One that ends in * is a prefix.
	paths []string
	// anywhere lists the subresources that roles name on every resource.
	anywhere []string
}

// LoadCatalog reads discovery, namespaces and roles.
func LoadCatalog(ctx context.Context, admin *rest.Config) (*Catalog, error) {
	finder, finderErr := discovery.NewDiscoveryClientForConfig(admin)
	core, coreErr := coreclient.NewForConfig(admin)
	rbac, rbacErr := rbacclient.NewForConfig(admin)
	if err := cmp.Or(finderErr, coreErr, rbacErr); err != nil {
		return nil, err
	}
	var (
		served     []*metav1.APIResourceList
		rules      []rbacv1.PolicyRule
		root       metav1.RootPaths
		namespaces = map[string]map[string]string{}
		group      errgroup.Group
	)
	group.Go(func() (err error) {
		// Roles still name the types of an aggregated API that is down.
		if _, served, err = finder.ServerGroupsAndResourcesWithContext(ctx); err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return err
		}
		// Not everybody may list the paths, and roles name the ones that matter.
		if body, err := finder.RESTClient().Get().AbsPath("/").DoRaw(ctx); err == nil {
			return json.Unmarshal(body, &root)
		}
		return nil
	})
	group.Go(func() error {
		list, err := core.Namespaces().List(ctx, metav1.ListOptions{})
		for _, namespace := range list.Items {
			namespaces[namespace.Name] = namespace.Labels
		}
		return err
	})
	group.Go(func() (err error) {
		rules, err = readRules(ctx, rbac)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("reading the cluster's types, namespaces and roles: %w", err)
	}
	return NewCatalog(served, rules, root.Paths, namespaces), nil
}

func readRules(ctx context.Context, client rbacclient.RbacV1Interface) (rules []rbacv1.PolicyRule, err error) {
	clusterRoles, err := client.ClusterRoles().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, role := range clusterRoles.Items {
		rules = append(rules, role.Rules...)
	}
	roles, err := client.Roles(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	for _, role := range roles.Items {
		rules = append(rules, role.Rules...)
	}
	return rules, err
}

// NewCatalog joins what discovery lists with what rules name.
func NewCatalog(served []*metav1.APIResourceList, rules []rbacv1.PolicyRule, paths []string, namespaces map[string]map[string]string) *Catalog {
	c := &Catalog{
		Namespaces: namespaces,
		sorted:     slices.Sorted(maps.Keys(namespaces)),
		types:      map[schema.GroupResource]*Type{},
		byWord:     map[string][]*Type{},
		verbs: []string{
			"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection",
			"bind", "escalate", "impersonate", "approve", "sign", "attest", "use", "proxy",
		},
	}
	for _, list := range served {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
		for _, resource := range list.APIResources {
			if t := c.add(version.Group, resource.Name); t.Resource == resource.Name {
				t.Versions, t.Namespaced = append(t.Versions, version.Version), resource.Namespaced
				t.aliases = append(append(t.aliases, resource.SingularName, strings.ToLower(resource.Kind)), resource.ShortNames...)
			}
		}
	}
	// The API server asks about these by itself, and they have no namespace.
	for group, resources := range map[string][]string{"": {"users", "groups"}, "authentication.k8s.io": {"uids", "userextras"}, "certificates.k8s.io": {"signers"}} {
		for _, resource := range resources {
			c.add(group, resource).Namespaced = false
		}
	}
	for _, path := range paths {
		c.paths = append(c.paths, path, path+"/*")
	}
	for _, rule := range rules {
		c.addRule(rule)
	}
	for _, t := range c.types {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(append(t.aliases, t.Resource)))) {
			c.byWord[strings.ToLower(word)] = append(c.byWord[strings.ToLower(word)], t)
		}
	}
	delete(c.byWord, "")
	return c
}

func (c *Catalog) addRule(rule rbacv1.PolicyRule) {
	for _, path := range rule.NonResourceURLs {
		if path != Any && path != "/*" {
			c.paths = include(c.paths, path)
		}
	}
	for _, resource := range rule.Resources {
		for _, verb := range rule.Verbs {
			if verb != Any {
				c.verbs = include(c.verbs, verb)
			}
		}
		if subresource, ok := strings.CutPrefix(resource, Any+"/"); ok {
			c.anywhere = include(c.anywhere, subresource)
			continue
		}
		for _, group := range rule.APIGroups {
			if group != Any && resource != Any {
				c.add(group, resource)
			}
		}
	}
}

// add records "resource" or "resource/subresource".
func (c *Catalog) add(group, name string) *Type {
	resource, subresource, _ := strings.Cut(name, "/")
	key := schema.GroupResource{Group: group, Resource: resource}
	if c.types[key] == nil {
		c.types[key] = &Type{GroupResource: key, Namespaced: true}
	}
	if subresource != "" {
		c.types[key].subresources = include(c.types[key].subresources, subresource)
	}
	return c.types[key]
}

func include(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
