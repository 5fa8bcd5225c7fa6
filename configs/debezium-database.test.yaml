tests:
  - name: each topic has its table
    input:
      topic: shop.public.orders
      key: {id: 1}
      value: {op: c, after: {id: 1}, source: {lsn: 500}}
    expect:
      sinks: {mirror: [{id: 1, _position: 500}]}
      to: {mirror: [{table: orders}]}
  - name: a truncate names only its table
    input:
      topic: shop.public.orders
      value: {op: t, source: {lsn: 600}}
    expect:
      sinks: {mirror: [null]}
      to: {mirror: [{table: orders, truncate: true}]}
