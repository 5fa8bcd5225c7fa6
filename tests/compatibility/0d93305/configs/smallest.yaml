# Fields go to the columns of the same name. orders.sql has the table.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-order-reporting}
sinks:
  db:
    type: postgres
    url: ${DATABASE_URL}
    table: orders
    mode: upsert
