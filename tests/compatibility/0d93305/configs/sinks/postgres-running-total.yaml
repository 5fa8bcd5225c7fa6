# A total that counts each paid order once, even if the producer sends it twice.
# tables.sql has the table.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-postgres-running-total}
sinks:
  revenue:
    type: postgres
    url: ${DATABASE_URL}
    when: value.status == "paid"
    sql: >-
      INSERT INTO revenue VALUES ($1, $2) ON CONFLICT (country)
      DO UPDATE SET total_cents = revenue.total_cents + excluded.total_cents
    args: [value.country, value.total_cents]
    deduplicate:
      id: value.order_id
      keep: 30d
