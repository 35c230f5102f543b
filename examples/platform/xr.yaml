apiVersion: example.org/v1
kind: Platform
metadata:
  name: shop
  namespace: default
spec:
  project: acme-prod
  region: europe-west1
  team: Retail Platform
  replicas: 4
