def comparable: {
  rolloutOrchestrationStrategy: (.rolloutOrchestrationStrategy // ""),
  updateUnitKindStrategy: (.updateUnitKindStrategy // ""),
  unitFilter: (.unitFilter // ""),
  errorBudget: (.errorBudget | [.allowedCount // 0, .allowedPercentage // 0]),
  unitUpdatePacing: (.unitUpdatePacing | [
    .maxConcurrentOperationsCount // 0,
    (try (.maxConcurrentOperationsPercent.value | tonumber) catch 0)
  ]),
  labels: (.labels // {} | with_entries(select(.key | startswith("goog-") | not))),
  annotations: (.annotations // {})
};
.payload.body as $wanted | (.response.statusCode // 0) as $code
| if $code == 200 then
    [$wanted, .response.body | comparable | with_entries(select(.key | in($wanted)))] | .[0] == .[1]
  elif $code == 0 then false
  else error("GCP answered the read with HTTP \($code)")
  end
