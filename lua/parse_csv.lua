-- Replaces a line of CSV with an object of its cells, as text. A header line is dropped.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param line string
---@param at integer the opening quote
---@return string? cell nil if the quote is not closed
---@return integer? after
local function quoted_cell(line, at)
  local close = line:find('"', at + 1, true)
  while close and line:sub(close + 1, close + 1) == '"' do
    close = line:find('"', close + 2, true)
  end
  if not close then return nil end
  return line:sub(at + 1, close - 1):gsub('""', '"'), close + 1
end

---@param line string
---@param separator string
---@return string[]? # nil if its quotes are wrong
local function cells_of(line, separator)
  local cells, at = {}, 1
  while at <= #line + 1 do
    local cell, after
    if line:sub(at, at) == '"' then
      cell, after = quoted_cell(line, at)
      if not cell or (after <= #line and line:sub(after, after + #separator - 1) ~= separator) then
        return nil
      end
    else
      after = line:find(separator, at, true) or #line + 1
      cell = line:sub(at, after - 1)
    end
    cells[#cells + 1], at = cell, after + #separator
  end
  return cells
end

---@param record Record
---@param params {field: Path, columns: string[], separator: string}
---@return false|nil
return function(record, params)
  local field, columns = params.field, params.columns
  local text = field:get(record)
  if text == nil then return end
  local line = values.bare_line(values.expect_text(text, field))
  local is_whole_value = #field.steps == 1
  if line == "" and is_whole_value then return false end
  local cells = cells_of(line, params.separator)
  if not cells then reject(field.text .. " has a quote that is not closed, or text after one") end
  if #cells ~= #columns then
    reject(("%s has %d cells, and params.columns names %d; check params.separator too")
      :format(field.text, #cells, #columns))
  end
  local row, is_header = json.object(), is_whole_value
  for i, name in ipairs(columns) do
    row[name], is_header = cells[i], is_header and cells[i] == name
  end
  if is_header then return false end
  field:set(record, row)
end, {prepare = checks.take({
  field = checks.optional(checks.place, "value"),
  columns = checks.list(checks.filled_text),
  separator = checks.optional(checks.filled_text, ","),
})}
