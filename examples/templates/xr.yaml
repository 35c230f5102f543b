apiVersion: example.org/v1
kind: Store
metadata:
  name: shop
  namespace: default
  annotations:
    rollout.fn.crossplane.io/template.merge: "true"
    rollout.fn.crossplane.io/template.1.name: website
spec:
  location: EU
