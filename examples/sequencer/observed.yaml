# The network, once it is ready. Pass this to --observed-resources to release the subnet.
apiVersion: compute.gcp.m.upbound.io/v1beta1
kind: Network
metadata:
  name: shop-network
  namespace: default
  annotations:
    crossplane.io/composition-resource-name: network
spec:
  forProvider:
    autoCreateSubnetworks: false
status:
  conditions:
  - {type: Ready, status: "True", reason: Available, lastTransitionTime: "2026-01-01T00:00:00Z"}
