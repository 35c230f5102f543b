apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: estates.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Estate
    plural: estates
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
            required: [team]
            properties:
              team: {type: string}
