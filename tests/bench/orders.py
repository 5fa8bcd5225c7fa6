"""The input: seeded orders of about 500 bytes."""

import hashlib
import random
import uuid
from collections import defaultdict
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
NAMES = [column.split()[0] for column in COLUMNS.split(",")]


@dataclass
class Order:
    key: str
    value: bytes
    row: str
    # What each work with a step must make of it. A work that drops it is not there.
    outputs: dict[str, str]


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
        order_id, email = f"o-{number:09}", f"c{customer}@example.com"
        kept = f'"order_id":"{order_id}","status":"{status}","placed_at":"{placed}"'
        start = f'{{"event_id":"{event}",{kept},"currency":"EUR","shipping_cents":495'
        head = f'{start},"customer":{{"id":{customer},"name":"Customer {customer}"'
        end = f'"items":[{listed}],"note":"{note}"'
        tail = (
            f'}},"shipping":{{"country":"{country}","city":"{city}","postcode":"{postcode}"}},{end}'
        )
        outputs = {
            "keep": f"{{{kept}}}",
            "hash": f'{head},"email":"{hashlib.sha256(email.encode()).hexdigest()}"{tail}}}',
            "flatten": f'{start},"customer_id":{customer},"customer_name":"Customer {customer}",'
            f'"customer_email":"{email}","shipping_country":"{country}","shipping_city":"{city}",'
            f'"shipping_postcode":"{postcode}",{end}}}',
        }
        if status != "test":
            total = sum(qty * price for _, qty, price in items)
            outputs["shape"] = f'{head}{tail},"total_cents":{total}}}'
        yield Order(
            key=str(customer),
            value=f'{head},"email":"{email}"{tail}}}'.encode(),
            row=f"{event}\t{order_id}\t{status}\t{placed}\tEUR\t495\t{note}\n",
            outputs=outputs,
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
    """Also writes the rows for psql. Returns what each work must write to a file."""
    expected: dict[str, Digest] = defaultdict(Digest)
    producer = producer_for(brokers)
    with rows.open("w") as out:
        for order in orders(count):
            send(producer, topic, order.value, order.key)
            out.write(order.row)
            expected["copy"].add(order.value + b"\n")
            for work, line in order.outputs.items():
                expected[work].add(f"{line}\n".encode())
    if producer.flush(120) > 0:
        raise RuntimeError("Kafka did not take the input")
    return dict(expected)
