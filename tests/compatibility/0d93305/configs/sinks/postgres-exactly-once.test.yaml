tests:
  - name: the row has the record's time
    input: {value: {order_id: o-1}, timestamp: 1700000000123}
    expect:
      sinks: {events: [{order_id: o-1, received_at: 1700000000123}]}
