# The paid orders go to a topic of their own, exactly once.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-kafka-relay}
transforms:
  - filter: value.status == "paid"
sinks:
  paid:
    type: kafka
    topic: ${PAID_TOPIC:-orders.paid}
    delivery: exactly_once
