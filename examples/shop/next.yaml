apiVersion: example.org/v1
kind: Shop
metadata:
  name: shop
  namespace: default
spec:
  tier: db-custom-2-7680
  machineType: e2-medium
  servers: 3
