---Places in a record, as `params` name them: `value.customer.name`, `headers["x-trace"]`, and with
---`[*]` for every element of an array, `value.items[*].sku`.
---@class Path
---@field text string
---@field steps (string|integer|true)[] the record's field, then names, positions and `true` for [*]
---@field is_single boolean it has no [*]
local Path = {}
Path.__index = Path

local raw_of, visit_places, change_places = json.raw, json.visit, json.change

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

---Visits each place whose object or array exists, even if the field itself does not.
---@param record Record
---@param visit fun(parent: any, key: string|integer, ...: any)
---@param ... any for `visit`, which is quicker than making a function for each record
function Path:each_place(record, visit, ...)
  visit_places(record, self.steps, visit, ...)
end

---Replaces each value that is there and not null. `change` also gets it as `json.raw` gives it.
---@param record Record
---@param change fun(value: any, raw: any, ...: any): any
---@param ... any for `change`
function Path:change(record, change, ...)
  change_places(record, self.steps, change, ...)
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
