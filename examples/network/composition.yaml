# A network with a subnet for each entry of the XR. A platform team's EnvironmentConfig gives the
# region, and the XR's status gets the IDs.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: network
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: SharedNetwork
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      lookups:
      - name: site
        apiVersion: apiextensions.crossplane.io/v1beta1
        kind: EnvironmentConfig
        matchName: ${xr.spec.site}
        # An XR may choose only among the objects with this label.
        matchLabels: {example.org/site: "true"}
      variables:
        networkLink: ${observed.resources.network.resource.status.atProvider.selfLink}
      resources:
      - name: network
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Network
          spec:
            forProvider: {autoCreateSubnetworks: false}
      groups:
      - name: subnet
        forEach: ${xr.spec.subnets}
        key: subnet-${item.name}
        template:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Subnetwork
          spec:
            forProvider:
              region: ${lookups.site.data.region}
              ipCidrRange: ${item.cidr}
              network: ${vars.networkLink}
      rules:
      - sequence: [network, group/subnet]
      composite:
        status:
          network: ${vars.networkLink}
          subnets: ${groups.subnet.map(subnet, subnet.status.atProvider.selfLink)}
        conditions:
        - type: SiteKnown
          when: has(lookups.site)
          reason: Found
