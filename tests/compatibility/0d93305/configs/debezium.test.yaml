tests:
  - name: an update is the new row, less the large values that it left alone
    input:
      key: {id: 1}
      value: {op: u, after: {id: 1, status: paid, note: __debezium_unavailable_value}}
    expect: {sinks: {mirror: [{id: 1, status: paid}]}}
  - name: a delete deletes by the key
    input:
      key: {id: 1}
      value: {op: d, before: {id: 1}}
    expect:
      sinks: {mirror: [null]}
      to: {mirror: [{delete: {id: 1}}]}
