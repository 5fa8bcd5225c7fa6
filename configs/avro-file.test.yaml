tests:
  - name: a case has the key and the value as JSON
    input: {key: 42, value: {name: Ada}}
    expect:
      sinks: {db: [{id: 42, name: Ada}]}
