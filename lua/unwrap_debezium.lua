-- Turns a change event into the row as it now is, and a delete into a tombstone.
local checks = require("penstock.params")
local connect = require("penstock.connect")
local mongodb = require("penstock.mongodb")
local Placeholder = require("penstock.placeholder")
local values = require("penstock.values")

---@class DebeziumParams
---@field deletes "tombstone"|"row"|"drop"
---@field truncates "reject"|"apply"|"drop"
---@field add PathEntry[]?
---@field placeholder Placeholder

local none = {}

---Heartbeats, transaction markers and schema changes have topics that a pattern easily matches.
---@param event table
---@return boolean
local function is_notice(event)
  return (event.ts_ms ~= nil and next(event, next(event)) == nil)
    or ((event.status == "BEGIN" or event.status == "END") and event.id ~= nil)
    or (event.source ~= nil and (json.has(event, "ddl") or json.has(event, "tableChanges")))
end

---@param source table
---@return integer? # nil for a database that sends no truncates
local function position_of(source)
  if source.file and source.pos then
    return (tonumber(source.file:match("%d+$")) or 0) << 36 | source.pos
  end
  return math.tointeger(tonumber(source.lsn or source.scn or ""))
end

---@param schema table? of the whole event
---@return table?
local function row_schema_of(schema)
  for _, field in ipairs(schema and schema.fields or none) do
    if field.field == "after" and field.type == "struct" then return field end
  end
end

---@param event table
---@param name "before"|"after"
---@param placeholder Placeholder
---@return table?
local function take_row(event, name, placeholder)
  local row = event[name]
  if type(row) == "string" then
    event[name] = mongodb.decode(row)
    return event[name]
  end
  if not values.is_object(row) then return nil end
  for column, value in pairs(row) do
    if placeholder:matches(value) then
      if event.op == "c" then
        reject(('the key has changed, and the event lacks column "%s"; '
          .. "give the source table REPLICA IDENTITY FULL"):format(column))
      end
      row[column] = nil
    end
  end
  json.mark_undeclared(row)
  return row
end

---@param event table
---@param op string
---@param params DebeziumParams
---@return table? # nil for a tombstone
local function value_of(event, op, params)
  if op == "t" then return nil end
  if op == "d" then
    return params.deletes == "row" and take_row(event, "before", params.placeholder) or nil
  end
  local row = take_row(event, "after", params.placeholder)
  if not values.is_object(row) then
    reject('the change event has no row in "after"'
      .. (event.updateDescription and "; set capture.mode=change_streams_update_full" or ""))
  end
  mongodb.clear_removed_fields(event)
  return row
end

---@param record Record
---@param is_mongodb boolean
local function unwrap_key(record, is_mongodb)
  if is_mongodb then
    mongodb.unwrap_key(record)
  elseif values.is_object(record.key) then
    json.mark_undeclared(record.key)
  end
end

---@param record Record
---@param params DebeziumParams
---@return Record|false|nil
return function(record, params)
  local _, schema = connect.unwrap(record)
  local event = record.value
  if event == nil then
    unwrap_key(record, mongodb.is_key(record.key))
    return params.deletes == "tombstone" and record
  end
  local op = values.is_object(event) and event.op
  if not op then
    if values.is_object(event) and is_notice(event) then return false end
    reject('the value is not a Debezium change event: it has no "op"')
  end
  if op == "m" or (op == "d" and params.deletes == "drop") then return false end
  if op == "t" and params.truncates == "drop" then return false end
  if op == "t" and params.truncates == "reject" then
    reject("the source table was truncated; do the same to the target, or set truncates: apply")
  end

  local add, added = params.add or none, params.add and {}
  for i = 1, #add do added[i] = select(2, add[i].value:get(record)) end
  local source = event.source
  if not values.is_object(source) then source = none end
  local connector = source.connector
  unwrap_key(record, connector == "mongodb" or type(event.after) == "string")
  record.change = {
    schema = row_schema_of(schema) or record.row_schema,
    connector = connector,
    position = position_of(source),
    truncate = op == "t" or nil,
  }
  record.value = value_of(event, op, params)
  for i, entry in ipairs(add) do
    if record.value ~= nil or entry.path.steps[1] ~= "value" then
      entry.path:set(record, added[i])
    end
  end
end, {include_tombstones = true, prepare = checks.take({
  deletes = checks.optional(checks.one_of("tombstone", "row", "drop"), "tombstone"),
  truncates = checks.optional(checks.one_of("reject", "apply", "drop"), "reject"),
  add = checks.optional(checks.by_path(checks.place, checks.place)),
  placeholder = checks.optional(function(given, name)
    return Placeholder.parse(checks.filled_text(given, name))
  end, "__debezium_unavailable_value"),
})}
