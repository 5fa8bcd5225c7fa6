-- Turns times in any spelling into RFC 3339 text in UTC, which Postgres and most services read.
local checks = require("penstock.params")
local times = require("penstock.times")
local values = require("penstock.values")

---@class TimeParams
---@field fields Path[]
---@field pattern string[]?
---@field unit string?
---@field zone string

---@param value any
---@param raw any
---@param path Path
---@param params TimeParams
---@return string
local function parse(value, raw, path, params)
  local per_second = times.per_second[params.unit]
  local milliseconds = params.unit and times.to_milliseconds(value, params.unit)
  local count = milliseconds and math.tointeger(tonumber(value))
  if count and per_second and per_second > 1000 and times.is_in_range(count, per_second) then
    return times.date_and_time(count, per_second) .. "Z"
  end
  if milliseconds then return values.try(path, time.format, milliseconds) end
  if type(value) == "number" and not params.pattern then
    reject(path.text .. " is a number; say what it counts with params.unit")
  end
  local text, patterns = values.text(value, raw), params.pattern or {""}
  for i = 1, #patterns - 1 do
    local matches, parsed = pcall(time.parse, text, patterns[i], params.zone)
    if matches then return values.try(path, time.format, parsed) end
  end
  local parsed = values.try(path, time.parse, text, patterns[#patterns], params.zone)
  return values.try(path, time.format, parsed)
end

---@param record Record
---@param params TimeParams
return function(record, params)
  for _, path in ipairs(params.fields) do
    path:change(record, function(value, raw)
      return value == "" and json.null or parse(value, raw, path, params)
    end)
  end
end, {prepare = checks.take({
  fields = checks.list(checks.places),
  pattern = checks.optional(checks.list(checks.text)),
  unit = checks.optional(
    checks.one_of("days", "seconds", "milliseconds", "microseconds", "nanoseconds")),
  zone = checks.optional(checks.zone, "UTC"),
})}
