apiVersion: configbutler.ai/v1alpha3
kind: WatchRule
metadata: {name: sample}
spec:
  gitTargetRef: {name: shop}
  rules:
  - {resources: [configmaps]}
  - resources: [deployments]
    apiGroups: [apps]
    apiVersions: [v1]
    sourceNamespace: "*"
    objectSelector: {matchExpressions: [{key: tier, operator: In, values: [web]}]}
