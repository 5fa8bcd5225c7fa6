tests:
  - name: record data mentions nobody
    input: {value: {order_id: "<!channel>", total_cents: 100000}}
    expect:
      sinks: {slack: [{text: "Large order: &lt;!channel&gt;"}]}
