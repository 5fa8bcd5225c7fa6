-- Replaces what fields hold with its SHA-256, in hex, so that equal values can still be matched.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param value any
---@param raw any
---@param secret string?
---@return string
local function hashed(value, raw, secret)
  local text = values.text(value, raw)
  return secret and hash.hmac_sha256(secret, text) or hash.sha256(text)
end

---@param record Record
---@param params {fields: Path[], secret: string?}
return function(record, params)
  local fields = params.fields
  for i = 1, #fields do fields[i]:change(record, hashed, params.secret) end
end, {prepare = checks.take({
  fields = checks.list(checks.places),
  secret = checks.optional(checks.filled_text),
})}
