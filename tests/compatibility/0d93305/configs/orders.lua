---Drops test orders, and adds up the others.
---@param record Record
---@return false|nil
return function(record)
  local order = record.value
  if order.status == "test" then return false end
  if not order.order_id then reject("the order has no order_id") end
  local total = 0
  for _, item in ipairs(order.items) do
    total = total + item.qty * item.price_cents
  end
  order.total_cents = total
end
