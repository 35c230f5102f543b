-- Argo CD's health of an XR. The worst finding wins.
local byReason = {
  Waiting = "Progressing",
  Soaking = "Progressing",
  AwaitingApproval = "Suspended",
  Suspended = "Suspended",
  Paused = "Degraded",
}
local rank = {Healthy = 0, Progressing = 1, Suspended = 2, Degraded = 3}
local health = {status = "Healthy", message = "Released"}

local function note(status, message)
  if rank[status] > rank[health.status] then
    health = {status = status, message = message or ""}
  end
end

local conditions = {}
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  conditions[condition.type] = condition
end
local synced, ready = conditions.Synced or {}, conditions.Ready or {}
local generation = obj.metadata.generation or 1
local seen = tonumber((conditions.RolloutObserved or {}).message or "") or 0
if synced.status == "False" then
  -- The function may not have run. Crossplane 1 names no generation.
  seen = synced.observedGeneration or generation
end
if seen < generation then
  return {status = "Progressing", message = "function-rollout has yet to report on this spec"}
end

if synced.status ~= "True" then
  note(synced.reason == "ReconcilePaused" and "Suspended" or "Degraded", synced.message)
end
if conditions.Sequenced ~= nil and conditions.Sequenced.status ~= "True" then
  note(byReason[conditions.Sequenced.reason] or "Progressing", conditions.Sequenced.message)
end
if conditions.ResourcesHealthy ~= nil and conditions.ResourcesHealthy.status == "False" then
  note("Degraded", conditions.ResourcesHealthy.message)
end
if ready.status ~= "True" then
  note("Progressing", ready.message)
end
return health
