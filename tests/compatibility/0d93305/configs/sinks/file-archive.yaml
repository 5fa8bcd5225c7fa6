# Compressed write-once files, a folder a day, with each record exactly once.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-file-archive}
sinks:
  archive:
    type: file
    dir: '${ARCHIVE:-archive}/day={{ time.format(timestamp, "%Y-%m-%d") }}'
    compression: zstd
    roll: {size: 256MiB, age: 10m}
    delivery: exactly_once
