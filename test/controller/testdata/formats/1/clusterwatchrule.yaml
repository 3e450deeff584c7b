apiVersion: configbutler.ai/v1alpha3
kind: ClusterWatchRule
metadata: {name: sample}
spec:
  gitTargetRef: {namespace: platform, name: cluster}
  rules:
  - {resources: ["*"], apiGroups: [storage.k8s.io], apiVersions: ["*"], objectSelector: {matchLabels: {mirrored: "true"}}}
