"""The input: seeded orders of about 500 bytes."""

import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import Producer

from ..services.kafka import Kafka

PLACES = [
    ("DE", "München", "80331"),
    ("FR", "Lyon", "69001"),
    ("NL", "Utrecht", "3511"),
    ("SE", "Malmö", "21115"),
]
NOTES = [
    "Leave at the door",
    "Ring twice, the bell is quiet",
    "Deliver to the neighbour at number 12 if nobody is in",
]
COLUMNS = "event_id uuid, order_id text, status text, placed_at timestamptz, currency text, shipping_cents int, note text"


@dataclass
class Order:
    key: str
    value: bytes
    row: str
    # What the `shape` work must make of it.
    shaped: bytes | None


def orders(count: int) -> Iterator[Order]:
    rng = random.Random(1)
    for number in range(count):
        event = str(uuid.UUID(int=rng.getrandbits(128)))
        customer = rng.randrange(100_000)
        status = "test" if number % 20 == 0 else rng.choice(["paid", "placed", "shipped"])
        placed = f"2026-03-15T{number // 3600000 % 24:02}:{number // 60000 % 60:02}:{number // 1000 % 60:02}.{number % 1000:03}Z"
        country, city, postcode = PLACES[customer % 4]
        note = NOTES[number % 3]
        items = [
            (rng.getrandbits(19), 1 + rng.getrandbits(2), 99 + rng.getrandbits(13))
            for _ in range(2 + number % 3)
        ]
        listed = ",".join(
            f'{{"sku":"SKU-{sku:06}","qty":{qty},"price_cents":{price}}}'
            for sku, qty, price in items
        )
        head = (
            f'{{"event_id":"{event}","order_id":"o-{number:09}","status":"{status}","placed_at":"{placed}",'
            f'"currency":"EUR","shipping_cents":495,"customer":{{"id":{customer},"name":"Customer {customer}"'
        )
        tail = f'}},"shipping":{{"country":"{country}","city":"{city}","postcode":"{postcode}"}},"items":[{listed}],"note":"{note}"'
        total = sum(qty * price for _, qty, price in items)
        yield Order(
            key=str(customer),
            value=f'{head},"email":"c{customer}@example.com"{tail}}}'.encode(),
            row=f"{event}\to-{number:09}\t{status}\t{placed}\tEUR\t495\t{note}\n",
            shaped=None if status == "test" else f'{head}{tail},"total_cents":{total}}}'.encode(),
        )


@dataclass
class Digest:
    """Of lines, whatever their order."""

    size: int = 0
    checksum: int = 0

    def add(self, line: bytes) -> None:
        self.size += len(line)
        self.checksum += hash(line)

    @staticmethod
    def of_file(path: Path) -> "Digest":
        with path.open("rb") as lines:
            return Digest(path.stat().st_size, sum(map(hash, lines)))


def producer_for(brokers: str) -> Producer:
    return Producer(
        {
            "bootstrap.servers": brokers,
            "compression.type": "lz4",
            "linger.ms": 200,
            "enable.idempotence": True,
            "log_level": 3,
        }
    )


def send(producer: Producer, topic: str, value: bytes, key: str) -> None:
    while True:
        try:
            return producer.produce(topic, value, key)
        except BufferError:
            producer.poll(0.05)


def fill(kafka: Kafka, topic: str, partitions: int, values: list[bytes], count: int) -> None:
    """A new topic, with the values over and over."""
    kafka.create_topic(topic, partitions)
    producer = producer_for(kafka.address)
    for number in range(count):
        send(producer, topic, values[number % len(values)], str(number % 100_000))
    if producer.flush(120) > 0:
        raise RuntimeError("Kafka did not take the input")


def produce(brokers: str, topic: str, count: int, rows: Path) -> dict[str, Digest]:
    """Also writes the rows for psql. Returns what `copy` and `shape` must write."""
    expected = {"copy": Digest(), "shape": Digest()}
    producer = producer_for(brokers)
    with rows.open("w") as out:
        for order in orders(count):
            send(producer, topic, order.value, order.key)
            out.write(order.row)
            expected["copy"].add(order.value + b"\n")
            if order.shaped:
                expected["shape"].add(order.shaped + b"\n")
    if producer.flush(120) > 0:
        raise RuntimeError("Kafka did not take the input")
    return expected
