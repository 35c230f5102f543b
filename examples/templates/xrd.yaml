apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: stores.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Store
    plural: stores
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
            required: [location]
            properties:
              location: {type: string}
          status:
            type: object
            properties:
              rollout:
                type: object
                x-kubernetes-preserve-unknown-fields: true
