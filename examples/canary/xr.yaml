apiVersion: example.org/v1
kind: Storefront
metadata:
  name: shop
  namespace: default
spec:
  replicas: 6
  image: registry.example.com/storefront:1.4.0
