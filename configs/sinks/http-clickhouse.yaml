# Rows for a ClickHouse table, through its HTTP interface. Tested against a stand-in that follows the
# documentation of that interface, and not against ClickHouse itself.
#
# A crash can repeat rows. A ReplacingMergeTree that is ordered by the rows' id removes the repeats.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-http-clickhouse}
sinks:
  clickhouse:
    type: http
    # Without wait_end_of_query, an error can come after the status 200.
    url: ${CLICKHOUSE_URL:-http://localhost:8123}/?query=INSERT%20INTO%20orders%20FORMAT%20JSONEachRow&date_time_input_format=best_effort&wait_end_of_query=1
    basic_auth: {username: "${CLICKHOUSE_USER:-default}", password: "${CLICKHOUSE_PASSWORD:-}"}
    format: ndjson
    compression: gzip
    # Each insert makes a part on the server's disk, so they are few and large.
    batch: {records: 100000, bytes: 8MiB, wait: 1s}
    concurrency: 1
