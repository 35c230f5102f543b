apiVersion: example.org/v1
kind: Estate
metadata:
  name: shop
  namespace: default
  labels:
    cost-center: CC-1042
    app.kubernetes.io/part-of: shop
spec:
  team: Research & Development
