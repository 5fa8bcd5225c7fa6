# The newest version of each order in a search index. A tombstone deletes its document.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-order-search}
sinks:
  search:
    type: elasticsearch
    url: ${SEARCH_URL:-http://localhost:9200}
    index: ${INDEX:-orders}
    id: key
    tombstones: delete
