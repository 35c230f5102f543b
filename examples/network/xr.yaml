apiVersion: example.org/v1
kind: SharedNetwork
metadata:
  name: shop
  namespace: default
spec:
  site: belgium
  subnets:
  - {name: apps, cidr: 10.0.0.0/20}
  - {name: data, cidr: 10.0.16.0/24}
