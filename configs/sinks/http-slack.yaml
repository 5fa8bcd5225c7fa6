# A Slack message for each large order, through an incoming webhook. Tested against a stand-in that
# follows the documentation of that API, and not against Slack itself.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-http-slack}
  start_from: latest
transforms:
  - filter: value.total_cents >= 100000
  - script: |
      -- Otherwise record data could hold links and mentions, such as <!channel>.
      local entities = {["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;"}
      return function(record)
        local order = tostring(record.value.order_id):gsub("[&<>]", entities)
        record.value = {text = "Large order: " .. order}
      end
sinks:
  slack:
    type: http
    url: ${SLACK_WEBHOOK_SECRET_URL}
    rate_limit: 1/s
    concurrency: 1
    status:
      unavailable: [500]
