-- Debezium sends MongoDB's documents and keys as strings of Extended JSON.
local values = require("penstock.values")

local mongodb = {}

---NaN and the infinities stay text.
---@param text string
---@return any
local function number(text) return json.number(text) or text end

---@param encoded string|table
---@param wrapper table
---@return any
local function binary(encoded, wrapper)
  local is_nested = type(encoded) == "table"
  local bytes = base64.decode(is_nested and encoded.base64 or encoded)
  local subtype = tonumber(is_nested and encoded.subType or wrapper["$type"] or "0", 16)
  if subtype ~= 4 or #bytes ~= 16 then return json.bytes(bytes) end
  return (("xxxx-xx-xx-xx-xxxxxx"):gsub("x", "%%02x")):format(bytes:byte(1, 16))
end

---@param moment integer|string|table
---@return string
local function date(moment)
  if type(moment) == "table" then moment = math.tointeger(tonumber(moment["$numberLong"])) end
  return type(moment) == "string" and moment or time.format(moment)
end

---The others, such as regular expressions, have no plain form and stay objects.
---@type table<string, fun(content: any, wrapper: table): any>
local readers = {
  ["$oid"] = tostring,
  ["$uuid"] = tostring,
  ["$symbol"] = tostring,
  ["$numberInt"] = number,
  ["$numberLong"] = number,
  ["$numberDouble"] = number,
  ["$numberDecimal"] = number,
  ["$binary"] = binary,
  ["$date"] = date,
  ["$undefined"] = function() return json.null end,
}

---@param value table an array or an object, which is changed
---@return any
local function plain(value)
  for name, content in pairs(value) do
    if readers[name] then return readers[name](content, value) end
    if type(content) == "table" and content ~= json.null then value[name] = plain(content) end
  end
  return value
end

---@param text string
---@return any
function mongodb.decode(text)
  local value = json.decode(text)
  return type(value) == "table" and plain(value) or json.number(text) or value
end

---A tombstone does not say where it comes from. A number in text could be any database's key.
---@param key any
---@return boolean
function mongodb.is_key(key)
  return values.is_object(key) and type(key.id) == "string" and next(key, next(key)) == nil
    and (key.id:find('^{%s*"%$%a+"%s*:.*}$') or key.id:find('^".*"$')) ~= nil
end

---The key gets its value under the document's name for it too.
---@param record Record
function mongodb.unwrap_key(record)
  if values.is_object(record.key) and type(record.key.id) == "string" then
    local id = mongodb.decode(record.key.id)
    record.key = {_id = id, id = id}
  end
end

---Sets the fields that an update has removed to null, since an upsert keeps an absent one.
---@param event table
function mongodb.clear_removed_fields(event)
  local description = event.updateDescription
  if not description then return end
  for _, name in ipairs(description.removedFields or {}) do
    if not name:find(".", 1, true) and not json.has(event.after, name) then
      event.after[name] = json.null
    end
  end
end

return mongodb
