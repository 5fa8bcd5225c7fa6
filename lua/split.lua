-- Makes a record of each element of an array.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param record Record
---@param params {field: Path, into: Path?}
---@return Record[]
return function(record, params)
  local array = params.field:get(record)
  if not json.is_array(array) then
    reject(("%s is not an array, but %s"):format(params.field.text, values.kind(array)))
  end
  if params.into then params.field:set(record, nil) end
  local parts = {}
  for i = 1, #array do
    if params.into then params.into:set(record, json.raw(array, i)) end
    parts[i] = record:with(params.into and json.raw(record, "value") or json.raw(array, i))
  end
  return parts
end, {prepare = checks.take({
  field = checks.optional(checks.place, "value"),
  into = checks.optional(checks.place),
})}
