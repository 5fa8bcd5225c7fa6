"""The works `copy`, `shape` and `insert`, beside their yardsticks."""

import itertools
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from ..services.kafka import connect_standalone
from ..services.member import usage_of, write_pipeline
from ..services.scratch import Services
from . import orders

WORKS = ["copy", "shape", "insert"]


@dataclass
class Figures:
    rate: float
    cpu_micros: float
    peak_mib: float
    first_output: float


class Bench:
    def __init__(self, services: Services, penstock: Path, count: int) -> None:
        self._services = services
        self._penstock = penstock
        self._count = count
        self._out = services.folder / "out.jsonl"
        self._rows = services.folder / "rows.tsv"
        self._groups = (f"bench-{number}" for number in itertools.count())
        self._table_size = 0
        self._table_digest = ""
        services.kafka.create_topic("orders", 12)
        self._expected = orders.produce(services.kafka.address, "orders", count, self._rows)

    def _measure(
        self,
        command: list[Any],
        watched: Path,
        size: int,
        runs_to_exit: bool = False,
        stdout: Any = subprocess.DEVNULL,
    ) -> Figures:
        """The clock runs from the first tenth of `size` to all of it, or to the runner's exit."""
        os.sync()
        log = self._services.folder / "runner.log"
        started = time.monotonic()
        first = tenth = None
        with (
            log.open("wb") as errors,
            subprocess.Popen(command, stdout=stdout, stderr=errors) as process,
        ):
            try:
                while True:
                    now = time.monotonic()
                    reached = watched.stat().st_size if watched.exists() else 0
                    first = first or (now if reached else None)
                    tenth = tenth or ((now, reached) if reached >= size / 10 else None)
                    try:
                        cpu, peak = usage_of(process.pid)
                    except IndexError:  # It has exited, and has no memory left to report.
                        if process.wait() != 0 or (
                            not runs_to_exit and watched.stat().st_size < size
                        ):
                            raise RuntimeError(log.read_text()[-3000:]) from None
                        break
                    if reached >= size and not runs_to_exit:
                        break
                    if now - started > 600:
                        raise TimeoutError(log.read_text()[-3000:])
                    time.sleep(0.01)
            finally:
                process.kill()
        if first is None or tenth is None:
            raise RuntimeError("too few records to measure")
        return Figures(
            self._count * (1 - tenth[1] / size) / (now - tenth[0]),
            cpu / self._count * 1e6,
            peak,
            first - started,
        )

    def _to_file(self, work: str, command: list[Any], stdout: Any = subprocess.DEVNULL) -> Figures:
        figures = self._measure(command, self._out, self._expected[work].size, stdout=stdout)
        if orders.Digest.of_file(self._out) != self._expected[work]:
            raise RuntimeError(f"the output of {command[0]} is wrong")
        return figures

    def _run_penstock(self, sink: dict[str, Any], transforms: list[dict[str, Any]]) -> list[Any]:
        source = {
            "brokers": self._services.kafka.address,
            "topics": "orders",
            "group": next(self._groups),
        }
        pipeline = write_pipeline(
            self._services.folder / "bench.yaml",
            {"source": source, "transforms": transforms, "sinks": {"out": sink}},
        )
        return [self._penstock, "run", pipeline, "--until-end"]

    def kcat(self) -> Figures:
        limits = ["-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151"]
        with self._out.open("wb") as out:
            return self._to_file(
                "copy",
                [
                    "kcat",
                    "-C",
                    "-e",
                    "-q",
                    "-b",
                    self._services.kafka.address,
                    "-t",
                    "orders",
                    *limits,
                ],
                out,
            )

    def dd(self) -> Figures:
        """Follows `kcat`, whose output it copies."""
        source = self._out.rename(self._out.with_suffix(".source"))
        command = ["dd", f"if={source}", f"of={self._out}", "bs=1M", "conv=fdatasync"]
        figures = self._measure(command, self._out, source.stat().st_size, runs_to_exit=True)
        source.unlink()
        return figures

    def connect(self) -> Figures:
        self._out.unlink(missing_ok=True)
        converter = "org.apache.kafka.connect.storage.StringConverter"
        worker = {
            "key.converter": converter,
            "value.converter": converter,
            "consumer.max.poll.records": 5000,
        }
        sink = {
            "name": next(self._groups),
            "connector.class": "FileStreamSink",
            "tasks.max": 1,
            "topics": "orders",
            "file": self._out,
        }
        # The heap and collector of Kafka's own start script.
        options = ["-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-Dfile.encoding=UTF-8"]
        services = self._services
        return self._to_file(
            "copy", connect_standalone(services.kafka, services.folder, worker, sink, options)
        )

    def penstock_to_file(self, work: str) -> Figures:
        self._out.unlink(missing_ok=True)
        transforms = (
            [{"lua": str(Path(__file__).with_name("shape.lua"))}] if work == "shape" else []
        )
        return self._to_file(
            work, self._run_penstock({"type": "file", "path": str(self._out)}, transforms)
        )

    def _to_table(self, command: list[Any]) -> Figures:
        postgres = self._services.postgres
        summary = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"
        create = f"DROP TABLE IF EXISTS orders; CREATE TABLE orders ({orders.COLUMNS}) WITH (autovacuum_enabled = off)"
        if not self._table_size:
            postgres.query(create)
            postgres.query(f"\\copy orders FROM {self._rows}")
            self._table_size = int(postgres.query("SELECT pg_relation_size('orders')"))
            self._table_digest = postgres.query(summary)
        postgres.query(create)
        postgres.query("CHECKPOINT")
        heap = postgres.folder / "data" / postgres.query("SELECT pg_relation_filepath('orders')")
        figures = self._measure(command, heap, self._table_size, runs_to_exit=True)
        if postgres.query(summary) != self._table_digest:
            raise RuntimeError(f"the rows of {command[0]} are wrong")
        return figures

    def psql(self) -> Figures:
        return self._to_table(
            ["psql", "-X", self._services.postgres.url, "-c", f"\\copy orders FROM {self._rows}"]
        )

    def penstock_to_table(self, delivery: str = "at_least_once") -> Figures:
        return self._to_table(
            self._run_penstock(
                {
                    "type": "postgres",
                    "url": self._services.postgres.url,
                    "table": "orders",
                    "delivery": delivery,
                },
                [],
            )
        )


