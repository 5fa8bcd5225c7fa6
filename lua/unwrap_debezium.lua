-- Turns a change event into the row as it now is, and a delete into a tombstone.
local checks = require("penstock.params")
local connect = require("penstock.connect")
local values = require("penstock.values")

-- The UUID that Debezium derives from the default placeholder.
local placeholder_uuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"

---@class DebeziumParams
---@field deletes "tombstone"|"row"|"drop"
---@field add PathEntry[]?
---@field placeholder string

---Postgres does not send a large value that an update left alone. Debezium puts its placeholder
---there, in the shape of the column's type.
---@param value any
---@param placeholder string
---@return boolean
local function is_unavailable(value, placeholder)
  if type(value) ~= "table" then return value == placeholder end
  if value[placeholder] == placeholder then return true end
  if #value == 1 then return value[1] == placeholder or value[1] == placeholder_uuid end
  for i = 1, #placeholder do
    if value[i] ~= placeholder:byte(i) then return false end
  end
  return #value == #placeholder
end

---@param event table
---@param placeholder string
local function remove_unavailable(event, placeholder)
  for name, value in pairs(event.after) do
    if is_unavailable(value, placeholder) then
      if event.op == "c" then
        reject(('the key has changed, and the event lacks column "%s"; '
          .. "give the source table REPLICA IDENTITY FULL"):format(name))
      end
      event.after[name] = nil
    end
  end
end

---@param record Record
---@param params DebeziumParams
---@return Record|false|nil
return function(record, params)
  connect.unwrap(record)
  local event = record.value
  if event == nil then return params.deletes == "tombstone" and record end
  if not values.is_object(event) or not event.op then
    reject('the value is not a Debezium change event: it has no "op"')
  end
  if event.op == "m" or (event.op == "d" and params.deletes == "drop") then return false end
  if event.op == "t" then reject("the source table was truncated; do the same to the target") end

  local added = {}
  for i, entry in ipairs(params.add or {}) do added[i] = select(2, entry.value:get(record)) end
  if event.op == "d" then
    record.value = params.deletes == "row" and event.before or nil
  else
    if type(event.after) == "string" then event.after = json.decode(event.after) end
    if not values.is_object(event.after) then reject('the change event has no row in "after"') end
    remove_unavailable(event, params.placeholder)
    record.value = event.after
  end
  for i, entry in ipairs(params.add or {}) do
    if record.value ~= nil or entry.path.steps[1] ~= "value" then
      entry.path:set(record, added[i])
    end
  end
end, {include_tombstones = true, prepare = checks.take({
  deletes = checks.optional(checks.one_of("tombstone", "row", "drop"), "tombstone"),
  add = checks.optional(checks.by_path(checks.place, checks.place)),
  placeholder = checks.optional(checks.filled_text, "__debezium_unavailable_value"),
})}
