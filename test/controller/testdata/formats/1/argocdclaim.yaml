apiVersion: configbutler.ai/v1alpha3
kind: ArgoCDClaim
metadata: {name: sample}
spec:
  kubeProviderRef: {namespace: platform, name: prod}
  applicationRef: {namespace: argocd, name: shop}
  catchUpAfter: 30s
