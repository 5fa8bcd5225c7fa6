tests:
  - name: the value is the event
    input: {value: {level: warn}, timestamp: 1767225600500}
    expect:
      sinks:
        splunk:
          - {event: {level: warn}, time: 1767225600.5, source: logs, fields: {record_id: logs-0-0}}
