-- Makes an event's data the value. Its attributes become `ce_` headers, which is how an event in
-- binary mode arrives, so that later steps see both modes alike.
local checks = require("penstock.params")
local values = require("penstock.values")

---@param event table
---@return any
local function data_of(event)
  if event.data ~= nil then return json.raw(event, "data") end
  if not event.data_base64 then return json.null end
  local bytes = base64.decode(event.data_base64)
  return (event.datacontenttype or ""):find("json") and json.decode(bytes) or bytes
end

---@param record Record
return function(record)
  local event, headers = record.value, record.headers
  if headers.ce_specversion then return end
  if not values.is_object(event) or not event.specversion then
    reject("this is no CloudEvent: it has neither specversion nor the header ce_specversion")
  end
  headers["content-type"] = nil
  for name, value in pairs(event) do
    if name ~= "data" and name ~= "data_base64" and value ~= json.null then
      local header = name == "datacontenttype" and "content-type" or "ce_" .. name
      headers[header] = values.text(value, json.raw(event, name))
    end
  end
  record.value = data_of(event)
end, {prepare = checks.take({})}
