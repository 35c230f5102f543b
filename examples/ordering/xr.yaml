apiVersion: example.org/v1
kind: App
metadata:
  name: shop
  namespace: default
spec:
  image: registry.example.com/shop:1.4.0
