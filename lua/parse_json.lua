-- Replaces JSON that is held in a string with its value.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param record Record
---@param params {fields: Path[]}
return function(record, params)
  for _, path in ipairs(params.fields) do
    path:change(record, function(text, raw)
      if type(text) ~= "string" then return raw end
      if text == "" then return json.null end
      return json.number(text) or values.try(path, json.decode, text)
    end)
  end
end, {prepare = checks.take({fields = checks.optional(checks.list(checks.places), "value")})}
