tests:
  - name: the lines go with their order
    input: {value: {orderId: o-1, items: [{sku: a, unitPrice: 5}]}}
    expect:
      to: {db: [{order_lines: [{sku: a, unitPrice: 5}]}]}
  - name: lines that are no array are a dead letter
    input: {value: {orderId: o-1, items: none}}
    expect: {dead_letter: not_an_array}
