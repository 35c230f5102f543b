# Two GCP RolloutKinds: one through a Workspace of provider-opentofu, and a paced one through a
# Request of provider-http.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: rollout-kind
spec:
  compositeTypeRef:
    apiVersion: example.org/v1
    kind: Release
  mode: Pipeline
  pipeline:
  - step: rollout
    functionRef:
      name: function-rollout
    input:
      apiVersion: rollout.fn.crossplane.io/v1beta1
      kind: Input
      rolloutKinds:
      - name: stores
        project: ${xr.spec.project}
        location: europe-west1
        unitKind: store
        errorBudget: {allowedCount: 1, allowedPercentage: 10}
        unitFilter: unit.labels.tier == '${xr.spec.tier}'
        labels: {Team: Retail}
        annotations: {runbook: "https://example.com/runbooks/stores"}
        providerConfigRef: {name: gcp}
      - name: kiosks
        project: ${xr.spec.project}
        location: europe-west1
        unitKind: kiosk
        rolloutOrchestrationStrategy: Google.Cloud.Progressive.Gradual.v1
        unitUpdatePacing: {maxConcurrentOperationsCount: 5}
        providerConfigRef: {name: gcp}
        target: {kind: Request}
      statusField: rollout
