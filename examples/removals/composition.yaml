# When the farm is switched off, its workers go two at a time. The subnet follows once they are
# really gone, and then the network.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: removals
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: BatchFarm
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: network
        condition: xr.spec.enabled
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Network
          spec:
            forProvider: {autoCreateSubnetworks: false}
      - name: subnet
        condition: xr.spec.enabled
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Subnetwork
          spec:
            forProvider:
              region: europe-west1
              ipCidrRange: 10.0.0.0/24
              networkSelector: {matchControllerRef: true}
      groups:
      - name: worker
        replicas: "${xr.spec.enabled ? xr.spec.workers : 0}"
        pacing: {maxConcurrent: 2}
        template:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Instance
          spec:
            forProvider:
              zone: europe-west1-b
              machineType: e2-small
              bootDisk:
                initializeParams: {image: debian-cloud/debian-12}
              networkInterface:
              - subnetworkSelector: {matchControllerRef: true}
      rules:
      - sequence:
        - {match: [network], optional: true}
        - {match: [subnet], optional: true}
        - group/worker
      statusField: rollout
