apiVersion: example.org/v1
kind: BatchFarm
metadata:
  name: nightly
  namespace: default
spec:
  enabled: true
  workers: 3
