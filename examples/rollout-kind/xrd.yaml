apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: releases.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: Release
    plural: releases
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
            required: [project, tier]
            properties:
              project: {type: string}
              tier: {type: string, enum: [canary, stable]}
          status:
            type: object
            properties:
              rollout:
                type: object
                x-kubernetes-preserve-unknown-fields: true
