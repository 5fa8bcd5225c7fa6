# JSON in, Avro out, by the latest schema of the subject orders.avro-value.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-kafka-avro}
sinks:
  avro:
    type: kafka
    topic: ${AVRO_TOPIC:-orders.avro}
    format: registry
    registry: {url: "${REGISTRY_URL:-http://localhost:8081}"}
