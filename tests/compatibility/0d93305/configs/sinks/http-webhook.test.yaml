tests:
  - name: a paid order goes to its own URL
    input: {value: {order_id: o/1, status: paid}}
    expect:
      to: {billing: [{url: /orders/o%2F1}]}
  - name: any other goes nowhere
    input: {value: {order_id: o-1, status: placed}}
    expect:
      dropped: true
