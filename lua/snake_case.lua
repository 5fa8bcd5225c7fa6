-- Renames the fields at any depth: {"eventId": 1} becomes {"event_id": 1}.
local checks = require("penstock.params")

---@param value any
---@param raw any the same, as `json.raw` gives it
---@return any
local function renamed(value, raw)
  if type(value) ~= "table" then return raw end
  if json.is_array(value) then
    for i = 1, #value do
      if type(value[i]) == "table" then value[i] = renamed(value[i], value[i]) end
    end
    return value
  end
  local object, old_names = json.object(), {}
  for name, field in pairs(value) do
    local new_name = json.snake_case(name)
    if old_names[new_name] then
      reject(('the fields "%s" and "%s" would both be called "%s"; rename or remove one first')
        :format(old_names[new_name], name, new_name))
    end
    old_names[new_name] = name
    object[new_name] = renamed(field, json.raw(value, name))
  end
  return object
end

---@param record Record
---@param params {fields: Path[]}
return function(record, params)
  for _, path in ipairs(params.fields) do path:change(record, renamed) end
end, {include_tombstones = true, prepare = checks.take({
  fields = checks.optional(checks.list(checks.places), "value"),
})}
