-- Changes the types of fields. What would lose a digit is rejected, not rounded.
local checks = require("penstock.params")
local values = require("penstock.values")

local booleans = {
  ["true"] = true, t = true, yes = true, y = true, on = true, ["1"] = true,
  ["false"] = false, f = false, no = false, n = false, off = false, ["0"] = false,
}

---People and other programs also write +5, 007 and .5.
---@param text string
---@return any # a raw number, or nil
local function to_number(text)
  if text == "true" or text == "false" then return json.number(text == "true" and "1" or "0") end
  local sign, whole, rest = text:match("^%s*([+-]?)(%d*)(.*)$")
  if whole == "" and not rest:find("^%.%d") then return nil end
  return json.number((sign == "-" and sign or "") .. (whole:match("[1-9].*") or "0") .. rest)
end

---@type table<string, fun(text: string): any> each gives nil for what it cannot convert
local casts = {
  string = function(text) return text end,
  number = to_number,
  boolean = function(text) return booleans[text:lower():match("^%s*(%w+)%s*$")] end,
  integer = function(text)
    local number = to_number(text)
    if not number then return nil end
    local digits = json.encode(number)
    local whole = digits:match("^-?%d+$") or digits:match("^(-?%d+)%.0+$")
    if whole then return json.number(whole) end
    local float = digits:find("[eE]") and json.decode(digits)
    return float and math.abs(float) < 2 ^ 53 and float == math.floor(float) and float or nil
  end,
}

---@param record Record
---@param params {fields: PathEntry[]}
return function(record, params)
  for _, entry in ipairs(params.fields) do
    entry.path:change(record, function(value, raw)
      local text = values.text(value, raw)
      if text == "" and entry.value ~= "string" then return json.null end
      local cast = casts[entry.value](text)
      if cast == nil then
        reject(("%s cannot be cast to %s: %s"):format(entry.path.text, entry.value, text))
      end
      return cast
    end)
  end
end, {prepare = checks.take({
  fields = checks.by_path(checks.one_of("string", "integer", "number", "boolean")),
})}
