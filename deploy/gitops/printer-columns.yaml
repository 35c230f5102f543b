# For an entry of an XRD's spec.versions, so that `kubectl get` shows the rollout.
additionalPrinterColumns:
- name: ROLLOUT
  type: string
  jsonPath: .status.conditions[?(@.type=='Sequenced')].reason
- name: HEALTHY
  type: string
  jsonPath: .status.conditions[?(@.type=='ResourcesHealthy')].status
