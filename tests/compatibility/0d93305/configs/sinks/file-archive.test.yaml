tests:
  - name: the record's time chooses the folder
    input: {value: {n: 1}, timestamp: 2026-03-15T23:30:00-02:00}
    expect:
      sinks: {archive: [{n: 1}]}
      to: {archive: [{dir: day=2026-03-16}]}
