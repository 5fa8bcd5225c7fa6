# Each record becomes one row, through any crash, in a table with no unique key.
# tables.sql has the table.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-postgres-exactly-once}
sinks:
  events:
    type: postgres
    url: ${DATABASE_URL}
    table: order_events
    columns:
      "*": value
      received_at: timestamp
    delivery: exactly_once
