---Places in a record, as `params` name them: `value.customer.name`, `headers["x-trace"]`, and with
---`[*]` for every element of an array, `value.items[*].sku`.
---@class Path
---@field text string
---@field steps (string|integer|true)[] the record's field, then names, positions and `true` for [*]
---@field is_single boolean it has no [*]
local Path = {}
Path.__index = Path

local follow, null, raw_of = json.follow, json.null, json.raw

---@param text string
---@return Path? # nil if the text is no path
function Path.parse(text)
  local steps, is_single = {}, true
  for piece in (text .. "[*]"):gmatch("(.-)%[%*%]") do
    local is_first = #steps == 0
    local parsed = json.path(is_first and piece or "value" .. piece)
    if not parsed then return nil end
    if not is_first then parsed[1], is_single = true, false end
    table.move(parsed, 1, #parsed, #steps + 1, steps)
  end
  return setmetatable({text = text, steps = steps, is_single = is_single}, Path)
end

---@param steps (string|integer|true)[]
---@param first integer the step to start with
---@param root any
---@param visit function
---@param ... any
local function walk(steps, first, root, visit, ...)
  local parent, step, depth = follow(root, steps, first)
  if not parent then return end
  if step ~= true then
    visit(parent, step, ...)
  elseif depth == #steps then
    for position = 1, #parent do visit(parent, position, ...) end
  else
    for position = 1, #parent do walk(steps, depth + 1, parent[position], visit, ...) end
  end
end

---Visits each place whose object or array exists, even if the field itself does not.
---@param record Record
---@param visit fun(parent: any, key: string|integer, ...: any)
---@param ... any for `visit`, which is quicker than making a function for each record
function Path:each_place(record, visit, ...)
  walk(self.steps, 1, record, visit, ...)
end

---@param parent table|Record
---@param key string|integer
---@param change function
---@param ... any
local function replace(parent, key, change, ...)
  local value = parent[key]
  if value ~= nil and value ~= null then parent[key] = change(value, raw_of(parent, key), ...) end
end

---Replaces each value that is there and not null. `change` also gets it as `json.raw` gives it.
---@param record Record
---@param change fun(value: any, raw: any, ...: any): any
---@param ... any for `change`
function Path:change(record, change, ...)
  local parent, step, depth = follow(record, self.steps)
  if step == true then
    walk(self.steps, depth, parent, replace, change, ...)
  elseif parent then
    replace(parent, step, change, ...)
  end
end

---For a path without [*].
---@param record Record
---@return any value
---@return any raw
function Path:get(record)
  local value, raw
  self:each_place(record, function(parent, key) value, raw = parent[key], raw_of(parent, key) end)
  return value, raw
end

---For a path without [*]. Makes the objects that are missing on the way.
---@param record Record
---@param value any
function Path:set(record, value)
  local parent, steps = record, self.steps
  for depth = 1, #steps - 1 do
    if parent[steps[depth]] == nil then parent[steps[depth]] = json.object() end
    parent = parent[steps[depth]]
    if type(parent) ~= "table" then
      reject(("cannot set %s within a %s"):format(self.text, type(parent)))
    end
  end
  parent[steps[#steps]] = value
end

return Path
