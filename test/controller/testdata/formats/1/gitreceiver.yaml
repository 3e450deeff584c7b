apiVersion: configbutler.ai/v1alpha3
kind: GitReceiver
metadata: {name: sample}
spec:
  type: gitea
  secretRef: {name: webhook-token}
