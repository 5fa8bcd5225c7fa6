"""`children`: orders with their lines, beside a plain upsert of as many rows."""

import json
from typing import Any

from confluent_kafka import Producer

from .measure import Figures, measure
from .runners import Runners

LINES = 3
PARENT = "CREATE TABLE parents (order_id bigint PRIMARY KEY, status text, cents bigint);"
CHILD = "CREATE TABLE lines (order_id bigint {}, line int, sku text, cents bigint, PRIMARY KEY (order_id, line));"
CHILDREN = [
    {"table": "lines", "rows": "value.lines", "parent": {"order_id": "order_id"}, "index": "line"}
]


def run(runners: Runners, rounds: int) -> bool:
    services, rows = runners.services, runners.count // 2
    postgres = services.postgres

    def fill(topic: str, count: int, **more: Any) -> None:
        services.kafka.create_topic(topic, 12)
        producer = Producer(
            {"bootstrap.servers": services.kafka.address, "queue.buffering.max.messages": count}
        )
        for n in range(count):
            producer.produce(
                topic, json.dumps({"order_id": n, "status": "paid", "cents": n} | more), str(n)
            )
        producer.flush()

    def upsert(topic: str, reference: str = "", **settings: Any) -> tuple[Figures, Figures]:
        """Into empty tables, and then over the same rows."""
        postgres.query(f"DROP TABLE IF EXISTS parents, lines; {PARENT} {CHILD.format(reference)}")
        sink = runners.table_sink(table="parents", mode="upsert", **settings)
        figures = []
        for _ in range(2):
            postgres.query("CHECKPOINT")
            figures.append(measure(runners.penstock(sink, {"topics": topic}), rows))
            if postgres.query("SELECT count(*) + (SELECT count(*) FROM lines) FROM parents") != str(
                rows
            ):
                raise RuntimeError("rows are missing")
            postgres.query("ANALYZE")
        return figures[0], figures[1]

    fill("flat", rows)
    fill("nested", rows // (LINES + 1), lines=[{"sku": f"k-{n}", "cents": n} for n in range(LINES)])
    works = {
        "a plain upsert": lambda: upsert("flat"),
        "`children`": lambda: upsert("nested", children=CHILDREN),
        "the same, with a foreign key": lambda: upsert(
            "nested", "REFERENCES parents", children=CHILDREN
        ),
    }
    turns = [[work() for work in works.values()] for _ in range(rounds)]
    rates = [
        [Figures.median(turn[work][phase] for turn in turns).rate for phase in range(2)]
        for work in range(len(works))
    ]
    print(
        "| Rows a second | New | Of the upsert | Replaced | Of the upsert |\n| --- | ---: | ---: | ---: | ---: |"
    )
    for title, (new, replaced) in zip(works, rates, strict=True):
        print(
            f"| {title} | {new:,.0f} | {new / rates[0][0]:.2f} | {replaced:,.0f} | {replaced / rates[0][1]:.2f} |"
        )
    return all(own >= plain / 2 for own, plain in zip(rates[1], rates[0], strict=True))
