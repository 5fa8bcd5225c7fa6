-- Gives a value to fields that are missing or null.
local checks = require("penstock.params")

---@param record Record
---@param params {fields: PathEntry[], keep_null: boolean}
return function(record, params)
  for _, entry in ipairs(params.fields) do
    local function lacks(raw) return raw == nil or (raw == json.null and not params.keep_null) end
    -- A copy, since a later default may go inside this one.
    local function fresh() return json.decode(entry.value) end
    if not entry.path.is_single then
      entry.path:each_place(record, function(parent, key)
        if lacks(json.raw(parent, key)) then parent[key] = fresh() end
      end)
    elseif lacks(select(2, entry.path:get(record))) then
      entry.path:set(record, fresh())
    end
  end
end, {prepare = checks.take({
  fields = checks.by_path(json.encode),
  keep_null = checks.optional(checks.flag, false),
})}
