apiVersion: configbutler.ai/v1alpha3
kind: KubeProvider
metadata: {name: sample}
spec:
  inCluster: {}
