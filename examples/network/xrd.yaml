apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: sharednetworks.example.org
spec:
  group: example.org
  scope: Namespaced
  names:
    kind: SharedNetwork
    plural: sharednetworks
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
            required: [site, subnets]
            properties:
              site: {type: string}
              subnets:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, cidr]
                  properties:
                    name: {type: string}
                    cidr: {type: string}
          status:
            type: object
            properties:
              network: {type: string}
              subnets: {type: array, items: {type: string}}
