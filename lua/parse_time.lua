-- Turns times in any spelling into RFC 3339 text in UTC, which Postgres and most services read.
local checks = require("penstock.params")
local times = require("penstock.times")
local values = require("penstock.values")

---@class TimeParams
---@field fields Path[]
---@field pattern string[]?
---@field unit string?
---@field zone string

local iso_8601 = {""}

---@param value any
---@param path Path
---@param unit string
---@return string? # nil if the value is no count
local function parse_count(value, path, unit)
  local milliseconds = times.to_milliseconds(value, unit)
  if not milliseconds then return nil end
  local count, per_second = math.tointeger(tonumber(value)), times.per_second[unit]
  if count and per_second and per_second > 1000 and times.is_in_range(count, per_second) then
    return times.date_and_time(count, per_second) .. "Z"
  end
  return values.try(path, time.format, milliseconds)
end

---@param value any
---@param raw any
---@param path Path
---@param params TimeParams
---@return any
local function parse(value, raw, path, params)
  if value == "" then return json.null end
  local counted = params.unit and parse_count(value, path, params.unit)
  if counted then return counted end
  if type(value) == "number" and not params.pattern then
    reject(path.text .. " is a number; say what it counts with params.unit")
  end
  local text, patterns = values.text(value, raw), params.pattern or iso_8601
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
  local fields = params.fields
  for i = 1, #fields do fields[i]:change(record, parse, fields[i], params) end
end, {prepare = checks.take({
  fields = checks.list(checks.places),
  pattern = checks.optional(checks.list(checks.text)),
  unit = checks.optional(
    checks.one_of("days", "seconds", "milliseconds", "microseconds", "nanoseconds")),
  zone = checks.optional(checks.zone, "UTC"),
})}
