# A signed request for each paid order, within the receiver's quota.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-http-webhook}
sinks:
  billing:
    type: http
    when: value.status == "paid"
    url: "${BILLING_URL}/orders/{{ value.order_id }}"
    method: PUT
    sign:
      secret: ${SIGNING_SECRET}
    rate_limit: 100/s
    status:
      ok: [409]   # it has the order already
