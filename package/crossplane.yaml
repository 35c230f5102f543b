apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-rollout
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Orders, stamps out, templates, labels and paces composed resources.
    meta.crossplane.io/readme: |
      function-rollout creates composed resources in order and deletes them in reverse, composes
      replica groups and updates them a few at a time, merges templates, and writes GCP labels and
      AWS and Azure tags. It also takes function-sequencer's input unchanged. In an Operation, it rolls a Composition's change
      out across its XRs.
spec:
  capabilities: [composition, operation]
