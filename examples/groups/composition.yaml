# A group of VMs, that read the status of the network before them.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: groups
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Fleet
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
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Network
          spec:
            forProvider: {autoCreateSubnetworks: true}
      groups:
      - name: web
        replicas: ${xr.spec.replicas}
        namePattern: web-{0:02d}
        capacity: 20
        template:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Instance
          spec:
            forProvider:
              zone: ${xr.spec.zone}
              machineType: e2-small
              bootDisk:
                initializeParams: {image: debian-cloud/debian-12}
              networkInterface:
              - network: ${observed.resources.network.resource.status.atProvider.selfLink}
      rules:
      - sequence: [network, group/web]
      statusField: rollout
