apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
data:
  colour: green
