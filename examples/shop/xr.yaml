apiVersion: example.org/v1
kind: Shop
metadata:
  name: shop
  namespace: default
spec:
  tier: db-g1-small
  machineType: e2-small
  servers: 3
