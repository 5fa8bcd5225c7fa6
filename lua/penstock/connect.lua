-- The {"schema": ..., "payload": ...} that Kafka Connect's JSON converter writes.
local values = require("penstock.values")

local connect = {}

---@param value any
---@return boolean
local function is_envelope(value)
  return values.is_object(value) and json.has(value, "schema") and json.has(value, "payload")
end

---@param record Record
---@param part "key"|"value"
---@param envelope table
local function take_payload(record, part, envelope)
  record[part] = json.raw(envelope, "payload")
  if envelope.payload == nil then record[part] = nil end
end

---Replaces the key and the value with their payloads, where they are such envelopes. A key that is
---read as text is taken for the JSON that it holds.
---@param record Record
---@return boolean # whether the value was one, or the record is a tombstone
---@return table? # the value's schema
function connect.unwrap(record)
  local key, value = record.key, record.value
  local is_json, decoded = false, nil
  if type(key) == "string" and key:find("^%s*{") then is_json, decoded = pcall(json.decode, key) end
  if is_json then key = decoded end
  local has_key, has_value = is_envelope(key), is_envelope(value)
  if has_key then key = json.decode_payload(key) end
  if has_value then value = json.decode_payload(value) end
  if has_key then
    take_payload(record, "key", key)
  elseif is_json then
    record.key = key
  end
  if not has_value then return value == nil, nil end
  take_payload(record, "value", value)
  return true, value.schema or nil
end

return connect
