tests:
  - name: each item is a row, with a price if the service has one
    input:
      value: {order_id: o-1, items: [{sku: A 1, qty: 2}, {sku: B, qty: 1}]}
    answers:
      - {url: /sku/A%201, body: {cents: 500}}
      - {status: 404}
    expect:
      sinks:
        items:
          - {order_id: o-1, item_sku: A 1, item_qty: 2, price_cents: 500}
          - {order_id: o-1, item_sku: B, item_qty: 1}
  - name: an item that the service refuses is a dead letter
    input:
      value: {order_id: o-1, items: [{sku: A}]}
    answers:
      - {status: 422, body: discontinued}
    expect: {dead_letter: http_422, message: discontinued}
