# A faithful copy of a topic: the same bytes, headers, tombstones, partitions and timestamps.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-kafka-copy}
  format: bytes
  key_format: bytes
sinks:
  copy:
    type: kafka
    topic: ${COPY_TOPIC:-orders.copy}
    partition: partition
    timestamp: timestamp
    tombstones: write
    delivery: exactly_once
