# Events for Splunk's HTTP Event Collector. Tested against a stand-in that follows the documentation
# of its API, and not against Splunk itself.
#
# The collector keeps the events that come before a bad one in a request. Penstock sends them again
# while it looks for the bad one, so each has the record's id, for `dedup record_id`. A success means
# that the collector has the events, and not that they are indexed. Turn indexer acknowledgment off.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-logs}"]
  group: ${GROUP:-http-splunk}
sinks:
  splunk:
    type: http
    url: ${SPLUNK_URL}/services/collector/event
    headers:
      Authorization: Splunk ${HEC_TOKEN}
    format: ndjson
    body: "{event = value, time = timestamp / 1000, source = topic, fields = {record_id = id}}"
    response: {per: batch, status: text, ok: [Success]}
