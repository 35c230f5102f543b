apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: platforms.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Platform
    plural: platforms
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
            required: [project, region, team, replicas]
            properties:
              project: {type: string}
              region: {type: string}
              team: {type: string}
              replicas: {type: integer, minimum: 0}
              machineType: {type: string}
          status:
            type: object
            properties:
              rollout:
                type: object
                x-kubernetes-preserve-unknown-fields: true
