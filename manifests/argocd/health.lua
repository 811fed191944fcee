-- Argo CD's health of each of Terrace's kinds. docs/gitops.md has the table.
-- Argo CD gives a script no `string` library, and so no methods on strings.

local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local ready = conditions.Ready
if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Terrace to see this spec." }
end

-- With no condition true, it was told to stand still: Suspended or Expired.
local health = "Suspended"
if obj.metadata.deletionTimestamp ~= nil or holds("Reconciling") then
  health = "Progressing"
elseif holds("Ready") then
  health = "Healthy"
elseif holds("Stalled") and ready.reason ~= "AwaitingApproval" then
  health = "Degraded"
end

local message = ready.reason .. ": " .. ready.message
if holds("Ready") and holds("Drifted") then
  message = message .. " " .. conditions.Drifted.message
end
return { status = health, message = message }
