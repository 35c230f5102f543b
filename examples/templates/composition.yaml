# Buckets over a baseline from the cluster, an inline template, and one that the XR chooses.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: templates
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Store
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: assets
        resource:
          apiVersion: storage.gcp.m.upbound.io/v1beta1
          kind: Bucket
          spec:
            forProvider:
              location: ${xr.spec.location}
              versioning: null
      - name: backups
        resource:
          apiVersion: storage.gcp.m.upbound.io/v1beta1
          kind: Bucket
          spec:
            forProvider:
              location: ${xr.spec.location}
              lifecycleRule:
              - {action: {type: Delete}, condition: {age: 365}}
      templates:
        source:
          matchLabels: {example.org/template: bucket}
        inline:
          cold:
            spec:
              forProvider: {storageClass: NEARLINE}
        apply:
        - {match: [.*], names: [bucket-baseline]}
        - {match: [backups], names: [cold]}
        - {match: [assets], fromComposite: true}
        lists:
        - {path: spec.forProvider.lifecycleRule, strategy: append}
      statusField: rollout
