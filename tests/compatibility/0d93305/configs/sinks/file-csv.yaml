# One CSV file for a spreadsheet.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-file-csv}
sinks:
  sheet:
    type: file
    path: ${SHEET:-orders.csv}
    format: csv
    columns:
      order: value.order_id
      status: value.status
      cents: value.total_cents
