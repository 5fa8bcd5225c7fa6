tests:
  - name: a paid order is taxed and billed
    input: {value: {order_id: o-1, status: paid, items: [{qty: 1, price_cents: 100}]}}
    expect:
      sinks:
        billing:
          - {order_id: o-1, status: paid, items: [{qty: 1, price_cents: 100}], total_cents: 100, tax_cents: 19}
      to: {billing: [{url: /orders/o-1}]}
  - name: an open order is not billed
    input: {value: {order_id: o-1, status: placed, items: []}}
    expect:
      sinks: {billing: []}
      dropped: false
