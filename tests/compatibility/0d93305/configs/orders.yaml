# Orders go through a script to a table, an HTTP service and a file. orders.sql has the table.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-order-pipeline}

transforms:
  - name: totals
    lua: orders.lua
  - remove: [value.customer.email]

sinks:
  reporting:
    type: postgres
    url: ${DATABASE_URL}
    table: orders
    mode: ${MODE:-upsert}
    columns:
      "*": value
      customer_id: value.customer.id
      country: value.shipping.country
  search:
    type: http
    url: ${SEARCH_URL}
    format: ndjson
  archive:
    type: file
    path: ${ARCHIVE:-orders.jsonl}
