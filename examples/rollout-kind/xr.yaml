apiVersion: example.org/v1
kind: Release
metadata:
  name: shop
  namespace: default
spec:
  project: acme-prod
  tier: canary
