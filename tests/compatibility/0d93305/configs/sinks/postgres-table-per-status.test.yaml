tests:
  - name: the status chooses the table
    input: {value: {status: paid}}
    expect:
      to: {tables: [{table: orders_paid}]}
  - name: an order without one is a dead letter
    input: {value: {order_id: o-1}}
    expect:
      dead_letter: missing_value
