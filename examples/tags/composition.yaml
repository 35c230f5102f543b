# One set of tags on AWS and Azure, each by its own cloud's rules.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: tags
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Estate
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: subnet
        resource:
          apiVersion: ec2.aws.m.upbound.io/v1beta1
          kind: Subnet
          spec:
            forProvider:
              region: eu-west-1
              cidrBlock: 10.0.1.0/24
              tags: {kubernetes.io/role/elb: "1"}
      - name: workers
        resource:
          apiVersion: autoscaling.aws.m.upbound.io/v1beta1
          kind: AutoscalingGroup
          spec:
            forProvider:
              region: eu-west-1
              minSize: 1
              maxSize: 3
              tag:
              - {key: Name, value: worker, propagateAtLaunch: true}
      - name: resource-group
        resource:
          apiVersion: azure.m.upbound.io/v1beta1
          kind: ResourceGroup
          spec:
            forProvider:
              location: West Europe
              tags: {environment: dev}
      labels:
        defaults: {Team: "${xr.spec.team}"}
        inherit: [cost-center, app\..*]
        overrides: {Environment: prod}
        paths:
        - {match: [.*], path: metadata.labels}
