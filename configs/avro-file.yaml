# Avro without a registry, with keys from Java's LongSerializer. A tombstone deletes its row.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-customers}"]
  group: ${GROUP:-avro-file}
  format: avro
  schema: customer.avsc
  key_format: int64
sinks:
  db:
    type: postgres
    url: ${DATABASE_URL}
    table: customers
    mode: upsert
    columns: {id: key, name: value.name}
    tombstones: delete
