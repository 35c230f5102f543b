# A new image goes to the canary first, and soaks there. Production then takes it one zone at a time,
# and stops halfway for an approval. A failure anywhere stops the rest.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: canary
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Storefront
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      groups:
      - name: canary
        pacing:
          stages:
          - {count: 1, soak: 10m}
          deadline: 15m
        template: &storefront
          apiVersion: apps/v1
          kind: Deployment
          spec:
            selector:
              matchLabels: {app: "${xr.metadata.name}-${key}"}
            template:
              metadata:
                labels: {app: "${xr.metadata.name}-${key}"}
              spec:
                nodeSelector:
                  topology.kubernetes.io/zone: europe-west1-${['b', 'c'][(index - 1) % 2]}
                containers:
                - {name: storefront, image: "${xr.spec.image}"}
      - name: prod
        replicas: ${xr.spec.replicas}
        pacing:
          maxConcurrent: 2
          stages:
          - {percent: 50, approval: true}
          oneLocationAtATime: object.spec.template.spec.nodeSelector['topology.kubernetes.io/zone']
          deadline: 15m
        template: *storefront
      rules:
      - sequence: [group/canary, group/prod]
      statusField: rollout