def run(services: Services, penstock: Path, works: list[str], count: int, rounds: int) -> bool:
    bench = Bench(services, penstock, count)
    runners: dict[str, Callable[[], Figures]] = {"kcat": bench.kcat, "dd": bench.dd}
    if "copy" in works:
        runners |= {"Kafka Connect": bench.connect, "copy": lambda: bench.penstock_to_file("copy")}
    if "shape" in works:
        runners["shape"] = lambda: bench.penstock_to_file("shape")
    if "insert" in works:
        runners |= {"psql": bench.psql, "insert": bench.penstock_to_table}
        runners["exactly_once"] = lambda: bench.penstock_to_table("exactly_once")
    results = [{name: astuple(runner()) for name, runner in runners.items()} for _ in range(rounds)]
    medians = {
        name: Figures(*map(statistics.median, zip(*(each[name] for each in results), strict=True)))
        for name in runners
    }

    to_file = min("kcat", "dd", key=lambda name: medians[name].rate)
    print(
        "| Runner | Records a second | Of the yardstick | CPU µs a record | Peak MiB | First output |"
    )
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, figures in medians.items():
        yardstick = "psql" if name in ("psql", "insert", "exactly_once") else to_file
        label = f"Penstock `{name}`" if name in (*WORKS, "exactly_once") else name
        print(
            f"| {label} | {round(figures.rate, -3):,.0f} | {figures.rate / medians[yardstick].rate:.2f} of {yardstick} "
            f"| {figures.cpu_micros:.1f} | {figures.peak_mib:.0f} | {figures.first_output:.2f} s |"
        )
    print()
    passed = True
    if "copy" in works:
        ratio = medians["copy"].rate / medians["Kafka Connect"].rate
        print(f"`copy` runs at {ratio:.1f} times the rate of Kafka Connect.")
        passed = ratio >= 2 and medians["copy"].peak_mib < 150
    if "insert" in works:
        ratio = medians["exactly_once"].rate / medians["insert"].rate
        print(f"`exactly_once` runs at {ratio:.2f} of the rate of `insert`.")
        passed = passed and ratio >= 0.9
    return passed
