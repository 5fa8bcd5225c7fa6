tests:
  - name: a paid order counts for its country, once for its id
    input: {value: {order_id: o-1, status: paid, country: DE, total_cents: 5}}
    expect:
      sinks: {revenue: [[DE, 5]]}
      to: {revenue: [{id: o-1}]}
