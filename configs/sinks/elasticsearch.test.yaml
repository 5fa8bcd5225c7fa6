tests:
  - name: the key is the id
    input: {key: o-1, value: {status: paid}}
    expect:
      sinks: {search: [{status: paid}]}
      to: {search: [{id: o-1}]}
  - name: a tombstone deletes
    input: {key: o-1}
    expect:
      sinks: {search: [null]}
