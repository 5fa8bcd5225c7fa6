# A sink of your own. journal.c says how to build it.
source:
  brokers: ${BROKERS:-localhost:9092}
  topics: ["${TOPIC:-orders.placed}"]
  group: ${GROUP:-journal}
sinks:
  journal:
    type: plugin
    library: ${PLUGIN:-journal.so}
    options:
      file: ${JOURNAL:-journal.txt}
