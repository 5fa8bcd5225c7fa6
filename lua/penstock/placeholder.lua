-- Postgres and Oracle do not send a large value that an update left alone. Debezium puts its
-- placeholder there, in the shape of the column's type.

---@class Placeholder
---@field text string
---@field uuid string what it is in an array of UUIDs
---@field spellings table<string, true> the strings that stand for it
local Placeholder = {}
Placeholder.__index = Placeholder

---Java's UUID.nameUUIDFromBytes.
---@param bytes string
---@return string
local function uuid_of(bytes)
  local hex = hash.md5(bytes)
  local variant = tonumber(hex:sub(17, 17), 16) & 3 | 8
  return ("%s-%s-3%s-%x%s-%s"):format(
    hex:sub(1, 8), hex:sub(9, 12), hex:sub(14, 16), variant, hex:sub(18, 20), hex:sub(21))
end

---@param setting string as Debezium's `unavailable.value.placeholder` spells it
---@return Placeholder
function Placeholder.parse(setting)
  local hex = setting:match("^hex:(%x+)$")
  local text = hex and hex:gsub("..", function(byte) return string.char(tonumber(byte, 16)) end)
    or setting
  local encoded = base64.encode(text)
  local spellings = {
    text,
    encoded,
    (encoded:gsub("[+/]", {["+"] = "-", ["/"] = "_"})),
    (text:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)),
    ('{"%s":"%s"}'):format(text, text),
  }
  local placeholder = setmetatable({text = text, spellings = {}, uuid = uuid_of(text)}, Placeholder)
  for _, spelling in ipairs(spellings) do placeholder.spellings[spelling] = true end
  return placeholder
end

---The number that an array's element was before its type was applied.
---@param element any
---@return any
local function count_of(element)
  if type(element) == "table" then
    local bytes = element.scale == 0 and type(element.value) == "string" and element.value
    return bytes and #bytes == 4 and base64.decode(bytes):byte()
  end
  if type(element) ~= "string" then return element end
  if element:find("^1970%-%d%d%-%d%d$") then return time.parse(element) // 86400000 end
  return tonumber(element:match("^1970%-01%-01T00:00:00%.(%d+)$")
    or element:match("^00:00:00%.(%d+)$") or element:match("^(%d+) microseconds$") or "")
end

---An array of numbers or times has one element for each byte.
---@param value any
---@return boolean
function Placeholder:matches(value)
  if type(value) ~= "table" then return self.spellings[value] == true end
  local text = self.text
  if not json.is_array(value) then return value[text] == text end
  if #value == 1 and (self.spellings[value[1]] or value[1] == self.uuid) then return true end
  if #value ~= #text then return false end
  for i = 1, #text do
    if count_of(value[i]) ~= (text:byte(i) + 128) % 256 - 128 then return false end
  end
  return true
end

return Placeholder
