-- The {"schema": ..., "payload": ...} that Kafka Connect's JSON converter writes.
local values = require("penstock.values")

local connect = {}

---Decodes the decimals, times and bytes at and below `parent[key]`, and gives each value its type.
---@param parent table
---@param key string|integer
---@param schema table?
local function convert(parent, key, schema)
  local value = json.raw(parent, key)
  if value == nil or value == json.null or not schema then return end
  local decoded = json.from_connect(value, schema)
  if decoded ~= nil then
    parent[key] = decoded
  elseif type(value) ~= "table" then
    return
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
---@return table? # the value's schema
function connect.unwrap(record)
  local key = record.key
  if type(key) == "string" and key:find("^%s*{") then
    local is_json, decoded = pcall(json.decode, key)
    if is_json then record.key = decoded end
  end
  local was_wrapped = record.value == nil or is_envelope(record.value)
  local schema = was_wrapped and record.value and record.value.schema or nil
  for _, part in ipairs({"key", "value"}) do
    local envelope = record[part]
    if is_envelope(envelope) then
      convert(envelope, "payload", envelope.schema)
      record[part] = json.raw(envelope, "payload")
      if envelope.payload == nil then record[part] = nil end
    end
  end
  return was_wrapped, schema
end

return connect
