apiVersion: configbutler.ai/v1alpha3
kind: FluxClaim
metadata: {name: sample}
spec:
  kubeProviderRef: {namespace: platform, name: prod}
  kustomizationRef: {namespace: flux-system, name: shop}
  catchUpAfter: 30s
