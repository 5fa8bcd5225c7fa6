source:
  brokers: ${BROKERS}
  topics: [orders.placed]
  group: order-reporting
sinks:
  db:
    type: postgres
    url: ${DATABASE_URL}
    table: orders
    create: true
    unknown_fields: add_columns
    delivery: exactly_once
