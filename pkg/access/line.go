package access

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const longestLine = 4096

// line is the arguments of `kubectl auth can-i`, with comma lists.
type line struct {
	verbs, targets []string
	namespace      string
	everywhere     bool
	subresource    string
	// saidSubresource is also true of an empty --subresource=.
	saidSubresource bool
}

var (
	spacedComma = regexp.MustCompile(`\s*,\s*`)
	errShape    = errors.New(`write VERB RESOURCE [-n NAMESPACE], such as "get,list pods -n demo"; in [ ], a line with a comma needs quotes`)
)

func parseLine(text string) (l line, err error) {
	if len(text) > longestLine {
		return l, fmt.Errorf("longer than the limit of %d bytes", longestLine)
	}
	words, err := shlex.Split(spacedComma.ReplaceAllString(text, ","))
	if err != nil {
		return l, errors.New("a quote is not closed")
	}
	var namespaces, subresources []string
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVarP(&namespaces, "namespace", "n", nil, "")
	flags.StringArrayVar(&subresources, "subresource", nil, "")
	flags.BoolVarP(&l.everywhere, "all-namespaces", "A", false, "")
	if err := flags.Parse(words); err != nil {
		return l, fmt.Errorf("%w; a line takes -n, -A and --subresource", err)
	}
	switch {
	case flags.NArg() != 2:
		return l, errShape
	case len(namespaces) > 1 || len(subresources) > 1 || len(namespaces) == 1 && l.everywhere:
		return l, errors.New("a line takes one -n or -A, and one --subresource")
	case slices.Contains(namespaces, ""):
		return l, errors.New("-n needs a namespace")
	}
	l.verbs, l.targets = strings.Split(flags.Arg(0), ","), strings.Split(flags.Arg(1), ",")
	l.namespace, l.subresource, l.saidSubresource = cmp.Or(namespaces...), cmp.Or(subresources...), len(subresources) > 0
	return l, nil
}

// Expect turns one line into a check for each of its verbs and resources. The
// caller fills in whose they are.
func (c *Catalog) Expect(text string, allowed bool) (all []Expectation, err error) {
	l, err := parseLine(text)
	if err != nil {
		return nil, err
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
		e, verbs, err := expect(l, target, allowed)
		if err != nil {
			return nil, err
		}
		e.Claim, e.Allowed = claim, allowed
		for _, e.Question.Verb = range verbs {
			all = append(all, e)
		}
	}
	return all, nil
}

func (c *Catalog) expectURL(l line, path string, allowed bool) (e Expectation, verbs []string, err error) {
	if l.subresource != "" {
		return e, nil, fmt.Errorf("the URL %s has no subresources", path)
	}
	if l.namespace != "" {
		// It has no bearing on a URL, but the line's resources may need it.
		if _, err := c.namespace(l.namespace); err != nil {
			return e, nil, err
		}
	}
	if !allowed && strings.Contains(path, Any) {
		return e, nil, fmt.Errorf("%s would pass while single URLs under it are open; name them", path)
	}
	methods := []string{"get", "post", "put", "patch", "delete", "head", "options"}
	if verbs, err = chooseVerbs("verb for a URL", l.verbs, methods); !allowed && slices.Contains(verbs, Any) {
		verbs = methods
	}
	return Expectation{Question: Question{URL: path}}, verbs, cmp.Or(err, c.checkPath(path))
}

func chooseVerbs(kind string, words, known []string) (verbs []string, err error) {
	for _, verb := range words {
		if verb != Any {
			if verb, err = choose(kind, verb, known); err != nil {
				return nil, err
			}
		}
		verbs = append(verbs, verb)
	}
	return verbs, nil
}

func (c *Catalog) expectResource(l line, target string, allowed bool) (e Expectation, verbs []string, err error) {
	if verbs, err = chooseVerbs("verb", l.verbs, c.verbs); err != nil {
		return e, nil, err
	}
	q := &e.Question
	typeName, name, named := strings.Cut(target, "/")
	if named && (name == "" || name == Any) {
		return e, nil, fmt.Errorf("%s names no object; for all of them, write %s", target, typeName)
	}
	t := &Type{GroupResource: schema.GroupResource{Group: Any, Resource: Any}, Namespaced: true}
	if typeName != Any {
		if t, err = c.Type(typeName); err != nil {
			return e, nil, err
		}
	}
	q.GroupResource, q.Name = t.GroupResource, name
	if q.Subresource, err = c.subresource(l, t, name); err != nil {
		return e, nil, err
	}
	if q.Namespace, err = c.scope(l, t, name, verbs); err != nil {
		return e, nil, err
	}

	switch {
	case t.Resource == Any && l.everywhere:
		e.Ignore = isSelfReview
	case t.Resource == Any:
		e.Ignore = c.Incidental
	}
	if l.everywhere && !allowed && (t.Namespaced || bindsInNamespace(t, verbs)) {
		e.AlsoIn = c.NamespaceNames()
	}
	return e, verbs, nil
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

// scope returns the namespace that the API server would see in the real request.
func (c *Catalog) scope(l line, t *Type, name string, verbs []string) (string, error) {
	isNamespace := t.GroupResource == schema.GroupResource{Resource: "namespaces"}
	switch {
	case l.namespace != "" && !t.Namespaced && !bindsInNamespace(t, verbs) && len(l.targets) == 1 && (!isNamespace || name != l.namespace):
		return "", fmt.Errorf("%s are in no namespace; leave out -n", t.Resource)
	case isNamespace && name != "" && !slices.Equal(verbs, []string{"create"}):
		return c.namespace(name)
	case l.namespace != "" && (t.Namespaced || bindsInNamespace(t, verbs)):
		return c.namespace(l.namespace)
	case t.Namespaced && !l.everywhere:
		return metav1.NamespaceDefault, nil
	case l.namespace != "":
		_, err := c.namespace(l.namespace)
		return "", err
	default:
		return "", nil
	}
}

// bindsInNamespace reports whether these verbs on a cluster-scoped type are
// asked about in a namespace: that of the RoleBinding, or of the pod.
func bindsInNamespace(t *Type, verbs []string) bool {
	return !t.Namespaced && !slices.ContainsFunc(verbs, func(verb string) bool { return verb != "bind" && verb != "use" })
}
