apiVersion: configbutler.ai/v1alpha3
kind: KubeProvider
metadata: {name: sample}
spec:
  secretRef: {name: prod, key: kubeconfig}
  client: {qps: 50, burst: 100}
  attribution: {auditRoute: platform.prod}
  commitRequests: ReconcileAndDeleteFinished
  allowedGitTargets:
  - {consumerNamespaces: {from: All}, sourceNamespaces: ["{consumer.namespace}"]}
  - {consumerNamespaces: {from: Same}, sourceNamespaces: ["*"], clusterResources: [namespaces, storageclasses.storage.k8s.io]}
  allowedApplierClaims:
  - {consumerNamespaces: {from: Same}, applierNamespaces: [flux-system]}
