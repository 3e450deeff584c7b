package access

import (
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// The API server answers a question about every Secret, or every verb, with no
// unless all of them are allowed. Whoever expects a refusal means that none is.
// So the subject's rules are searched for narrower questions, which are then put
// to the API server like any other.

func (q Question) canNarrow() bool {
	return q.URL == "" && q.Trial == Trial{} && (q.Name == "" || q.isWildcard())
}

func (q Question) isWildcard() bool { return q.Verb == Any || q.Resource == Any }

// narrower returns the parts of q that rules seem to allow, other than q itself.
func narrower(q Question, rules []authorizationv1.ResourceRule) (parts []Question) {
	for _, rule := range rules {
		names := []string{q.Name}
		if len(rule.ResourceNames) > 0 {
			names = overlap(rule.ResourceNames, q.Name, "")
		}
		for _, verb := range overlap(rule.Verbs, q.Verb, Any) {
			for _, group := range overlap(rule.APIGroups, q.Group, Any) {
				for _, named := range rule.Resources {
					resource, subresource, _ := strings.Cut(named, "/")
					// A rule on every resource covers their subresources too.
					if named == Any {
						subresource = q.Subresource
					}
					if subresource != q.Subresource && (q.Resource != Any || q.Subresource != "") {
						continue
					}
					for _, resource := range overlap([]string{resource}, q.Resource, Any) {
						part := q
						part.Verb, part.Group, part.Resource, part.Subresource = verb, group, resource, subresource
						for _, part.Name = range names {
							if part := part.asRequested(); part != q {
								parts = append(parts, part)
							}
						}
					}
				}
			}
		}
	}
	return parts
}

// overlap returns what is both granted and asked, where wildcard is everything.
func overlap(granted []string, asked, wildcard string) []string {
	if asked == wildcard {
		return granted
	}
	for _, value := range granted {
		if value == asked || value == wildcard {
			return []string{asked}
		}
	}
	return nil
}
