apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: batchfarms.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: BatchFarm
    plural: batchfarms
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [enabled, workers]
            properties:
              enabled: {type: boolean}
              workers: {type: integer, minimum: 0}
          status:
            type: object
            properties:
              rollout:
                type: object
                x-kubernetes-preserve-unknown-fields: true
