# The first step stands for whatever composes your resources today. The second makes changes to them
# safe. next.yaml is the XR after such a change.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: shop
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Shop
  mode: Pipeline
  pipeline:
  - step: compose
    functionRef: {name: function-rollout}
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: database
        resource:
          apiVersion: sql.gcp.m.upbound.io/v1beta1
          kind: DatabaseInstance
          spec:
            forProvider:
              region: europe-west1
              databaseVersion: POSTGRES_16
              settings: {tier: "${xr.spec.tier}", edition: ENTERPRISE}
      groups:
      - name: web
        replicas: ${xr.spec.servers}
        template:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Instance
          spec:
            forProvider:
              zone: europe-west1-b
              machineType: ${xr.spec.machineType}
              allowStoppingForUpdate: true
              bootDisk:
                initializeParams: {image: debian-cloud/debian-12}
              networkInterface:
              - network: default
  - step: rollout
    functionRef: {name: function-rollout}
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      rules:
      - sequence: [database, web-.*]
      preventRemoval: [database]
      groups:
      - name: servers
        members: [web-.*]
        pacing: {maxConcurrent: 2, stages: [{count: 1, soak: 10m}]}
