# For a Workspace. For a cluster-scoped XR, make it a ProviderConfig of opentofu.upbound.io/v1beta1.
# The state is named after the Workspace's external name, which is unique across namespaces.
apiVersion: opentofu.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata:
  name: gcp
spec:
  credentials:
  - filename: gcp.json
    source: Secret
    secretRef: {namespace: crossplane-system, name: gcp-credentials, key: credentials.json}
  configuration: |
    terraform {
      required_providers {
        google-beta = { source = "hashicorp/google-beta", version = ">= 7.5.0" }
      }
      backend "kubernetes" {
        secret_suffix     = "gcp"
        namespace         = "crossplane-system"
        in_cluster_config = true
      }
    }
    provider "google-beta" {
      credentials = "gcp.json"
    }
