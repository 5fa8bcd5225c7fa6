# A form for each order, signed as the Standard Webhooks specification says.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-http-form}
sinks:
  partner:
    type: http
    url: ${PARTNER_URL}/orders
    format: form
    body: "{order = value.order_id}"
    sign: {scheme: standard_webhooks, secret: "${WEBHOOK_SECRET}"}
