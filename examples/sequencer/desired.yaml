# What the first step composes. `plan` reads this unless --functions lets it run that step.
apiVersion: compute.gcp.m.upbound.io/v1beta1
kind: Network
metadata:
  annotations:
    crossplane.io/composition-resource-name: network
spec:
  forProvider:
    autoCreateSubnetworks: false
---
apiVersion: compute.gcp.m.upbound.io/v1beta1
kind: Subnetwork
metadata:
  annotations:
    crossplane.io/composition-resource-name: subnet-apps
spec:
  forProvider:
    ipCidrRange: 10.0.0.0/20
    networkSelector: {matchControllerRef: true}
    region: europe-west1
