tests:
  - name: a record is one line, at its own time
    input: {value: {level: warn}}
    expect:
      sinks:
        loki:
          - stream: {job: penstock, topic: logs}
            values: [["1767225600000000000", '{"level":"warn"}']]
