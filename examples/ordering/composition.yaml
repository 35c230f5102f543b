# An application whose schema is migrated before each release. Readiness comes from each kind, and
# the seed job is optional.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: ordering
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: App
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: config
        resource:
          apiVersion: v1
          kind: ConfigMap
          data: {DATABASE: "${xr.metadata.name}"}
      - name: migrate
        resource:
          apiVersion: batch/v1
          kind: Job
          spec:
            template:
              spec:
                restartPolicy: Never
                containers:
                - {name: migrate, image: "${xr.spec.image}", args: [migrate]}
      - name: seed
        condition: xr.spec.?seed.orValue(false)
        resource:
          apiVersion: batch/v1
          kind: Job
          spec:
            template:
              spec:
                restartPolicy: Never
                containers:
                - {name: seed, image: "${xr.spec.image}", args: [seed]}
      - name: app
        resource:
          apiVersion: apps/v1
          kind: Deployment
          spec:
            selector:
              matchLabels: {app: "${xr.metadata.name}"}
            template:
              metadata:
                labels: {app: "${xr.metadata.name}"}
              spec:
                containers:
                - name: app
                  image: ${xr.spec.image}
                  envFrom:
                  - configMapRef: {name: "${observed.resources.config.resource.metadata.name}"}
      rules:
      - sequence:
        - config
        - migrate
        - {match: [seed], optional: true}
        - app
      replace:
      - match: [migrate, seed]
      preventRemoval: [config]
      statusField: rollout
