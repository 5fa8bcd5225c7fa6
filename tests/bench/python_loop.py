"""The work `shape` as a consumer that somebody might write by hand. It commits on a timer.

Usage: python_loop.py BROKERS GROUP FILE
"""

import json
import sys

from confluent_kafka import Consumer

brokers, group, path = sys.argv[1:]
consumer = Consumer(
    {
        "bootstrap.servers": brokers,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "fetch.queue.backoff.ms": 5,
    }
)
consumer.subscribe(["orders"])
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
with open(path, "w", encoding="utf-8") as out:
    while True:
        for message in consumer.consume(5000, 0.1):
            order = json.loads(message.value())
            if order["status"] != "test":
                order["total_cents"] = sum(
                    item["qty"] * item["price_cents"] for item in order["items"]
                )
                del order["customer"]["email"]
                out.write(encode(order) + "\n")
        out.flush()
