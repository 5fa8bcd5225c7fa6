"""The works `latency` and `idle`."""

import json
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from confluent_kafka import Producer

from ..services.machine import wait_for
from ..services.member import Member, usage_of, write_pipeline
from ..services.network import Receiver
from ..services.scratch import Services


def member_on(
    services: Services, penstock: Path, topic: str, partitions: int, sink: dict[str, Any]
) -> Member:
    services.kafka.create_topic(topic, partitions)
    source = {"brokers": services.kafka.address, "topics": topic, "group": topic}
    member = Member(
        penstock,
        write_pipeline(
            services.folder / f"{topic}.yaml", {"source": source, "sinks": {"out": sink}}
        ),
    )
    member.wait_until_assigned()
    return member


def delays_of(
    services: Services,
    penstock: Path,
    topic: str,
    sink: dict[str, Any],
    arrivals: Callable[[], dict[int, float]],
) -> list[float]:
    """In milliseconds, at 1,000 records a second, once the broker's compiler has warmed up."""
    warm_up, count = 15_000, 35_000
    producer = Producer(
        {"bootstrap.servers": services.kafka.address, "linger.ms": 0, "socket.nagle.disable": True}
    )
    sent = []
    with member_on(services, penstock, topic, 12, sink):
        started = time.time()
        for n in range(count):
            time.sleep(max(started + n / 1000 - time.time(), 0))
            sent.append(time.time())
            producer.produce(topic, f'{{"n":{n},"pad":"{"x" * 480}"}}', str(n))
            producer.poll(0)
        producer.flush(60)
        wait_for("the last record", lambda: len(arrivals()) == count, 60, every=1)
    return [(at - sent[n]) * 1000 for n, at in arrivals().items() if n >= warm_up]


@contextmanager
def listening(url: str, channel: str) -> Iterator[list[tuple[float, str]]]:
    """Collects each notification's time and text."""
    notices: list[tuple[float, str]] = []
    with psycopg.connect(url, autocommit=True) as connection, ThreadPoolExecutor() as pool:
        connection.execute(f"LISTEN {channel}")
        stopping = threading.Event()

        def collect() -> None:
            while not stopping.is_set():
                notices.extend(
                    (time.time(), each.payload) for each in connection.notifies(timeout=0.5)
                )

        pool.submit(collect)
        try:
            yield notices
        finally:
            stopping.set()


def latency(services: Services, penstock: Path) -> bool:
    postgres = services.postgres
    postgres.query("CREATE TABLE latency (n int, pad text)")
    # A row is visible once its commit is flushed, which is when the server tells a listener.
    postgres.query(
        "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        "PERFORM pg_notify('rows', string_agg(n::text, ',')) FROM added GROUP BY n / 500; RETURN NULL; END $$; "
        "CREATE TRIGGER tell AFTER INSERT ON latency REFERENCING NEW TABLE AS added EXECUTE FUNCTION tell()"
    )
    receiver = Receiver()
    offset = time.time() - time.monotonic()
    # The table goes last: beside Postgres, a broker that is still compiling fills both cores.
    with listening(postgres.url, "rows") as notices:
        delays = {
            "a received request": delays_of(
                services,
                penstock,
                "latency-http",
                {"type": "http", "url": receiver.url},
                lambda: {json.loads(body)["n"]: at + offset for at, body in list(receiver.bodies)},
            ),
            "a visible row": delays_of(
                services,
                penstock,
                "latency-table",
                {"type": "postgres", "url": postgres.url, "table": "latency"},
                lambda: {int(n): at for at, text in list(notices) for n in text.split(",")},
            ),
        }
    print("| From produce to | Median | 99th percentile |\n| --- | ---: | ---: |")
    percentiles = {name: statistics.quantiles(each, n=100) for name, each in delays.items()}
    for name, each in percentiles.items():
        print(f"| {name} | {each[49]:.1f} ms | {each[98]:.1f} ms |")
    return all(each[98] < 20 for each in percentiles.values())


def idle(services: Services, penstock: Path) -> bool:
    seconds = 20
    usage = {}
    for partitions in (12, 1000):
        sink = {"type": "file", "path": "idle.jsonl"}
        with member_on(services, penstock, f"idle-{partitions}", partitions, sink) as member:
            time.sleep(3)
            before = usage_of(member.process.pid)[0]
            time.sleep(seconds)
            after, peak = usage_of(member.process.pid)
        usage[partitions] = (after - before) / seconds * 100, peak
        print(
            f"Idle with {partitions:,} partitions: {usage[partitions][0]:.2f}% of a core, {peak:.0f} MiB."
        )
    return usage[12][0] < 1 and usage[12][1] < 30
