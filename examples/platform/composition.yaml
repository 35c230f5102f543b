# A GCP stack in one step: a network, a database, a paced group of VMs and a RolloutKind, with
# templates and labels, created in order and deleted in reverse.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: platform
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Platform
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      resources:
      - name: network
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Network
          spec:
            forProvider: {autoCreateSubnetworks: false}
      - name: subnet
        resource:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Subnetwork
          spec:
            forProvider:
              region: ${xr.spec.region}
              ipCidrRange: 10.0.0.0/20
              privateIpGoogleAccess: true
              networkSelector: {matchControllerRef: true}
      - name: database
        resource:
          apiVersion: sql.gcp.m.upbound.io/v1beta1
          kind: DatabaseInstance
          spec:
            forProvider:
              region: ${xr.spec.region}
              databaseVersion: POSTGRES_16
              settings:
                tier: db-custom-2-7680
                edition: ENTERPRISE
                availabilityType: REGIONAL
                backupConfiguration: {enabled: true, pointInTimeRecoveryEnabled: true}
      groups:
      - name: web
        replicas: ${xr.spec.replicas}
        pacing:
          maxConcurrent: 2
        errorBudget: {allowedCount: 1}
        template:
          apiVersion: compute.gcp.m.upbound.io/v1beta1
          kind: Instance
          spec:
            forProvider:
              zone: ${xr.spec.region}-${['b', 'c', 'd'][(index - 1) % 3]}
              # Left out unless the XR sets it, so that the template's value stands.
              machineType: ${xr.spec.?machineType}
              networkInterface:
              - subnetworkSelector: {matchControllerRef: true}
              metadata:
                database: ${observed.resources.database.resource.status.atProvider.connectionName}
      rolloutKinds:
      - name: release
        project: ${xr.spec.project}
        location: ${xr.spec.region}
        unitKind: store
        errorBudget: {allowedCount: 1}
      templates:
        inline:
          project:
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: gcp}
          vm-baseline:
            spec:
              forProvider:
                machineType: e2-standard-2
                allowStoppingForUpdate: true
                bootDisk:
                  initializeParams: {image: debian-cloud/debian-12, size: 20}
                shieldedInstanceConfig: {enableSecureBoot: true}
                metadata: {enable-oslogin: "TRUE"}
        apply:
        - {match: [.*], names: [project]}
        - {match: [group/web], names: [vm-baseline]}
      labels:
        defaults: {Team: "${xr.spec.team}"}
        ownership: true
      rules:
      - sequence: [network, subnet, group/web, release]
      - sequence: [database, group/web]
      enableDeletionSequencing: true
      preventRemoval: [database]
      statusField: rollout
