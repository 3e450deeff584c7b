apiVersion: v1
kind: Namespace
metadata: {name: trip, labels: {tier: test}}
---
# Its plural and its kind are those of a built-in type.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: services.trip.example.com}
spec:
  group: trip.example.com
  scope: Namespaced
  names: {kind: Service, plural: services}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
