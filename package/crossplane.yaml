# package/build adds the source and the maintainer, which depend on who publishes it.
apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-rollout
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: A composition function that creates, updates and removes resources in order, at a pace and in stages.
    meta.crossplane.io/readme: |
      This composition function makes changes to composed resources safe. It works on the resources
      of earlier pipeline steps, and on those that it composes itself.

      - **Order.** It creates and updates resources in order, and removes them in reverse.
      - **Pace and stages.** It changes a group a few members at a time, with canaries, soaks,
        approvals and an error budget.
      - **Loops.** It composes replicas, or a resource for each item of a list, with CEL expressions,
        look-ups, templates, and labels or tags for GCP, AWS and Azure.
      - **Fleets.** In an Operation, it rolls a Composition's change out across all of its XRs.

      It also takes function-sequencer's input unchanged. It needs Crossplane 1.20 or later, and
      fleets need Crossplane 2.
spec:
  capabilities: [composition, operation]
