-- Writes times, given as ISO 8601 text or as milliseconds, by a pattern or as a count since 1970.
local checks = require("penstock.params")
local times = require("penstock.times")
local values = require("penstock.values")

local take = checks.take({
  fields = checks.list(checks.places),
  pattern = checks.optional(checks.text),
  unit = checks.optional(checks.one_of("seconds", "milliseconds", "microseconds")),
  zone = checks.optional(checks.zone, "UTC"),
})

---@param record Record
---@param params {fields: Path[], pattern: string?, unit: string?, zone: string}
return function(record, params)
  for _, path in ipairs(params.fields) do
    path:change(record, function(value)
      local milliseconds = type(value) == "number" and tonumber(value)
        or values.try(path, time.parse, values.expect_text(value, path))
      if not params.unit then
        return values.try(path, time.format, milliseconds, params.pattern, params.zone)
      end
      return math.floor(milliseconds * 1000.0 + 0.5) // (1000000 // times.per_second[params.unit])
    end)
  end
end, {prepare = function(given)
  local params = take(given)
  if params.pattern and params.unit then reject("give params.pattern or params.unit, not both") end
  return params
end}
