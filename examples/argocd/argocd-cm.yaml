# Teaches Argo CD the health of requests, rollouts and automations. Merge it into Argo CD's own ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --type merge --patch-file examples/argocd/argocd-cm.yaml
data:
  resource.customizations.health.crr-operator.dev_ContainerRecreateRollout: &health |
    local status = obj.status or {}

    -- After a new trigger, the conditions still describe the run before.
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for crr-operator to act on the latest spec" }
    end

    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Succeeded" then
        local health = "Progressing"
        -- A rollout that came back from a backup has nothing to restart.
        if condition.status == "True" or condition.reason == "Restored" then
          health = "Healthy"
        elseif condition.status == "False" then
          health = "Degraded"
        elseif condition.reason == "Paused" then
          health = "Suspended"
        end
        return { status = health, message = condition.reason .. ": " .. (condition.message or "") }
      end
    end

    return { status = "Progressing", message = "Waiting for crr-operator to report progress" }
  resource.customizations.health.apps.kruise.io_ContainerRecreateRequest: *health
  resource.customizations.health.crr-operator.dev_ContainerRecreateAutomation: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, progressing = conditions.Ready, conditions.Progressing or {}

    if status.observedGeneration ~= obj.metadata.generation or not ready then
      return { status = "Progressing", message = "Waiting for crr-operator to act on the latest spec" }
    end

    local function report(health, condition)
      return { status = health, message = condition.reason .. ": " .. (condition.message or "") }
    end

    -- A sync wave ends only on Healthy or Degraded, and no other sync starts meanwhile. So this reports
    -- Progressing only for what ends by itself, and Degraded only for what the rest of the sync cannot fix.
    local passing = { Settling = true, Starting = true, Running = true }
    local awaited = { TargetNotFound = true, SourceMissing = true }
    local fixable = { RunFailed = true, RunCancelled = true, ContainersFailing = true }
    -- A run that is refused stays at Starting, and a loop runs again and again.
    local endless = { RunRefused = true, RestartLoop = true }

    if obj.spec.suspend then
      return report("Healthy", ready)
    elseif passing[progressing.reason] and not endless[ready.reason] then
      return report("Progressing", progressing)
    -- After a failed run, the change that waits may be the fix. Another try with the same content is none.
    elseif progressing.status == "True"
      and (ready.status == "True" or (fixable[ready.reason] and progressing.reason ~= "WaitingToRetry")) then
      return report("Healthy", progressing)
    -- These containers wait for the workload's own rollout, or for a person.
    elseif ready.status == "True" and conditions.Current and conditions.Current.status ~= "True" then
      return report("Healthy", conditions.Current)
    -- A later wave may bring the workload or the source.
    elseif ready.status == "True" or awaited[ready.reason] then
      return report("Healthy", ready)
    end
    return report("Degraded", ready)
