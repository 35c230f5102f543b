apiVersion: example.org/v1
kind: Edge
metadata:
  name: shop
  namespace: default
spec:
  replicas: 6
  image: registry.example.com/edge:1.4.0
