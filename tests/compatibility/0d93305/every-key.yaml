# With oauth-keys.yaml, every key of the reference. make_fixtures.py checks that none is missing.
name: every-key
unrouted: dead_letter
workers: 2
source:
  brokers: [kafka-1:9093, kafka-2:9093]
  topics: [orders, '^orders\..*']
  group: every-key
  format: registry
  key_format: json
  registry:
    url: https://registry.example.com
    username: reader
    password: not-a-secret
    tls: &tls {ca_file: ca.pem, cert_file: client.pem, key_file: client.key}
    timeout: 10s
  commit_interval: 2s
  start_from: 2026-03-15T08:00:00Z
  out_of_range: earliest
  protocol: classic
  assignor: roundrobin
  instance_id: member-1
  tls: *tls
  sasl: &sasl
    mechanism: PLAIN
    username: reader
    password: not-a-secret
  properties: {session.timeout.ms: 30000}
transforms:
  - name: masking
    when: value.email ~= nil
    use: mask
    params: {fields: [value.email]}
    include_tombstones: false
  - lua: configs/orders.lua
  - script: return function(record) return record end
  - filter: value.status ~= "test"
  - set: {value.total: value.price * value.count}
  - rename: {value.total: value.amount}
  - remove: [value.internal]
  - http:
      url: https://prices.example.com/{{ value.sku }}
      into: value.price
      method: POST
      headers: {X-Order: "{{ key }}"}
      body: value.items
      format: json
      concurrency: 4
      cache: {ttl: 5m, entries: 100, size: 1MiB}
      timeout: 5s
      rate_limit: 100/s
      status: &status {ok: [200], rejected: [404], transient: [409], unavailable: [403]}
      tls: *tls
      oauth2: &oauth2
        token_url: https://issuer.example.com/token
        client_id: writer
        client_secret: not-a-secret
        scope: orders
        audience: shop
        client_auth: body
      sign: &sign {secret: not-a-secret, algorithm: sha512, header: X-Hmac, prefix: v1=, encoding: base64}
      retry: &retry {attempts: 3, backoff: 100ms, max_backoff: 10s, outage: forever, after_outage: stop}
  - http:
      url: https://stock.example.com/
      into: value.stock
      basic_auth: &basic_auth {username: writer, password: not-a-secret}
sinks:
  table:
    type: postgres
    when: value.amount > params.least
    params: {least: 0}
    order: partition
    timeout: 20s
    batch: &batch {wait: 10ms, records: 500, bytes: 1MiB}
    retry: *retry
    url: postgresql://app@db.example.com/shop
    table: shop.orders
    mode: upsert
    key: [id]
    columns: {id: key, "*": value}
    version: changed_at
    unknown_fields: add_columns
    create: true
    delivery: exactly_once
    offsets_table: shop.offsets
    tombstones: delete
    concurrency: 3
  statement:
    type: postgres
    url: postgresql://app@db.example.com/shop
    sql: INSERT INTO totals VALUES ($1, $2)
    args: [key, value.amount]
    deduplicate: {id: value.event_id, keep: 1d, table: shop.processed}
  bulk:
    type: http
    url: https://search.example.com/{{ topic }}
    method: PUT
    headers: {X-Source: penstock}
    format: ndjson
    body: record
    idempotency_key: X-Request-Id
    compression: gzip
    rate_limit: 600/m
    status: *status
    response: {items: items, status: index.status, message: index.error, ok: [created]}
    tls: *tls
    oauth2: *oauth2
    sign: *sign
    tombstones: write
    concurrency: 4
    batch: *batch
  hook:
    type: http
    url: https://hooks.example.com/
    basic_auth: *basic_auth
  sheet:
    type: file
    path: orders.csv
    format: csv
    columns: {id: key, amount: value.amount}
  archive:
    type: file
    dir: archive/{{ topic }}
    body: record
    compression: zstd
    roll: {size: 64MiB, age: 1h30m}
    delivery: exactly_once
    tombstones: write
    concurrency: 1
    batch: *batch
  console:
    type: stdout
    format: lines
    body: key
    tombstones: dead_letter
    concurrency: 1
    batch: *batch
  relay:
    type: kafka
    topic: copies.{{ topic }}
    key: value.customer
    body: value
    delivery: at_least_once
    brokers: other-kafka:9093
    tls: *tls
    sasl: *sasl
    properties: {compression.type: zstd}
    tombstones: write
    concurrency: 2
    batch: *batch
  own:
    type: plugin
    library: fields.so
    options: {ending: txt}
    key: key
    body: value
    tombstones: skip
    concurrency: 1
    batch: *batch
retry: *retry
dead_letter: {enabled: true, topic: failed, create: false, retention: 7d, stop_after: never}
limits: {memory: 128MiB, script_time: 500ms, script_memory: 32MiB, shutdown: 20s}
admin: {listen: "127.0.0.1:9464", lag_interval: 10s}
lag_snapshots: {sink: table, every: 30s, table: shop.lag}
log: {level: warn, format: json}
