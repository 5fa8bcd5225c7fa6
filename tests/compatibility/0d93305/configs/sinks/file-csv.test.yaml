tests:
  - name: three fields make the row
    input: {value: {order_id: o-1, status: paid, total_cents: 5, note: x}}
    expect:
      sinks: {sheet: [{order: o-1, status: paid, cents: 5}]}
