# Six Deployments that are created and updated two at a time. The second failure pauses the
# rollout.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: pacing
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Edge
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      groups:
      - name: edge
        replicas: ${xr.spec.replicas}
        pacing: {maxConcurrent: 2}
        errorBudget: {allowedCount: 1}
        template:
          apiVersion: apps/v1
          kind: Deployment
          spec:
            progressDeadlineSeconds: 300
            selector:
              matchLabels: {app: "${xr.metadata.name}-${key}"}
            template:
              metadata:
                labels: {app: "${xr.metadata.name}-${key}"}
              spec:
                containers:
                - {name: edge, image: "${xr.spec.image}"}
      statusField: rollout
