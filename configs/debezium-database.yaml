# Every table of another database, from Debezium's change events. See docs/mirror.md.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ['^shop\.public\..*']
  group: ${GROUP:-shop-mirror}
transforms:
  - use: unwrap_debezium
    params: {truncates: apply}
sinks:
  mirror:
    type: postgres
    url: ${DATABASE_URL}
    table: "{{ topic:match('[^.]+$') }}"  # shop.public.orders goes to orders
    mode: upsert
    tombstones: delete
    create: true
    unknown_fields: add_columns
    foreign_keys: unchecked
    source_position: _position  # lets a truncate find its rows in every partition
