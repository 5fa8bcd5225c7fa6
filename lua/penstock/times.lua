-- Times as counts since 1970 and as text, with every digit.
local times = {}

---How many of each unit make a second.
times.per_second = {
  seconds = 1, milliseconds = 1000, microseconds = 1000000, nanoseconds = 1000000000,
}

local first_second, last_second = -62135596800, 253402300799

---@param count integer
---@param per_second integer
---@return boolean # whether it lies in the years 1 to 9999
function times.is_in_range(count, per_second)
  return count // per_second >= first_second and count // per_second <= last_second
end

---Formats a count in UTC, and appends the fraction of the second.
---@param count integer
---@param per_second integer above 1
---@param pattern string
---@return string
function times.spell(count, per_second, pattern)
  local fraction = tostring(per_second + count % per_second):sub(2)
  return time.format(count // per_second * 1000, pattern) .. "." .. fraction
end

---RFC 3339 in UTC, without the Z.
---@param count integer
---@param per_second integer
---@return string
function times.date_and_time(count, per_second)
  return times.spell(count, per_second, "%E4Y-%m-%dT%H:%M:%S")
end

---A count, as a number or as digits, in milliseconds. Nil for anything else.
---@param value any
---@param unit string a key of `per_second`, or days
---@return number?
function times.to_milliseconds(value, unit)
  local is_count = type(value) == "number" or (type(value) == "string" and value:find("^-?[%d.]+$"))
  local count = is_count and tonumber(value)
  if not count then return nil end
  return unit == "days" and count * 86400000.0 or count * 1000.0 / times.per_second[unit]
end

return times
