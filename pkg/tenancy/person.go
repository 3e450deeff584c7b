// Package tenancy turns the tenant model into checks. They judge a cluster as it
// is and store nothing in it: every write that they try is a dry run.
package tenancy

import (
	"slices"

	"github.com/agentlab/agentlab/pkg/tenancy/model"
)

// Person is someone who can sign in.
type Person struct {
	Name string
	// Groups are as in the token, without the API server's prefix.
	Groups []string
}

func (p Person) in(group string) bool { return slices.Contains(p.Groups, group) }

func (p Person) hasOwnGroups() bool {
	return slices.ContainsFunc(p.Groups, func(group string) bool { return !slices.Contains(model.Groups(), group) })
}

// isModelled is false for someone whose only groups are the user's own, since
// the model does not say what those may do.
func (p Person) isModelled() bool {
	return len(p.Groups) == 0 || slices.ContainsFunc(model.Groups(), p.in)
}

func (p Person) roleIn(namespace string) (role model.Role) {
	for _, membership := range model.Memberships() {
		if membership.Namespace == namespace && p.in(membership.Group) {
			role = max(role, membership.Role)
		}
	}
	return role
}

func (p Person) highestRole() model.Role { return max(p.roleIn(model.OrgA), p.roleIn(model.OrgB)) }

func (p Person) readsEverywhere() bool { return p.in(model.Viewers) || p.in(model.PlatformAdmins) }
