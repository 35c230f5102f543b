apiVersion: example.org/v1
kind: Fleet
metadata:
  name: shop
  namespace: default
spec:
  replicas: 3
  zones: [europe-west1-b, europe-west1-c]
