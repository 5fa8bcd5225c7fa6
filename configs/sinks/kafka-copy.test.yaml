tests:
  - name: the partition and the time stay
    input: {value: x, partition: 7, timestamp: 1000}
    expect:
      to: {copy: [{partition: 7, timestamp: 1000}]}
