-- Replaces what fields hold with its SHA-256, in hex, so that equal values can still be matched.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param record Record
---@param params {fields: Path[], secret: string?}
return function(record, params)
  for _, path in ipairs(params.fields) do
    path:change(record, function(value, raw)
      local text = values.text(value, raw)
      return params.secret and hash.hmac_sha256(params.secret, text) or hash.sha256(text)
    end)
  end
end, {prepare = checks.take({
  fields = checks.list(checks.places),
  secret = checks.optional(checks.filled_text),
})}
