-- Keeps only some fields of the value, in the order in which the record has them.
local checks = require("penstock.params")

---@alias Wanted table<string|integer|true, Wanted|true>

---@param parent table
---@param wanted Wanted
local function prune(parent, wanted)
  local is_array = json.is_array(parent)
  for key, value in pairs(parent) do
    local below = wanted[is_array or key]
    if not below or (below ~= true and type(value) ~= "table") then
      parent[key] = nil
    elseif below ~= true then
      prune(value, below)
    end
  end
end

---@param given any
---@return Wanted
local function prepare(given)
  local wanted = {}
  for _, path in ipairs(checks.take({fields = checks.list(checks.places)})(given).fields) do
    local at, steps = wanted, path.steps
    for depth = 2, #steps do
      if type(steps[depth]) == "number" then reject(path.text .. " has a position; write [*]") end
      at[steps[depth]] = depth == #steps or at[steps[depth]] or {}
      at = at[steps[depth]]
      if at == true then break end
    end
    if steps[1] ~= "value" or #steps == 1 then reject(path.text .. " is no field of the value") end
  end
  return wanted
end

---@param record Record
---@param wanted Wanted
return function(record, wanted)
  if type(record.value) ~= "table" then reject("the value has no fields to keep") end
  prune(record.value, wanted)
end, {prepare = prepare}
