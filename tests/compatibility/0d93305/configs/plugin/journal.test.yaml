tests:
  - name: the plugin gets the key, the value and the headers
    input: {key: k, value: {n: 1}, headers: {trace: t-1}}
    expect:
      sinks: {journal: [{n: 1}]}
      to: {journal: [{key: k, headers: {trace: t-1}}]}
