apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pools.upjet.e2e.example.org
spec:
  group: upjet.e2e.example.org
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [forProvider]
            properties:
              managementPolicies: {type: array, items: {type: string}, default: ["*"]}
              forProvider:
                type: object
                properties:
                  image: {type: string}
                  zone: {type: string}
                  version: {type: string}
                  engineVersion: {type: string}
                  diskType: {type: string}
                  parent: {type: string}
                  parentRef:
                    type: object
                    properties: {name: {type: string}, namespace: {type: string}}
                  parentSelector:
                    type: object
                    properties:
                      matchLabels: {type: object, additionalProperties: {type: string}}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
