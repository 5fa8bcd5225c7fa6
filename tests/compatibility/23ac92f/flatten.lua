-- Lifts the fields of nested objects to the top: {"a": {"b": 1}} becomes {"a_b": 1}.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param object table
---@param prefix string
---@param separator string
---@param flat table
local function lift(object, prefix, separator, flat)
  for name, value in pairs(object) do
    local long_name = prefix .. name
    if values.is_object(value) and next(value) then
      lift(value, long_name .. separator, separator, flat)
    elseif json.has(flat, long_name) then
      reject(('two fields would be called "%s"; choose another separator'):format(long_name))
    else
      flat[long_name] = json.raw(object, name)
    end
  end
end

---@param record Record
---@param params {field: Path, separator: string}
return function(record, params)
  params.field:change(record, function(object, raw)
    if not values.is_object(object) then return raw end
    local flat = json.object()
    lift(object, "", params.separator, flat)
    return flat
  end)
end, {prepare = checks.take({
  field = checks.optional(checks.places, "value"),
  separator = checks.optional(checks.text, "_"),
})}
