apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shop:Reader
  namespace: shop
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
