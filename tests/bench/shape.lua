---@param record Record
---@return false|nil
return function(record)
  local order = record.value
  if order.status == "test" then return false end
  local total = 0
  for _, item in ipairs(order.items) do
    total = total + item.qty * item.price_cents
  end
  order.total_cents = total
  order.customer.email = nil
end
