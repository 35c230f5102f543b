# function-sequencer's input, unchanged, after function-patch-and-transform. Only the name in
# functionRef is new.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: sequencer
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Landing
  mode: Pipeline
  pipeline:
  - step: compose
    functionRef:
      name: function-patch-and-transform
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      resources:
      - name: network
        base:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Network
          spec:
            forProvider:
              autoCreateSubnetworks: false
      - name: subnet-apps
        base:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Subnetwork
          spec:
            forProvider:
              ipCidrRange: 10.0.0.0/20
              networkSelector: {matchControllerRef: true}
        patches:
        - {type: FromCompositeFieldPath, fromFieldPath: spec.region, toFieldPath: spec.forProvider.region}
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: sequencer.fn.crossplane.io/v1beta1
      kind: Input
      enableDeletionSequencing: true
      resetCompositeReadiness: true
      rules:
      - sequence: [network, subnet-.*]
