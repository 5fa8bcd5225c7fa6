-- The {"schema": ..., "payload": ...} that Kafka Connect's JSON converter writes.
local times = require("penstock.times")
local values = require("penstock.values")

local connect = {}

---@alias Convert fun(value: any, schema: table): any

---Postgres's infinities arrive as counts far outside the calendar.
---@param count integer
---@return string
local function infinity(count) return count > 0 and "infinity" or "-infinity" end

---@param per_second integer
---@param suffix string
---@return Convert
local function instant(per_second, suffix)
  return function(count)
    if not times.is_in_range(count, per_second) then return infinity(count) end
    return times.date_and_time(count, per_second) .. suffix
  end
end

---@param per_second integer
---@return Convert
local function time_of_day(per_second)
  return function(count)
    return count == 86400 * per_second and "24:00:00" or times.spell(count, per_second, "%H:%M:%S")
  end
end

---@type Convert
local function date(days)
  if not times.is_in_range(days * 86400, 1) then return infinity(days) end
  return time.format(days * 86400000, "%E4Y-%m-%d")
end

---@type table<string, Convert> by the schema's name
local logical_types = {
  ["org.apache.kafka.connect.data.Decimal"] = function(value, schema)
    if type(value) ~= "string" then return nil end
    return json.decimal(base64.decode(value), schema.parameters.scale)
  end,
  ["org.apache.kafka.connect.data.Date"] = date,
  ["org.apache.kafka.connect.data.Time"] = time_of_day(1000),
  ["org.apache.kafka.connect.data.Timestamp"] = instant(1000, "Z"),
  ["io.debezium.data.VariableScaleDecimal"] = function(value)
    return json.decimal(base64.decode(value.value), value.scale)
  end,
  ["io.debezium.data.Json"] = function(text)
    -- What is not JSON is the placeholder for a value that was not sent.
    local is_json, value = pcall(json.decode, text)
    if is_json then return json.number(text) or value end
  end,
  ["io.debezium.time.Date"] = date,
  ["io.debezium.time.Time"] = time_of_day(1000),
  ["io.debezium.time.MicroTime"] = time_of_day(1000000),
  ["io.debezium.time.NanoTime"] = time_of_day(1000000000),
  ["io.debezium.time.Timestamp"] = instant(1000, ""),
  ["io.debezium.time.MicroTimestamp"] = instant(1000000, ""),
  ["io.debezium.time.NanoTimestamp"] = instant(1000000000, ""),
  ["io.debezium.time.MicroDuration"] = function(count) return count .. " microseconds" end,
}

---Turns the encoded decimals, times and bytes at and below `parent[key]` into what they stand for.
---@param parent table
---@param key string|integer
---@param schema table?
local function convert(parent, key, schema)
  local value = parent[key]
  if value == nil or value == json.null or not schema then return end
  if logical_types[schema.name] then
    local converted = logical_types[schema.name](value, schema)
    if converted ~= nil then parent[key] = converted end
  elseif schema.type == "bytes" then
    parent[key] = json.bytes(base64.decode(value))
  elseif schema.type == "struct" then
    for _, field in ipairs(schema.fields) do convert(value, field.field, field) end
  elseif schema.type == "array" then
    for i = 1, #value do convert(value, i, schema.items) end
  elseif schema.type == "map" and values.is_object(value) then
    for name in pairs(value) do convert(value, name, schema.values) end
  end
end

---@param value any
---@return boolean
local function is_envelope(value)
  return values.is_object(value) and json.has(value, "schema") and json.has(value, "payload")
end

---Replaces the key and the value with their payloads, where they are such envelopes. A key that is
---read as text is taken for the JSON that it holds.
---@param record Record
---@return boolean # whether the value was one, or the record is a tombstone
function connect.unwrap(record)
  local key = record.key
  if type(key) == "string" and key:find("^%s*{") then
    local is_json, decoded = pcall(json.decode, key)
    if is_json then record.key = decoded end
  end
  local was_wrapped = record.value == nil or is_envelope(record.value)
  for _, part in ipairs({"key", "value"}) do
    local envelope = record[part]
    if is_envelope(envelope) then
      convert(envelope, "payload", envelope.schema)
      record[part] = json.raw(envelope, "payload")
      if envelope.payload == nil then record[part] = nil end
    end
  end
  return was_wrapped
end

return connect
