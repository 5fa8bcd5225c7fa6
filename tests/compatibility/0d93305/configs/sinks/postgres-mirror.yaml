# A table that mirrors a compacted topic: the highest revision wins, and a tombstone deletes.
# tables.sql has the table.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-postgres-mirror}
sinks:
  mirror:
    type: postgres
    url: ${DATABASE_URL}
    table: current_orders
    mode: upsert
    version: revision
    tombstones: delete
