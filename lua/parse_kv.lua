-- Replaces a line such as `level=info msg="disk is full" retry` with an object. Values are text,
-- and a name without one is true.
local checks = require("penstock.params")
local values = require("penstock.values")

local escapes = {n = "\n", r = "\r", t = "\t", ['"'] = '"', ["\\"] = "\\"}

---@param line string
---@param at integer the opening quote
---@return string value
---@return integer after
local function quoted_value(line, at)
  local close = line:find('["\\]', at + 1)
  while close and line:sub(close, close) == "\\" do close = line:find('["\\]', close + 2) end
  if not close then reject("a quote in the line is not closed") end
  return line:sub(at + 1, close - 1):gsub("\\(.)", escapes), close + 1
end

---@param line string
---@param separator string one character
---@param equals string likewise
---@return table
local function parse(line, separator, equals)
  local function other_than(characters) return "[^" .. characters:gsub("%p", "%%%0") .. "]" end
  local pair = "^(" .. other_than(separator .. equals) .. "*)()"
  local plain_value = "^(" .. other_than(separator) .. "*)()"
  local object, at = json.object(), 1
  while at <= #line do
    local name, after = line:match(pair, at)
    ---@type string|boolean
    local value = true
    if line:sub(after, after + 1) == equals .. '"' then
      value, after = quoted_value(line, after + 1)
    elseif line:sub(after, after) == equals then
      value, after = line:match(plain_value, after + 1)
    end
    name = name:match("%S.*")
    if name then object[name] = value end
    at = line:sub(after, after) == separator and after + 1 or after
  end
  return object
end

---@type Check
local function character(given, name)
  if #checks.text(given, name) ~= 1 then reject(name .. " must be one character") end
  return given
end

---@param record Record
---@param params {field: Path, separator: string, equals: string}
return function(record, params)
  params.field:change(record, function(text)
    local line = values.bare_line(values.expect_text(text, params.field))
    return parse(line, params.separator, params.equals)
  end)
end, {prepare = checks.take({
  field = checks.optional(checks.places, "value"),
  separator = checks.optional(character, " "),
  equals = checks.optional(character, "="),
})}
