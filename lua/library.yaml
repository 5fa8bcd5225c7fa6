# Each script of the library at work. library.test.yaml has the cases, whose topic picks the step.
source: {brokers: "localhost:9092", topics: ["^.*"], group: library}
transforms:
  - use: keep
    when: topic == "keep"
    params: {fields: [value.id, value.customer.name, "value.items[*].sku"]}
  - use: flatten
    when: topic == "flatten"
  - use: snake_case
    when: topic == "snake_case"
  - use: split
    when: topic == "split"
  - use: split
    when: topic == "split-into"
    params: {field: value.items, into: value.item}
  - use: defaults
    when: topic == "defaults"
    params:
      fields: {value.status: new, value.meta.tags: [], "value.items[*].qty": 1}
  - use: cast
    when: topic == "cast"
    params:
      fields: {value.i: integer, value.n: number, value.s: string, value.b: boolean}
  - use: parse_time
    when: topic == "parse_time"
    params: {fields: value.at, pattern: ["%d.%m.%Y %H:%M", ""], unit: microseconds, zone: Europe/Berlin}
  - use: parse_time
    when: topic == "parse_time-plain"
    params: {fields: value.at}
  - use: format_time
    when: topic == "format_time"
    params: {fields: value.day, pattern: "%d.%m.%Y %H:%M", zone: America/New_York}
  - use: format_time
    when: topic == "format_time"
    params: {fields: value.count, unit: seconds}
  - use: parse_json
    when: topic == "parse_json"
    params: {fields: [value.a, value.b]}
  - use: parse_csv
    when: topic == "parse_csv"
    params: {columns: [id, name, note]}
  - use: parse_kv
    when: topic == "parse_kv"
    params: {field: value.line}
  - use: mask
    when: topic == "mask"
    params: {fields: [value.name, value.address]}
  - use: mask
    when: topic == "mask"
    params: {fields: "value.cards[*]", keep_last: 4}
  - use: hash
    when: topic == "hash"
    params: {fields: [value.a, value.n]}
  - use: hash
    when: topic == "hash"
    params: {fields: value.b, secret: key}
  - use: require
    when: topic == "require"
    params:
      fields: [value.id, value.customer.name, "value.items[*].sku"]
      types: {value.id: integer, value.items: array, value.note: string}
  - use: unwrap_cloudevents
    when: topic == "cloudevents"
  - use: unwrap_connect
    when: topic == "connect"
  - use: unwrap_debezium
    when: topic == "debezium"
  - use: unwrap_debezium
    when: topic == "debezium-history"
    params:
      deletes: row
      add: {value._op: value.op, value._table: value.source.table}
sinks:
  out: {type: kafka, topic: out, brokers: "elsewhere:9092", tombstones: write}
