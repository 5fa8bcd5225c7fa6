# Records choose their table, which is made from the first of them and grows with new fields.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-postgres-table-per-status}
sinks:
  tables:
    type: postgres
    url: ${DATABASE_URL}
    table: "orders_{{ value.status }}"
    create: true
    unknown_fields: add_columns
