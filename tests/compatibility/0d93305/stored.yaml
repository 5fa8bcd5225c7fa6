# The pipeline that wrote what is in stored/.
source:
  brokers: ${BROKERS}
  topics: ["${NAME}"]
  group: ${NAME}
  instance_id: only
  commit_interval: 100ms
transforms:
  - name: shape
    params: {faulty: "${FAULTY:-no}"}
    script: |
      return function(record, params)
        local n = record.value.n
        if n % 10 == 5 and params.faulty == "yes" then reject("a five") end
        if n % 10 == 7 then return {record:with({n = n}), record:with({n = n + 1000})} end
        return record
      end
sinks:
  db:
    type: postgres
    url: ${DATABASE_URL}
    table: exact
    delivery: exactly_once
  events:
    type: postgres
    url: ${DATABASE_URL}
    table: deduplicated
    deduplicate: {id: value.n, keep: 36500d}
  archive:
    type: file
    dir: archive
    delivery: exactly_once
    roll: {age: 1s}
  own:
    type: plugin
    library: fields.so
    options: {ending: txt}
lag_snapshots: {sink: db, every: 200ms}
