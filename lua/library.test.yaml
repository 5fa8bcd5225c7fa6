tests:
  - name: keep leaves the named fields, in arrays too
    input:
      topic: keep
      value: {id: 1, x: 2, customer: {name: null, email: e}, items: [{sku: A, qty: 1}, {qty: 2}]}
    expect: {sinks: {out: [{id: 1, customer: {name: null}, items: [{sku: A}, {}]}]}}
  - name: keep drops a scalar that stands where an object should
    input: {topic: keep, value: {customer: secret, items: {sku: A}}}
    expect: {sinks: {out: [{items: {}}]}}

  - name: flatten joins names, and leaves arrays and empty objects whole
    input: {topic: flatten, value: {a: {b: {c: 1}, n: null}, list: [{x: 1}], e: {}}}
    expect: {sinks: {out: [{a_b_c: 1, a_n: null, list: [{x: 1}], e: {}}]}}
  - name: flatten loses no field to another of its name
    input: {topic: flatten, value: {a: {b: 1}, a_b: 2}}
    expect: {dead_letter: script_error, message: two fields would be called "a_b"}

  - name: split makes a record of each element
    input: {topic: split, value: [{a: 1}, 2, null, false]}
    expect: {sinks: {out: [{a: 1}, 2, null, false]}}
  - name: split can keep the rest beside each
    input: {topic: split-into, value: {id: 1, items: [{a: 1}, 2]}}
    expect: {sinks: {out: [{id: 1, item: {a: 1}}, {id: 1, item: 2}]}}
  - name: split drops an empty array
    input: {topic: split, value: []}
    expect: {dropped: true}
  - name: split rejects what is no array
    input: {topic: split-into, value: {id: 1}}
    expect: {dead_letter: script_error, message: "value.items is not an array, but missing"}

  - name: defaults fill what is missing or null
    input: {topic: defaults, value: {status: null, items: [{qty: 5}, {}]}}
    expect: {sinks: {out: [{status: new, meta: {tags: []}, items: [{qty: 5}, {qty: 1}]}]}}
  - name: defaults leave false and empty alone
    input: {topic: defaults, value: {status: false, meta: {tags: ""}}}
    expect: {sinks: {out: [{status: false, meta: {tags: ""}}]}}

  - name: cast reads text as people write it, with every digit
    input:
      topic: cast
      value: {i: " +0123456789012345678901234567890 ", n: "-.50", s: 1.10, b: "No"}
    expect: {sinks: {out: [{i: 123456789012345678901234567890, n: -0.5, s: "1.10", b: false}]}}
  - name: cast takes whole numbers in any spelling, and makes empty text null
    input: {topic: cast, value: {i: 5.0, n: "", s: {a: 1}, b: 1}}
    expect: {sinks: {out: [{i: 5, n: null, s: '{"a":1}', b: true}]}}
  - name: cast does not round
    input: {topic: cast, value: {i: 1.5}}
    expect: {dead_letter: script_error, message: "value.i cannot be cast to integer: 1.5"}
  - name: cast does not guess at a comma
    input: {topic: cast, value: {n: "1,5"}}
    expect: {dead_letter: script_error, message: value.n cannot be cast}

  - name: parse_time reads a pattern in a zone
    input: {topic: parse_time, value: {at: "01.07.2026 12:30"}}
    expect: {sinks: {out: [{at: "2026-07-01T10:30:00.000Z"}]}}
  - name: parse_time goes on to the next pattern
    input: {topic: parse_time, value: {at: "2026-01-01 00:00:00.000001"}}
    expect: {sinks: {out: [{at: "2025-12-31T23:00:00.000001Z"}]}}
  - name: parse_time keeps every digit of a count
    input: {topic: parse_time, value: {at: 253402300799999999}}
    expect: {sinks: {out: [{at: "9999-12-31T23:59:59.999999Z"}]}}
  - name: parse_time does not guess a number's unit
    input: {topic: parse_time-plain, value: {at: 1700000000}}
    expect: {dead_letter: script_error, message: params.unit}
  - name: parse_time names the field that is no time
    input: {topic: parse_time-plain, value: {at: 01/02/2026}}
    expect: {dead_letter: script_error, message: "value.at: "}

  - name: format_time writes by a pattern, or a count
    input: {topic: format_time, value: {day: 1700000000123, count: "1969-12-31T23:59:59.5Z"}}
    expect: {sinks: {out: [{day: "14.11.2023 17:13", count: -1}]}}

  - name: parse_json reads strings, and leaves what is parsed already
    input: {topic: parse_json, value: {a: '{"n": 9007199254740993}', b: [1]}}
    expect: {sinks: {out: [{a: {n: 9007199254740993}, b: [1]}]}}
  - name: parse_json names the field that is not JSON
    input: {topic: parse_json, value: {b: "{"}}
    expect: {dead_letter: script_error, message: "value.b: "}

  - name: parse_csv takes quotes, empty cells, a BOM and CRLF
    input: {topic: parse_csv, value: '"\ufeff007,\"a \"\"b\"\", c\",\r\n"'}
    expect: {sinks: {out: [{id: "007", name: 'a "b", c', note: ""}]}}
  - name: parse_csv drops the header
    input: {topic: parse_csv, value: '"id,name,note"'}
    expect: {dropped: true}
  - name: parse_csv counts the cells
    input: {topic: parse_csv, value: '"1;a;b"'}
    expect: {dead_letter: script_error, message: check params.separator}
  - name: parse_csv wants its quotes closed
    input: {topic: parse_csv, value: '"1,\"a,b"'}
    expect: {dead_letter: script_error, message: not closed}

  - name: parse_kv takes quotes, bare names and empty values
    input: {topic: parse_kv, value: {line: 'a=1  msg="x \"y\" = z" retry e= url=/p?q=1'}}
    expect: {sinks: {out: [{line: {a: "1", msg: 'x "y" = z', retry: true, e: "", url: "/p?q=1"}}]}}

  - name: mask hides any type, and shows an ending only of a long text
    input:
      topic: mask
      value: {name: 7, address: {city: X}, cards: [4242424242421234, ääääääääé, "12345678", null]}
    expect: {sinks: {out: [{name: "***", address: "***", cards: ["***1234", "***äääé", "***", null]}]}}

  - name: hash is SHA-256, or with a secret its HMAC
    input: {topic: hash, value: {a: abc, n: null, b: The quick brown fox jumps over the lazy dog}}
    expect:
      sinks:
        out:
          - a: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad
            n: null
            b: f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8

  - name: require passes what is whole
    input: {topic: require, value: {id: 123456789012345678901, customer: {name: false}, items: []}}
    expect: {dropped: false}
  - name: require names all that is wrong
    input: {topic: require, value: {id: 1.5, items: [{sku: null}], note: 5}}
    expect:
      dead_letter: script_error
      message: >-
        value.customer.name is missing; value.items[*].sku is null;
        value.id must be integer, not number; value.note must be string, not number

  - name: a structured CloudEvent becomes a binary one
    input: {topic: cloudevents, value: {specversion: "1.0", type: paid, seq: 7, data: {n: 1}}}
    expect:
      sinks: {out: [{n: 1}]}
      to: {out: [{headers: {ce_specversion: "1.0", ce_type: paid, ce_seq: "7"}}]}
  - name: its data may be base64
    input:
      topic: cloudevents
      value: {specversion: "1.0", datacontenttype: application/json, data_base64: eyJuIjoxfQ==}
    expect: {sinks: {out: [{n: 1}]}}
  - name: its data may be false
    input: {topic: cloudevents, value: {specversion: "1.0", data: false}}
    expect: {sinks: {out: [false]}}
  - name: a binary CloudEvent passes
    input: {topic: cloudevents, headers: {ce_specversion: "1.0"}, value: {data: 1}}
    expect: {sinks: {out: [{data: 1}]}}
  - name: anything else is no CloudEvent
    input: {topic: cloudevents, value: {data: 1}}
    expect: {dead_letter: script_error, message: no CloudEvent}

  - name: Connect's envelope comes off, and its logical types are decoded
    input:
      topic: connect
      key: {schema: {type: string}, payload: k}
      value:
        schema:
          type: struct
          fields:
            - {field: d, type: bytes, name: org.apache.kafka.connect.data.Decimal, parameters: {scale: "3"}}
            - {field: day, type: int32, name: org.apache.kafka.connect.data.Date}
            - {field: at, type: array, items: {type: int64, name: io.debezium.time.MicroTimestamp}}
            - {field: clock, type: int64, name: io.debezium.time.MicroTime}
        payload: {d: "/w==", day: -1, at: [-1, null, 9223372036825200000], clock: 1}
    expect:
      sinks:
        out:
          - d: -0.001
            day: "1969-12-31"
            at: ["1969-12-31T23:59:59.999999", null, infinity]
            clock: "00:00:00.000001"
      to: {out: [{key: k}]}
  - name: a value without that envelope is rejected
    input: {topic: connect, value: {payload: 1}}
    expect: {dead_letter: script_error, message: schemas.enable}

  - name: fields are renamed at any depth, also in arrays
    input: {topic: snake_case, value: {eventId: 1, lineItems: [{unitPrice: null}, [{SKU: a}]]}}
    expect: {sinks: {out: [{event_id: 1, line_items: [{unit_price: null}, [{sku: a}]]}]}}
  - name: two fields must not get one name
    input: {topic: snake_case, value: {a: {eventId: 1, event_id: 2}}}
    expect: {dead_letter: script_error, message: would both be called}

  - name: a heartbeat is dropped
    input: {topic: debezium, value: {ts_ms: 1}}
    expect: {dropped: true}
  - name: and so is a transaction marker
    input: {topic: debezium, value: {status: END, id: "571:53195832", event_count: 2}}
    expect: {dropped: true}
  - name: but not a row that only looks like one
    input: {topic: debezium, value: {ts_ms: 1, id: 2}}
    expect: {dead_letter: script_error, message: not a Debezium change event}
  - name: Debezium's own tombstone has its key unwrapped too
    input: {topic: debezium, key: {schema: null, payload: {id: 1}}}
    expect: {sinks: {out: [null]}, to: {out: [{key: {id: 1}}]}}
  - name: a changed key that lacks a large value is not written without it
    input: {topic: debezium, value: {op: c, after: {id: 2, tags: [__debezium_unavailable_value]}}}
    expect: {dead_letter: script_error, message: REPLICA IDENTITY FULL}
  - name: a truncation is not passed over in silence
    input: {topic: debezium, value: {op: t}}
    expect: {dead_letter: script_error, message: truncated}
  - name: a delete can be a row, with parts of its event
    input: {topic: debezium-history, value: {op: d, before: {id: 1}, source: {table: t}}}
    expect: {sinks: {out: [{id: 1, _op: d, _table: t}]}}
  - name: and the tombstone after it is then dropped
    input: {topic: debezium-history, key: {id: 1}}
    expect: {dropped: true}
