# Every key and form of line that checks on any cluster brought. It holds on a lab with tenants.
organizationLabel: giantswarm.io/organization
expect:
  - user: alice
    organizations: [org-a]
    can: ["list agents in their own organization"]
    cannot: ["* * in every organization but their own", "get secrets in every organization"]
  - serviceAccount: org-b/default
    cannot: ["list *.apps,secrets.* -l giantswarm.io/organization", "get *. --namespace-selector 'giantswarm.io/organization in (a, b)'"]
  - as: {user: carol, groups: ["oidc:tenant-b"]}
    organizations: [b]
    can: ["list agents -n org-b"]
  - as: {groups: ["oidc:tenant-c"], unbound: true}
    cannot: ["list agents in every organization"]
  - as: {user: "system:anonymous"}
    nothingElse: true
  - context: agentlab-admin
    can: ["* /*"]
