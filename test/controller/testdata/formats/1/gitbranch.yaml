apiVersion: configbutler.ai/v1alpha3
kind: GitBranch
metadata: {name: sample}
spec:
  gitProviderRef: {namespace: platform, name: state}
  branch: drift/shop/prod
  parentBranch: main
  allowedGitTargets:
  - {consumerNamespaces: {from: Names, names: [shop, billing]}}
