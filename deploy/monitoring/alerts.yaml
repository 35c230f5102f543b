# Prometheus rules. For the Prometheus Operator, put `groups` under the spec of a PrometheusRule.
# The metric names no XR, so that its series stay few: `function-rollout status -A` does.
groups:
- name: function-rollout
  rules:
  - alert: RolloutPaused
    expr: sum by (state) (rate(function_rollout_wait_seconds_count{state=~"Paused|RolledBack"}[10m])) > 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: A failure has stopped a rollout. Find it with function-rollout status -A.
  - alert: RolloutStalled
    expr: |
      sum(rate(function_rollout_wait_seconds_count{state="Waiting"}[10m]))
        > sum(rate(function_rollout_wait_seconds_bucket{state="Waiting", le=~"14400(.0)?"}[10m]))
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: An XR has waited for the same resources for over four hours. Find it with function-rollout status KIND -A.
  - alert: RolloutAwaitsApproval
    expr: sum(rate(function_rollout_wait_seconds_count{state="AwaitingApproval"}[10m])) > 0
    for: 1d
    labels: {severity: warning}
    annotations:
      summary: A rollout has awaited an approval for a day. Find it with function-rollout status -A.
  - alert: RolloutFailsFatally
    expr: sum(rate(function_rollout_fatal_results_total[10m])) > 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: An XR gets no change, since its pipeline fails. Its condition Synced has the cause.
