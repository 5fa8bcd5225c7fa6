tests:
  - name: a case shows the value before it is encoded
    input: {value: {order_id: o-1}}
    expect:
      sinks: {avro: [{order_id: o-1}]}
