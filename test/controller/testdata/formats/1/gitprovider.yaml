apiVersion: configbutler.ai/v1alpha3
kind: GitProvider
metadata: {name: sample}
spec:
  url: ssh://git@git.example.org/platform/state.git
  secretRef: {name: deploy-key}
  knownHostsRef: {kind: Secret, name: host-keys}
  commit:
    committer: {name: Mirror, email: mirror@example.org}
    signing: {secretRef: {name: signing}, generateWhenMissing: true}
  allowedGitBranches:
  - {consumerNamespaces: {from: Same}, branchPatterns: [main]}
  - consumerNamespaces: {from: Selector, selector: {matchLabels: {example.org/tenant: "true"}}}
    branchPatterns: ["teams/{consumer.namespace}/{consumer.name}", "drift/{consumer.namespace}/*"]
