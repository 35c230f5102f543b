# For the spec of a Flux Kustomization that has `wait: true`. Put in your XR's apiVersion and kind.
healthCheckExprs:
- apiVersion: example.org/v1
  kind: Shop
  inProgress: >-
    !status.conditions.exists(c, c.type == 'RolloutObserved' && (c.status != 'True' || int(c.message) >= metadata.generation)) ||
    status.conditions.exists(c, c.type == 'Synced' && has(c.observedGeneration) && c.observedGeneration < metadata.generation)
  failed: >-
    status.conditions.exists(c, c.type == 'Sequenced' && c.reason in ['Paused', 'FatalError'])
  current: >-
    ['Synced', 'Ready', 'Sequenced'].all(name, status.conditions.exists(c, c.type == name && c.status == 'True')) &&
    !status.conditions.exists(c, c.type == 'ResourcesHealthy' && c.status == 'False')
