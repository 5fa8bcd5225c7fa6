---Adds an order's total and the tax on it.
---@param record Record
---@param params {tax_percent: integer}
return function(record, params)
  local order = record.value
  if not order.order_id then reject("the order has no order_id") end
  local total = 0
  for _, item in ipairs(order.items) do
    total = total + item.qty * item.price_cents
  end
  order.total_cents = total
  order.tax_cents = total * params.tax_percent // 100
end
