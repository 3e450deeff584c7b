---
# By name only: with no list or watch, the controller cannot discover a Secret.
# It creates and updates only the signing and age keys that it is asked to generate.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-reverser-secrets
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, update]
# SSH host keys.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get]
