# One set of labels, put where each kind keeps them. A Network has none, so it gets none.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: labels
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Workload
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
      - name: database
        resource:
          apiVersion: sql.gcp.m.upbound.io/v1beta1
          kind: DatabaseInstance
          spec:
            forProvider:
              region: europe-west1
              databaseVersion: POSTGRES_16
              settings: {tier: db-custom-1-3840, edition: ENTERPRISE}
      - name: events
        resource:
          apiVersion: pubsub.gcp.m.upbound.io/v1beta1
          kind: Topic
          spec:
            forProvider:
              labels: {Owner: Checkout, tmp-ticket: 4711, env: dev}
      labels:
        defaults: {Team: "${xr.spec.team}"}
        inherit: [cost-center, app\..*]
        overrides: {env: prod}
        rename: {owner: team}
        remove: [tmp-.*]
        ownership: true
