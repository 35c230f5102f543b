# For a Request. External Secrets renews the token: its GCRAccessToken generator asks for the scope
# cloud-platform, which this API accepts. That is read from its source, and has not been run.
# For a cluster-scoped XR, make the last a ProviderConfig of http.crossplane.io/v1alpha1.
apiVersion: generators.external-secrets.io/v1alpha1
kind: GCRAccessToken
metadata: {name: gcp, namespace: crossplane-system}
spec:
  projectID: acme-prod
  auth:
    secretRef:
      secretAccessKeySecretRef: {name: gcp-credentials, key: credentials.json}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: gcp-token, namespace: crossplane-system}
spec:
  refreshInterval: 20m
  dataFrom:
  - sourceRef:
      generatorRef: {apiVersion: generators.external-secrets.io/v1alpha1, kind: GCRAccessToken, name: gcp}
  target:
    template:
      data: {header: "Bearer {{ .password }}"}
---
apiVersion: http.m.crossplane.io/v1alpha2
kind: ClusterProviderConfig
metadata: {name: gcp}
spec:
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: gcp-token, key: header}
