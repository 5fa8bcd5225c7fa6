"""The work `mirror`: Debezium's JSON events with their schemas, beside the rows that they hold."""

import base64
import functools
import json
import random
from datetime import UTC, datetime, timedelta
from typing import Any

from . import orders
from .measure import Figures, measure
from .runners import Runners

INSERTS, UPDATES = 100_000, 200_000
COLUMNS = "id bigint PRIMARY KEY, status text, total numeric(12,2), placed_at timestamp, note text"
SUMMARY = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"
EPOCH = datetime.fromtimestamp(0, UTC)


def field(name: str, kind: str, /, **more: Any) -> dict[str, Any]:
    return {"type": kind, "optional": name != "id", **more, "field": name}


ROW = [
    field("id", "int64"),
    field("status", "string"),
    field(
        "total",
        "bytes",
        name="org.apache.kafka.connect.data.Decimal",
        version=1,
        parameters={"scale": "2", "connect.decimal.precision": "12"},
    ),
    field("placed_at", "int64", name="io.debezium.time.MicroTimestamp", version=1),
    field("note", "string"),
]
SOURCE = {"connector": "postgresql", "db": "shop", "table": "orders", "txId": 7, "lsn": 0}
KEY_SCHEMA = {"type": "struct", "fields": ROW[:1], "optional": False, "name": "shop.orders.Key"}
SCHEMA = {
    "type": "struct",
    "fields": [
        field("before", "struct", fields=ROW, name="shop.orders.Value"),
        field("after", "struct", fields=ROW, name="shop.orders.Value"),
        field(
            "source",
            "struct",
            fields=[
                field(name, "string" if isinstance(value, str) else "int64")
                for name, value in SOURCE.items()
            ],
            name="io.debezium.connector.postgresql.Source",
        ),
        field("op", "string"),
        field("ts_ms", "int64"),
    ],
    "optional": False,
    "name": "shop.orders.Envelope",
}

compact = functools.partial(json.dumps, separators=(",", ":"))


@functools.cache
def produce(runners: Runners) -> None:
    kafka = runners.services.kafka
    kafka.create_topic("rows", 12)
    kafka.create_topic("events", 12)
    producer = orders.producer_for(kafka.address)
    schema, key_schema = compact(SCHEMA), compact(KEY_SCHEMA)
    rng = random.Random(1)
    for number in range(INSERTS + UPDATES):
        key = number if number < INSERTS else rng.randrange(INSERTS)
        cents, micros = rng.getrandbits(20), 1_773_561_600_000_000 + number * 1001
        row = {
            "id": key,
            "status": rng.choice(["paid", "placed", "shipped"]),
            "total": base64.b64encode(cents.to_bytes(3)).decode(),
            "placed_at": micros,
            "note": orders.NOTES[number % 3],
        }
        event = {
            "before": None,
            "after": row,
            "source": SOURCE | {"lsn": 24_000_000 + 200 * number},
            "op": "c" if number < INSERTS else "u",
            "ts_ms": micros // 1000,
        }
        orders.send(
            producer,
            "events",
            f'{{"schema":{schema},"payload":{compact(event)}}}'.encode(),
            f'{{"schema":{key_schema},"payload":{{"id":{key}}}}}',
        )
        placed = f"{EPOCH + timedelta(microseconds=micros):%Y-%m-%dT%H:%M:%S.%f}"
        bare = row | {"total": cents / 100, "placed_at": placed}
        orders.send(producer, "rows", compact(bare).encode(), f'{{"id":{key}}}')
    if producer.flush(120) > 0:
        raise RuntimeError("Kafka did not take the input")


def upsert(runners: Runners, topic: str, **more: Any) -> Figures:
    produce(runners)
    postgres = runners.services.postgres
    postgres.query(
        f"DROP TABLE IF EXISTS orders; CREATE TABLE orders ({COLUMNS}) "
        "WITH (autovacuum_enabled = off)"
    )
    postgres.query("CHECKPOINT")
    sink = runners.table_sink(mode="upsert", tombstones="delete")
    return measure(runners.penstock(sink, {"topics": topic}, **more), INSERTS + UPDATES)


def bare_rows(runners: Runners) -> Figures:
    return upsert(runners, "rows")


def change_events(runners: Runners) -> Figures:
    """Follows `bare_rows`, whose table it must equal."""
    expected = runners.services.postgres.query(SUMMARY)
    figures = upsert(runners, "events", transforms=[{"use": "unwrap_debezium"}])
    if (
        not expected.startswith(f"{INSERTS}|")
        or runners.services.postgres.query(SUMMARY) != expected
    ):
        raise RuntimeError("the mirror's rows are wrong")
    return figures
