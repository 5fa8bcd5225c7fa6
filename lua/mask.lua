-- Hides what fields hold.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param text string
---@param count integer
---@return string # its last characters, unless those would be half of it or more
local function ending(text, count)
  if count == 0 or (utf8.len(text) or 0) <= 2 * count then return "" end
  return text:sub(utf8.offset(text, -count))
end

---@param record Record
---@param params {fields: Path[], with: any, keep_last: integer}
return function(record, params)
  for _, path in ipairs(params.fields) do
    path:change(record, function(value, raw)
      if params.keep_last == 0 or type(value) == "table" then return params.with end
      return params.with .. ending(values.text(value, raw), params.keep_last)
    end)
  end
end, {prepare = function(given)
  return checks.take({
    fields = checks.list(checks.places),
    with = checks.optional(given.keep_last and checks.text or checks.any, "***"),
    keep_last = checks.optional(checks.count, 0),
  })(given)
end}
