# Each record as a log line in Loki. Tested against a stand-in that follows the documentation of
# Loki's push API, and not against Loki itself.
#
# Loki stores the valid lines of a request that it answers with 400, and ignores a line that it has.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-logs}"]
  group: ${GROUP:-http-loki}
transforms:
  - script: |
      return function(record)
        local nanoseconds = string.format("%d000000", record.timestamp)
        record.value = {
          stream = {job = "penstock", topic = record.topic},
          values = {{nanoseconds, json.encode(record.value)}},
        }
      end
sinks:
  loki:
    type: http
    url: ${LOKI_URL:-http://localhost:3100}/loki/api/v1/push
    format: json_array
    envelope: '{"streams": {{ records }}}'
    compression: gzip
    concurrency: auto
    # headers: {X-Scope-OrgID: my-tenant}
