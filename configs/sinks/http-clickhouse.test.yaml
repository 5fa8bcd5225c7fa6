tests:
  - name: the value is the row
    input: {value: {order_id: o-1}}
    expect:
      sinks: {clickhouse: [{order_id: o-1}]}
