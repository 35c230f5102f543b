apiVersion: example.org/v1
kind: Checkout
metadata:
  name: shop
  namespace: default
spec:
  replicas: 4
  image: registry.example.com/checkout:1.4.0
