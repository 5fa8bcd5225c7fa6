"""Each way of getting the orders out of Kafka. Every one checks its output."""

import functools
import itertools
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ..services.kafka import connect_standalone
from ..services.machine import free_port, is_listening, wait_for
from ..services.member import write_pipeline
from ..services.scratch import Services
from . import orders
from .measure import Figures, measure
from .tables import tables_of

SHAPE = [{"lua": str(Path(__file__).with_name("shape.lua"))}]
STEPS: dict[str, dict[str, Any]] = {
    "keep": {"fields": ["value.order_id", "value.status", "value.placed_at"]},
    "parse_time": {"fields": "value.placed_at"},
    "hash": {"fields": "value.customer.email"},
    "flatten": {},
}
MERGE = "INSERT INTO orders TABLE incoming ON CONFLICT (order_id) DO UPDATE SET " + ", ".join(
    f"{name} = EXCLUDED.{name}" for name in orders.NAMES if name != "order_id"
)
SUMMARY = "SELECT count(*), sum(hashtext(orders::text)) FROM orders"
ROWS_DIGEST = (
    "count(*), sum(hash(event_id::text, order_id, status, epoch_us(placed_at), currency, "
    "shipping_cents, customer, shipping, items, note))"
)


class Runners:
    def __init__(
        self,
        services: Services,
        penstock: Path,
        count: int,
        topic: str = "orders",
        partitions: int = 12,
    ) -> None:
        self._topic = topic
        self.services = services
        self.program = penstock
        self.count = count
        self.out = services.folder / "out.jsonl"
        self._rows = services.folder / f"{topic}.tsv"
        self._groups = (f"{topic}-{number}" for number in itertools.count())
        # For each constraint, the size and the digest of the table that it leaves.
        self._tables: dict[str, tuple[int, str]] = {}
        self._lake = services.folder / "lake"
        self._rows_digest: list[Any] = []
        self._duckdb_size = 0
        services.kafka.create_topic(topic, partitions)
        self._expected = orders.produce(services.kafka.address, topic, count, self._rows)

    @functools.cached_property
    def on_one_partition(self) -> "Runners":
        return Runners(self.services, self.program, self.count // 2, "single", 1)

    @functools.cached_property
    def on_a_quarter(self) -> "Runners":
        return Runners(self.services, self.program, self.count // 4, "quarter")

    @functools.cached_property
    def on_few(self) -> "Runners":
        """For `slow`, where all the orders would take seven minutes."""
        return Runners(self.services, self.program, 50_000, "few")

    def penstock(
        self, sink: dict[str, Any], source: dict[str, Any] | None = None, **more: Any
    ) -> list[Any]:
        """The command, for a new group."""
        own = {
            "brokers": self.services.kafka.address,
            "topics": self._topic,
            "group": next(self._groups),
        }
        pipeline = {"source": own | (source or {}), "sinks": {"out": sink}} | more
        return [
            self.program,
            "run",
            write_pipeline(self.services.folder / "bench.yaml", pipeline),
            "--until-end",
        ]

    def file_sink(self) -> dict[str, Any]:
        self.out.unlink(missing_ok=True)
        return {"type": "file", "path": str(self.out)}

    def table_sink(self, **settings: Any) -> dict[str, Any]:
        return {"type": "postgres", "url": self.services.postgres.url, "table": "orders"} | settings

    def _to_file(self, work: str, command: list[Any], stdout: Any = subprocess.DEVNULL) -> Figures:
        figures = measure(command, self.count, self.out, self._expected[work].size, stdout=stdout)
        if orders.Digest.of_file(self.out) != self._expected[work]:
            raise RuntimeError(f"the output of {command[0]} is wrong")
        return figures

    def kcat(self) -> Figures:
        limits = ["-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151"]
        command = ["kcat", "-C", "-e", "-q", "-b", self.services.kafka.address, "-t", "orders"]
        self.out.unlink(missing_ok=True)
        with self.out.open("wb") as out:
            return self._to_file("copy", command + limits, out)

    def dd(self) -> Figures:
        """Follows `kcat`, whose output it copies."""
        source = self.out.rename(self.out.with_suffix(".source"))
        command = ["dd", f"if={source}", f"of={self.out}", "bs=1M", "conv=fdatasync"]
        figures = measure(command, self.count, self.out, source.stat().st_size, runs_to_exit=True)
        source.unlink()
        return figures

    def connect(self) -> Figures:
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
            "file": self.file_sink()["path"],
        }
        # The heap and collector of Kafka's own start script.
        options = ["-Xms256M", "-Xmx2G", "-XX:+UseG1GC", "-Dfile.encoding=UTF-8"]
        services = self.services
        return self._to_file(
            "copy",
            connect_standalone(
                services.kafka.address, services.folder, worker, sink, options=options
            ),
        )

    def python_loop(self) -> Figures:
        script = Path(__file__).with_name("python_loop.py")
        arguments = [self.services.kafka.address, next(self._groups), self.file_sink()["path"]]
        return self._to_file("shape", [sys.executable, script, *arguments])

    def copy(self) -> Figures:
        return self._to_file("copy", self.penstock(self.file_sink()))

    def shape(self, **settings: Any) -> Figures:
        return self._to_file("shape", self.penstock(self.file_sink(), transforms=SHAPE, **settings))

    def step(self, name: str) -> Figures:
        steps = [{"use": name, "params": STEPS[name]}]
        # The orders' times are in the spelling that `parse_time` gives.
        work = "copy" if name == "parse_time" else name
        return self._to_file(work, self.penstock(self.file_sink(), transforms=steps))

    def _to_parquet(self, command: list[Any]) -> tuple[Figures, int]:
        """Also gives the size of the files."""
        shutil.rmtree(self._lake, ignore_errors=True)
        self._lake.mkdir()
        figures = measure(command, self.count)
        self._check_rows(duckdb.sql(f"FROM '{self._lake}/*.parquet'"), command[0])
        return figures, sum(file.stat().st_size for file in self._lake.glob("*.parquet"))

    def _check_rows(self, rows: duckdb.DuckDBPyRelation, runner: str) -> None:
        digest = rows.aggregate(ROWS_DIGEST).fetchall()
        self._rows_digest = self._rows_digest or digest
        if digest != self._rows_digest or digest[0][0] != self.count:
            raise RuntimeError(f"the rows of {runner} are wrong")

    def _check_size(self, size: int) -> None:
        print(
            f"The files have {size / 2**20:.1f} MiB, and DuckDB's {self._duckdb_size / 2**20:.1f} MiB."
        )
        if size > 1.1 * self._duckdb_size:
            raise RuntimeError("the files are more than a tenth larger than DuckDB's")

    def duckdb(self) -> Figures:
        lines = self.services.folder / "orders.jsonl"
        if not lines.exists():
            self.kcat()
            self.out.rename(lines)
        copy = f"COPY (FROM '{lines}') TO '{self._lake}/all.parquet' (COMPRESSION zstd)"
        figures, self._duckdb_size = self._to_parquet(
            [sys.executable, "-c", f"import duckdb; duckdb.sql({copy!r})"]
        )
        return figures

    def parquet(self) -> Figures:
        """Follows `duckdb`, whose rows and size it is compared with."""
        figures, size = self._to_parquet(
            self.penstock({"type": "file", "dir": str(self._lake), "format": "parquet"})
        )
        self._check_size(size)
        return figures

    def iceberg(self) -> Figures:
        """Likewise."""
        tables = tables_of(self.services)
        figures = measure(self.penstock(tables.sink()), self.count)
        rows = tables.client.load_table(tables.latest).scan().to_arrow_batch_reader()
        self._check_rows(duckdb.from_arrow(rows), "Penstock")
        self._check_size(tables.total("files-size"))
        return figures

    def make_table(self, constraint: str = "") -> None:
        self.services.postgres.query(
            f"DROP TABLE IF EXISTS orders; CREATE TABLE orders ({orders.COLUMNS}{constraint}) "
            "WITH (autovacuum_enabled = off)"
        )

    def _to_table(
        self, command: list[Any], has_key: bool, is_full: bool = False, wanted: str = ""
    ) -> Figures:
        """`wanted` is a constraint, which refuses the other rows."""
        postgres = self.services.postgres
        if wanted not in self._tables:
            self.make_table()
            postgres.query(f"\\copy orders FROM {self._rows} WHERE {wanted or 'true'}")
            size = int(postgres.query("SELECT pg_relation_size('orders')"))
            self._tables[wanted] = size, postgres.query(SUMMARY)
        size, digest = self._tables[wanted]
        self.make_table(
            (", PRIMARY KEY (order_id)" if has_key else "")
            + (f", CHECK ({wanted})" if wanted else "")
        )
        heap = postgres.folder / "data" / postgres.query("SELECT pg_relation_filepath('orders')")
        if is_full:
            # Rows that the run must change, so that the digest shows whether it did.
            postgres.query(f"\\copy orders FROM {self._old_rows}")
        postgres.query("CHECKPOINT")
        figures = measure(command, self.count, None if is_full else heap, size, runs_to_exit=True)
        if postgres.query(SUMMARY) != digest:
            raise RuntimeError(f"the rows of {command[0]} are wrong")
        return figures

    @functools.cached_property
    def _old_rows(self) -> Path:
        old = self._rows.with_suffix(".old")
        old.write_bytes(self._rows.read_bytes().replace(b"\tEUR\t", b"\tUSD\t"))
        return old

    def psql(self, has_key: bool = False) -> Figures:
        return self._to_table(
            ["psql", "-X", self.services.postgres.url, "-c", f"\\copy orders FROM {self._rows}"],
            has_key,
        )

    def insert(self, **settings: Any) -> Figures:
        return self._to_table(self.penstock(self.table_sink(**settings)), has_key=False)

    def upsert(self, is_full: bool = False) -> Figures:
        """With `is_full`, the table has every key."""
        return self._to_table(self.penstock(self.table_sink(mode="upsert")), True, is_full)

    def merge(self) -> Figures:
        commands = [
            "CREATE TEMPORARY TABLE incoming (LIKE orders)",
            f"\\copy incoming FROM {self._rows}",
            MERGE,
        ]
        psql = ["psql", "-X", "-v", "ON_ERROR_STOP=1", self.services.postgres.url]
        return self._to_table(psql + [f"--command={each}" for each in commands], True, True)

    def refused(self, percent: int, **settings: Any) -> Figures:
        ending = {0: "no", 1: "42", 10: "2"}[percent]
        command = self.penstock(self.table_sink(**settings))
        has_key = settings.get("mode") == "upsert"
        return self._to_table(command, has_key, wanted=f"order_id NOT LIKE '%{ending}'")

    @contextmanager
    def receiver(self, delay_ms: int = 0) -> Iterator[tuple[str, Path, Path]]:
        """Its URL, and the files whose sizes are its lines and its bytes."""
        port = free_port()
        counts = self.services.folder / "lines", self.services.folder / "bytes"
        for file in counts:
            file.write_bytes(b"")
        with subprocess.Popen(
            [self.program.with_name("bench_receiver"), str(port), str(delay_ms), *counts]
        ) as process:
            try:
                wait_for("the receiver", lambda: is_listening(port), 10)
                yield f"http://127.0.0.1:{port}/", *counts
            finally:
                process.kill()

    def http(self) -> Figures:
        with self.receiver() as (url, lines, size):
            figures = measure(
                self.penstock({"type": "http", "url": url, "format": "ndjson"}),
                self.count,
                lines,
                self.count,
            )
            if (lines.stat().st_size, size.stat().st_size) != (
                self.count,
                self._expected["copy"].size,
            ):
                raise RuntimeError("the receiver's counts are wrong")
        return figures

    def slow(self, concurrency: int | str = 256) -> Figures:
        with self.receiver(50) as (url, lines, size):
            sink = {"type": "http", "url": url, "order": "key", "concurrency": concurrency}
            figures = measure(self.penstock(sink), self.count, lines, self.count)
            if (lines.stat().st_size, size.stat().st_size + self.count) != (
                self.count,
                self._expected["copy"].size,
            ):
                raise RuntimeError("the receiver's counts are wrong")
        return figures
