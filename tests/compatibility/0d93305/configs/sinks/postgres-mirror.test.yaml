tests:
  - name: a value is a row
    input: {key: o-1, value: {order_id: o-1, revision: 2}}
    expect:
      sinks: {mirror: [{order_id: o-1, revision: 2}]}
  - name: a tombstone deletes
    input: {key: o-1}
    expect:
      to: {mirror: [{delete: o-1}]}
