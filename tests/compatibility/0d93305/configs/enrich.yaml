# Avro or Protobuf orders become a row for each item, with its price from a service.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-order-items}
  format: registry
  registry: {url: "${REGISTRY_URL:-http://localhost:8081}"}
transforms:
  - use: split
    params: {field: value.items, into: value.item}
  - name: price
    http:
      url: "${PRICING_URL}/sku/{{ value.item.sku }}"
      into: value.price
      cache: {ttl: 1m}
      status: {ok: [404]}   # an item without a price is kept
  - use: flatten
sinks:
  items:
    type: postgres
    url: ${DATABASE_URL}
    table: order_items
    create: true
