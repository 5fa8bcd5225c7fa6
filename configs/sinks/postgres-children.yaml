# Orders and their lines in two tables, from records with camelCase fields.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-orders-with-lines}
sinks:
  db:
    type: postgres
    url: ${DATABASE_URL}
    table: order_heads
    mode: upsert
    key: [order_id]
    tombstones: delete
    names: snake_case
    create: true
    children:
      - table: order_lines
        rows: value.items
        parent: {order_id: order_id}  # the child's column: the parent's
        index: line_number
