"""The works beyond the happy path: `growth`, `drift`, `workers`, `replay`."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..services.machine import wait_for
from ..services.member import Member
from . import orders
from .measure import Figures, measure
from .runners import SHAPE, Runners


def median_of(rounds: int, run: Callable[[], Figures]) -> Figures:
    return Figures.median(run() for _ in range(rounds))


def growth(runners: Runners, rounds: int) -> bool:
    """Into a table. Each row is ten times the first in one respect."""
    base = {"records": 200_000, "size": 500, "partitions": 12, "columns": 7}
    postgres = runners.services.postgres

    def cost(topic: str, records: int, size: int, partitions: int, columns: int) -> Figures:
        notes = itertools.cycle(
            order.value.decode().replace('"', "'") * 20 for order in orders.orders(1000)
        )
        values = [
            json.dumps(
                {f"c{i}": n + i for i in range(1, columns)} | {"c0": next(notes)[: size - 100]}
            ).encode()
            for n in range(1000)
        ]
        orders.fill(runners.services.kafka, topic, partitions, values, records)
        definitions = "".join(f", c{i} int" for i in range(1, columns))

        def insert() -> Figures:
            postgres.query(
                f"DROP TABLE IF EXISTS orders; CREATE TABLE orders (c0 text{definitions})"
            )
            figures = measure(runners.penstock(runners.table_sink(), {"topics": topic}), 1)
            if postgres.query("SELECT count(*) FROM orders") != str(records):
                raise RuntimeError("rows are missing")
            return figures

        return median_of(rounds, insert)

    first = cost("growth", **base)
    print("| Ten times the | Time | CPU time | Peak memory |\n| --- | ---: | ---: | ---: |")
    highest = 0.0
    for name, value in base.items():
        figures = cost(f"growth-{name}", **base | {name: 10 * value})
        ratios = [
            first.rate / figures.rate,
            figures.cpu_micros / first.cpu_micros,
            figures.peak_mib / first.peak_mib,
        ]
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in ratios)} |", flush=True)
        highest = max(highest, *ratios)
    return highest <= 10


def drift(runners: Runners, minutes: int) -> bool:
    """`shape` to an HTTP receiver, while kcat keeps up a backlog beside it."""
    kafka = runners.services.kafka
    kafka.create_topic("drift", 12, "retention.ms=120000", "segment.bytes=50000000")
    sample = runners.services.folder / "drift.jsonl"
    sample.write_bytes(b"".join(order.value + b"\n" for order in orders.orders(20)) * 20_000)
    produce = [
        "kcat",
        "-P",
        "-b",
        kafka.address,
        "-t",
        "drift",
        "-z",
        "lz4",
        "-X",
        "linger.ms=20",
        "-l",
        sample,
    ]
    sizes = []
    with runners.receiver() as (url, lines, _):
        sink = {"type": "http", "url": url, "format": "ndjson"}
        with Member(
            runners.program, runners.penstock(sink, {"topics": "drift"}, transforms=SHAPE)[2]
        ) as member:
            member.wait_until_assigned()
            sent = 0
            for _ in range(minutes):
                samples = []
                deadline = time.monotonic() + 60
                while time.monotonic() < deadline:
                    # Never so far ahead that retention takes a record that is unread.
                    wait_for("the member", lambda sent=sent: sent - lines.stat().st_size < 1e6, 120)
                    subprocess.run(produce, check=True)
                    sent += 19 * 20_000
                    samples.append(
                        int(Path(f"/proc/{member.process.pid}/statm").read_text().split()[1])
                    )
                sizes.append(max(samples) * 4096 / 2**20)
            wait_for("the last record", lambda: lines.stat().st_size == sent, 300)
    print(
        f"Over {sent:,} records, each minute's highest MiB: {', '.join(f'{size:.0f}' for size in sizes)}."
    )
    half = minutes // 2
    return max(sizes[half:]) <= 1.1 * max(sizes[:half])


def workers(runners: Runners, rounds: int) -> bool:
    print(
        "| `shape` with | Records a second | CPU µs a record | On the consumer thread |\n| --- | ---: | ---: | ---: |"
    )
    for count in (1, 2):
        figures = median_of(rounds, lambda count=count: runners.shape(workers=count))
        print(
            f"| `workers: {count}` | {round(figures.rate, -3):,.0f} | {figures.cpu_micros:.2f} | {figures.main_share:.0%} |"
        )
    return True


def replay(runners: Runners) -> bool:
    """A million dead letters."""
    count = 1_000_000
    orders.fill(
        runners.services.kafka, "replay", 12, [order.value for order in orders.orders(1000)], count
    )

    def pipeline(**more: Any) -> Path:
        return runners.penstock(
            runners.file_sink(), {"topics": "replay", "group": "replay"}, **more
        )[2]

    failing = pipeline(
        transforms=[{"script": "return function() reject('no') end"}],
        dead_letter={"stop_after": "never"},
    )
    measure([runners.program, "run", failing, "--until-end"], count)
    peaks = []
    for words in ("dlq replay --execute", "dlq list --pending"):
        figures = measure(
            [runners.program, *words.split(), pipeline() if "replay" in words else failing], count
        )
        print(
            f"`{words}` takes {count / figures.rate:.0f} s and {figures.peak_mib:.0f} MiB for {count:,} letters."
        )
        peaks.append(figures.peak_mib)
    with runners.out.open("rb") as lines:
        return sum(1 for _ in lines) == count and max(peaks) <= 100
