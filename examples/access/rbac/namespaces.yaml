apiVersion: v1
kind: Namespace
metadata:
  name: shop-staging
  labels: {example.com/team: shop, example.com/stage: staging}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop-production
  labels: {example.com/team: shop, example.com/stage: production}
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing-production
  labels: {example.com/team: billing, example.com/stage: production}
