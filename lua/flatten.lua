-- Lifts the fields of nested objects to the top: {"a": {"b": 1}} becomes {"a_b": 1}.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param parent table|Record
---@param key string|integer
---@param separator string
local function flatten(parent, key, separator)
  local object = parent[key]
  local taken = values.is_object(object) and json.flatten(object, separator)
  if taken then
    reject(('two fields would be called "%s"; choose another separator'):format(taken))
  end
end

---@param record Record
---@param params {field: Path, separator: string}
return function(record, params)
  params.field:each_place(record, flatten, params.separator)
end, {prepare = checks.take({
  field = checks.optional(checks.places, "value"),
  separator = checks.optional(checks.text, "_"),
})}
