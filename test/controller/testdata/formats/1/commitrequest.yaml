apiVersion: configbutler.ai/v1alpha3
kind: CommitRequest
metadata: {name: sample}
spec:
  gitTargetRef: {namespace: shop, name: live}
  message: Raise the limits for the sale
  window: {attach: Next, attachTimeout: 10s, maxDuration: 20s, idleTimeout: 3s}
  whenNothingToCommit: CommitEmpty
  catchUp: AfterPush
