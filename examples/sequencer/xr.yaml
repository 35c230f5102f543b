apiVersion: example.org/v1
kind: Landing
metadata:
  name: shop
  namespace: default
spec:
  region: europe-west1
