# Rolls each change to this folder's Composition out across its XRs: one XR for an hour,
# then a quarter of them, and after an approval the rest, a site at a time.
#
# Crossplane must run with --enable-operations. Apply this, and let it enrol the XRs, before you
# change the Composition.
apiVersion: ops.crossplane.io/v1alpha1
kind: CronOperation
metadata:
  name: network-fleet
spec:
  schedule: "@every 1m"
  concurrencyPolicy: Forbid
  operationTemplate:
    spec:
      mode: Pipeline
      pipeline:
      - step: fleet
        functionRef:
          name: function-rollout
        input:
          apiVersion: rollout.fn.crossplane.io/v1beta1
          kind: Fleet
          composition: network
          filter: object.metadata.?labels.tier.orValue('') != 'frozen'
          pacing:
            maxConcurrentPercent: 10
            stages:
            - {count: 1, soak: 1h}
            - {percent: 25, approval: true}
            oneLocationAtATime: object.spec.site
            deadline: 1h
