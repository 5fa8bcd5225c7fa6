-- Takes the key and the value out of Kafka Connect's envelope, and decodes their logical types.
local checks = require("penstock.params")
local connect = require("penstock.connect")

---@param record Record
return function(record)
  if not connect.unwrap(record) then
    reject('the value has no "schema" and "payload"; with schemas.enable=false, remove this step')
  end
end, {prepare = checks.take({}), include_tombstones = true}
