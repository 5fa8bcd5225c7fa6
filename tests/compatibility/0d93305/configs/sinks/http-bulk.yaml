# Compressed batches to an API that needs a token, and answers for each record:
#   {"results": [{"code": 201}, {"code": 422, "error": "…"}]}
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-http-bulk}
sinks:
  api:
    type: http
    url: ${API_URL}/bulk
    format: json_array
    compression: gzip
    oauth2:
      token_url: ${API_URL}/token
      client_id: penstock
      client_secret: ${CLIENT_SECRET}
    response:
      items: results
      status: code
      message: error
