# A table that mirrors one in another database, from Debezium's change events.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-shop.public.orders}"]
  group: ${GROUP:-orders-mirror}
transforms:
  - use: unwrap_debezium
sinks:
  mirror:
    type: postgres
    url: ${DATABASE_URL}
    table: ${TABLE:-orders}
    mode: upsert
    tombstones: delete
