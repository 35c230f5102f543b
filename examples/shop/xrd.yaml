apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: shops.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Shop
    plural: shops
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
            required: [tier, machineType, servers]
            properties:
              tier: {type: string}
              machineType: {type: string}
              servers: {type: integer, minimum: 0}
