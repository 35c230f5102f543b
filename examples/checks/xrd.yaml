apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: checkouts.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Checkout
    plural: checkouts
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
            required: [replicas, image]
            properties:
              replicas: {type: integer, minimum: 0}
              image: {type: string}
          status:
            type: object
            properties:
              rollout:
                type: object
                x-kubernetes-preserve-unknown-fields: true
