apiVersion: example.org/v1
kind: Fleet
metadata:
  name: shop
  namespace: default
spec:
  replicas: 3
  zone: europe-west1-b
