apiVersion: configbutler.ai/v1alpha3
kind: GitTarget
metadata: {name: sample}
spec:
  gitBranchRef: {namespace: platform, name: main}
  kubeProviderRef: {namespace: platform, name: prod}
  path: clusters/prod/shop
  commit:
    window: {idleTimeout: 2s, maxDuration: 30s}
    message:
      liveTemplate: "{{.Author}} changed {{.Count}} objects"
      reconcileTemplate: Catch up with the cluster
      requestTemplate: "{{.RequestMessage}}"
  placement:
    byType: {apps/v1/deployments: "workloads/{name}.yaml"}
    default: "{resource}/{name}{sensitiveSuffix}"
    useKustomize: true
  serializeNamespace: false
  prune: {mode: Always}
  encryption:
    provider: sops
    secretRef: {name: age}
    age:
      enabled: true
      recipients:
        publicKeys: [age138rc3x7h2mgzvyxek5ed2dclw36genalx595glrka6s2v5e6y5nqneh7n5]
        extractFromSecret: true
        generateWhenMissing: true
  applierClaimRef: {kind: FluxClaim, name: shop}
  onRefusal: Reapply
  suspend: true
  allowedCommitRequests:
  - {consumerNamespaces: {from: Same}}
  - {sourceNamespaces: [shop]}
