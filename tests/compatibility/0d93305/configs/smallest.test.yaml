tests:
  - name: fields become columns
    input: {value: {order_id: o-1, status: paid}}
    expect:
      sinks: {db: [{order_id: o-1, status: paid}]}
  - name: a tombstone is skipped
    input: {key: o-1}
    expect:
      dropped: true
