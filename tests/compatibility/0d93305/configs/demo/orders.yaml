# The pipeline of `penstock demo`, which supplies the broker and DEMO_RECEIVER.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: [orders.placed]
  group: order-demo

transforms:
  - filter: value.status ~= "test"
  - name: totals
    lua: orders.lua
    params: {tax_percent: 19}
  - remove: [value.customer.email]

sinks:
  archive:
    type: file
    path: archive.jsonl
  billing:
    type: http
    when: value.status == "paid"
    url: "${DEMO_RECEIVER}/orders/{{ value.order_id }}"
