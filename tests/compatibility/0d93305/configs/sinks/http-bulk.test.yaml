tests:
  - name: the value is an element of the batch
    input: {value: {order_id: o-1}}
    expect:
      sinks: {api: [{order_id: o-1}]}
