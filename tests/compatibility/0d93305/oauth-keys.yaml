# The keys of sasl that cannot stand beside those in every-key.yaml.
source:
  brokers: kafka-1:9093
  topics: orders
  group: oauth-keys
  sasl: &sasl
    mechanism: OAUTHBEARER
    token_url: https://issuer.example.com/token
    client_id: reader
    client_secret: not-a-secret
    scope: orders
  tls: true
sinks:
  relay: {type: kafka, topic: copies, brokers: "other-kafka:9093", tls: true, sasl: *sasl}
