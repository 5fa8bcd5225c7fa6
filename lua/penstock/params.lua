-- Checks a script's `params` when its pipeline is loaded. Each check takes what was given and
-- returns what the script gets.
local Path = require("penstock.path")

---@alias Check fun(given: any, name: string): any

local checks = {}

---@param name string
---@param wanted string
---@param given any
local function refuse(name, wanted, given)
  if given == nil then reject(("%s is missing; give %s"):format(name, wanted)) end
  reject(("%s must be %s, not %s"):format(name, wanted, json.encode(given)))
end

---@param map table<string, any>
---@return string[]
local function sorted_names(map)
  local names = {}
  for name in pairs(map) do names[#names + 1] = name end
  table.sort(names)
  return names
end

---@type Check
function checks.any(given) return given end

---@type Check
function checks.text(given, name)
  if type(given) ~= "string" then refuse(name, "text", given) end
  return given
end

---@type Check
function checks.filled_text(given, name)
  if given == "" then refuse(name, "some text", given) end
  return checks.text(given, name)
end

---@type Check
function checks.flag(given, name)
  if type(given) ~= "boolean" then refuse(name, "true or false", given) end
  return given
end

---A `${VAR}` arrives as text.
---@type Check
function checks.count(given, name)
  local count = math.tointeger(tonumber(given) or -1)
  if not count or count < 0 then refuse(name, "a whole number", given) end
  return count
end

---@type Check
function checks.zone(given, name)
  local is_known, why = pcall(time.format, 0, "", checks.text(given, name))
  if not is_known then reject(name .. ": " .. why:gsub(".*time.format: ", "")) end
  return given
end

---A path that may have [*].
---@type Check
function checks.places(given, name)
  local path = type(given) == "string" and Path.parse(given)
  local start = path and path.steps[1]
  if start ~= "value" and start ~= "key" and start ~= "headers" then
    refuse(name, "a path that starts at value, key or headers, such as value.customer.name", given)
  end
  return path
end

---@type Check
function checks.place(given, name)
  local path = checks.places(given, name)
  if not path.is_single then refuse(name, "a path without [*]", given) end
  return path
end

---@param ... string
---@return Check
function checks.one_of(...)
  local words = {...}
  return function(given, name)
    for _, word in ipairs(words) do
      if given == word then return word end
    end
    refuse(name, "one of " .. table.concat(words, ", "), given)
  end
end

---@param check Check
---@param default? any as it would be given
---@return Check
function checks.optional(check, default)
  return function(given, name)
    if given == nil then given = default end
    if given ~= nil then return check(given, name) end
  end
end

---A lone entry is a list of one.
---@param check Check
---@return Check
function checks.list(check)
  return function(given, name)
    if type(given) ~= "table" then given = {given} end
    if #given == 0 then refuse(name, "a list with at least one entry", next(given) and given) end
    local list = {}
    for i, entry in ipairs(given) do list[i] = check(entry, name) end
    return list
  end
end

---@class PathEntry
---@field path Path
---@field value any

---A map from paths to something, which the script gets as a list of `PathEntry`.
---@param check Check
---@param check_path? Check
---@return Check
function checks.by_path(check, check_path)
  return function(given, name)
    if type(given) ~= "table" or json.is_array(given) or not next(given) then
      refuse(name, "a map whose keys are paths", given)
    end
    local entries = {}
    for i, text in ipairs(sorted_names(given)) do
      entries[i] = {
        path = (check_path or checks.places)(text, "each key of " .. name),
        value = check(given[text], name .. " of " .. text),
      }
    end
    return entries
  end
end

---The `prepare` of a script that takes these params and no others.
---@param known table<string, Check>
---@return fun(given: any): table
function checks.take(known)
  local names = sorted_names(known)
  return function(given)
    if type(given) ~= "table" or json.is_array(given) then refuse("params", "a map", given) end
    for _, name in ipairs(sorted_names(given)) do
      if not known[name] then
        local all = #names > 0 and table.concat(names, ", ") or "none"
        reject(('unknown param "%s"; this script takes %s'):format(name, all))
      end
    end
    local params = {}
    for _, name in ipairs(names) do params[name] = known[name](given[name], "params." .. name) end
    return params
  end
end

return checks
