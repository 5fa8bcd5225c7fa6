-- Helpers with which the library's scripts inspect a value.
local values = {}

local type, is_array = type, json.is_array

---A string as it is, and anything else as its JSON.
---@param value any
---@param raw any the same, as `json.raw` gives it
---@return string
function values.text(value, raw)
  return type(value) == "string" and value or json.encode(raw)
end

values.is_object = json.is_object

---@param value any
---@return "missing"|"null"|"boolean"|"number"|"string"|"array"|"object"
function values.kind(value)
  if value == nil then return "missing" end
  if type(value) ~= "table" then return type(value) end
  return is_array(value) and "array" or "object"
end

---Rejects the record unless the value is a string.
---@param value any
---@param path Path
---@return string
function values.expect_text(value, path)
  if type(value) ~= "string" then
    reject(("%s is not text, but %s"):format(path.text, values.kind(value)))
  end
  return value
end

---Removes the byte order mark and the trailing line break that some producers send.
---@param text string
---@return string
function values.bare_line(text)
  if text:sub(1, 3) == "\u{FEFF}" then text = text:sub(4) end
  if text:sub(-1) == "\n" then text = text:sub(1, text:sub(-2) == "\r\n" and -3 or -2) end
  return text
end

---Calls a helper, and rejects the record with the field's name if that fails.
---@param path Path
---@param helper function
---@param ... any
---@return any
function values.try(path, helper, ...)
  local has_worked, result = pcall(helper, ...)
  if not has_worked then reject(path.text .. ": " .. result) end
  return result
end

return values
