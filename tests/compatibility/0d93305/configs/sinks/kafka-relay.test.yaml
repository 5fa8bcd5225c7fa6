tests:
  - name: a paid order keeps its key
    input: {key: o-1, value: {status: paid}}
    expect:
      sinks: {paid: [{status: paid}]}
      to: {paid: [{key: o-1}]}
  - name: any other is dropped
    input: {value: {status: placed}}
    expect:
      dropped: true
