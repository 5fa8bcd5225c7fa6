tests:
  - name: the fields are URL-encoded
    input: {value: {order_id: a&b}}
    expect:
      sinks: {partner: ["order=a%26b"]}
