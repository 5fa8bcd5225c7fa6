-- Rejects a record that lacks a field, or has one of another type. It names all that is wrong.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param value any
---@param wanted string
---@return boolean
local function is_a(value, wanted)
  if wanted == "integer" and type(value) == "number" then
    -- Arithmetic alone would miss the fraction of a number that is too long for a float.
    return value % 1 == 0 and not tostring(value):find("%.%d*[1-9]0*$")
  end
  return wanted == "any" or values.kind(value) == wanted
end

local take = checks.take({
  fields = checks.optional(checks.list(checks.places)),
  types = checks.optional(checks.by_path(
    checks.one_of("string", "number", "integer", "boolean", "object", "array"))),
})

---@param record Record
---@param path Path
---@param wanted string
---@return string? # what is wrong
local function fault_at(record, path, wanted)
  local fault
  if wanted == "any" and path.is_single and path:get(record) == nil then fault = "is missing" end
  path:each_place(record, function(parent, key)
    local value = parent[key]
    if value == nil or value == json.null then
      if wanted == "any" then fault = json.raw(parent, key) and "is null" or "is missing" end
    elseif not is_a(value, wanted) then
      fault = ("must be %s, not %s"):format(wanted, values.kind(value))
    end
  end)
  return fault and path.text .. " " .. fault
end

---@param record Record
---@param params {fields: Path[]?, types: PathEntry[]?}
return function(record, params)
  local faults = {}
  for _, path in ipairs(params.fields or {}) do
    faults[#faults + 1] = fault_at(record, path, "any")
  end
  for _, entry in ipairs(params.types or {}) do
    faults[#faults + 1] = fault_at(record, entry.path, entry.value)
  end
  if #faults > 0 then reject(table.concat(faults, "; ")) end
end, {prepare = function(given)
  local params = take(given)
  if not params.fields and not params.types then reject("give params.fields or params.types") end
  return params
end}
