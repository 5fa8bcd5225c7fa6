"""The pipelines that a campaign runs side by side on one topic, and what each has delivered."""

import contextlib
import functools
import gzip
import itertools
import json
import subprocess
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
from botocore.exceptions import ResponseStreamingError
from pyarrow.parquet import ParquetFile

from ..services.buckets import Bucket
from ..services.catalogs import Reference
from ..services.filer import Filer
from ..services.network import Proxy, Receiver
from ..services.object_store import ACCESS_KEY, SECRET_KEY
from ..services.scratch import Services
from . import checker

Settings = dict[str, Any]

HOLD = "return function(record) if record.value.held then reject('held') end end"

# The checker expects the sink "table" to refuse the records that are not ok.
TYPED_ROWS = {
    "columns": {"n": "value.n", "ok": "value.ok and 1 or 'no'"},
    "schema": {"n": "long", "ok": "int"},
}


def store_settings(port: int) -> Settings:
    keys = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY}
    return {"endpoint": f"http://127.0.0.1:{port}"} | keys


class Workload(ABC):
    title: str
    repeats_records = False
    repeats_dead_letters = True
    # The keys of delivered() whose records have no order.
    unordered: tuple[str, ...] = ()

    def __init__(self, services: Services, topic: str) -> None:
        self.group = f"{topic}_{type(self).__name__.lower()}"
        self._topic = topic
        self.database = Proxy(services.postgres.port)
        self.proxies = [self.database]
        self._services = services

    @abstractmethod
    def set_up(self) -> None:
        """Makes the destinations."""

    @abstractmethod
    def sinks(self, version: int) -> dict[str, Settings]:
        """Each reload brings the next version of the pipeline."""

    def steps(self, version: int, mended: bool) -> list[Settings]:
        """Every other version holds records back. Replays run the mended steps."""
        hold = {
            "name": "hold",
            "script": HOLD,
            "when": str(version % 2 == 0 and not mended).lower(),
        }
        return [{"filter": "value.keep == true"}, hold]

    def is_exercised(self) -> bool:
        """Whether all that it does beside the members has happened at least once."""
        return True

    @abstractmethod
    def delivered(self) -> dict[str, list[int]]:
        """Each sink's records in order of arrival."""

    def close(self) -> None:  # noqa: B027
        """Stops what set_up() has started."""

    def full_disk_size(self) -> int:
        """A limit on the size of files that the next write passes."""
        return 50

    def check(self, acknowledged: Mapping[int, int]) -> checker.Findings:
        sinks = {
            name: checker.without_repeats(numbers, self.input_repeats)
            for name, numbers in self.delivered().items()
        }
        return checker.check(acknowledged, sinks, self._letters(), self.unordered)

    @functools.cached_property
    def input_repeats(self) -> Counter[int]:
        """A record that the producer has written twice is two records to a pipeline."""
        records = self._consume(self._topic)
        return checker.repeats_in(checker.number_in(each["payload"]) for each in records)

    def _letters(self) -> list[checker.Letter]:
        letters = []
        for each in self._consume(f"{self.group}.dlq"):
            headers = dict(zip(each["headers"][::2], each["headers"][1::2], strict=True))
            number = checker.number_in(each["payload"])
            letters.append(checker.Letter(number, headers["dlq.component"], headers["dlq.id"]))
        return letters

    def _service(self, receiver: Receiver) -> str:
        """The receiver's URL, through a proxy that faults can strike."""
        self.proxies.append(Proxy(receiver.port))
        return f"http://127.0.0.1:{self.proxies[-1].port}/"

    def _postgres(self, **settings: Any) -> dict[str, Any]:
        # The proxy reads what passes.
        url = f"postgresql://app@127.0.0.1:{self.database.port}/postgres?sslmode=disable"
        # Small batches, since a stop must find the bad records in two of them through that proxy.
        return {"type": "postgres", "url": url, "batch": {"records": 500}, **settings}

    def _create_table(self, more_columns: str = "") -> None:
        self._services.postgres.query(
            f"CREATE TABLE {self.group} (arrival bigserial, n int, ok bool CHECK (ok){more_columns})"
        )

    def _rows(self) -> list[int]:
        rows = self._services.postgres.query(f"SELECT n FROM {self.group} ORDER BY arrival")
        return [int(row) for row in rows.split()]

    def _consume(self, topic: str) -> list[dict[str, Any]]:
        command = ["kcat", "-C", "-e", "-q", "-J", "-X", "isolation.level=read_committed"]
        command += ["-b", self._services.kafka.address, "-t", topic]
        return list(map(json.loads, subprocess.check_output(command, timeout=120).splitlines()))


def numbers_in(lines: bytes) -> list[int]:
    return [json.loads(line)["n"] for line in lines.splitlines()]


def batching(url: str) -> Settings:
    return {
        "type": "http",
        "url": url,
        "format": "ndjson",
        "batch": {"records": 20},
        "order": "key",
        "concurrency": 4,
    }


class Plain(Workload):
    title = "at least once"
    repeats_records = True

    def set_up(self) -> None:
        self._create_table()
        self._file = self._services.folder / f"{self.group}.jsonl"
        self._receiver = Receiver()
        self._url = self._service(self._receiver)

    def sinks(self, version: int) -> dict[str, Settings]:
        return {
            "table": self._postgres(table=self.group),
            "service": batching(self._url),
            "file": {"type": "file", "path": str(self._file)},
        }

    def delivered(self) -> dict[str, list[int]]:
        return {
            "table": self._rows(),
            "service": [n for _, body in self._receiver.bodies for n in numbers_in(body)],
            "file": numbers_in(self._file.read_bytes()),
        }

    def full_disk_size(self) -> int:
        return 50 + (self._file.stat().st_size if self._file.exists() else 0)


class Once(Workload):
    title = "exactly once, Postgres and files"

    def set_up(self) -> None:
        self._create_table()
        self._folder = self._services.folder / self.group
        for name in ("total", "deduplicated"):
            self._services.postgres.query(
                f"CREATE TABLE {self.group}_{name} (key int PRIMARY KEY, sum bigint)"
            )

    def sinks(self, version: int) -> dict[str, Settings]:
        return {
            "table": self._postgres(table=self.group, delivery="exactly_once"),
            "total": self._total("total", delivery="exactly_once"),
            "deduplicated": self._total("deduplicated", deduplicate={"id": "value.n"}),
            "files": {
                "type": "file",
                "dir": f"{self._folder}/half={{{{ tonumber(key) % 2 }}}}",
                "compression": "gzip",
                "concurrency": 1 + version % 2,
                "roll": {"age": f"{300 + version % 3 * 200}ms"},
                "delivery": "exactly_once",
            },
        }

    def delivered(self) -> dict[str, list[int]]:
        files = sorted(self._folder.glob("half=*/*"))
        return {
            "table": self._rows(),
            "files": [n for file in files for n in numbers_in(gzip.decompress(file.read_bytes()))],
        }

    def check(self, acknowledged: Mapping[int, int]) -> checker.Findings:
        findings = super().check(acknowledged)
        summed = {
            "total": [*acknowledged, *self.input_repeats.elements()],
            "deduplicated": [*acknowledged],
        }
        for name, numbers in summed.items():
            rows = self._services.postgres.query(f"SELECT key, sum FROM {self.group}_{name}")
            totals = {int(key): int(total) for key, total in (r.split("|") for r in rows.split())}
            findings.wrong_totals += checker.count_wrong_totals(numbers, totals)
        return findings

    def _total(self, name: str, **settings: Any) -> dict[str, Any]:
        statement = (
            f"INSERT INTO {self.group}_{name} AS old VALUES ($1, $2) "
            "ON CONFLICT (key) DO UPDATE SET sum = old.sum + excluded.sum"
        )
        return self._postgres(sql=statement, args=["key", "value.n"], **settings)


class Relay(Workload):
    title = "exactly once, Kafka"
    repeats_dead_letters = False

    def set_up(self) -> None:
        self._services.kafka.create_topic(self.group, 3)

    def sinks(self, version: int) -> dict[str, Settings]:
        # A transaction for each record would have the brokers take all of a small machine.
        sink = {"type": "kafka", "topic": self.group, "batch": {"wait": "300ms"}}
        return {"topic": sink | {"delivery": "exactly_once"}}

    def delivered(self) -> dict[str, list[int]]:
        return {"topic": [checker.number_in(each["payload"]) for each in self._consume(self.group)]}


class Routed(Workload):
    """Splits each record in two. A table takes the first part, two services share the second in a
    way that each reload changes, and files take both. Every third reload renames the services."""

    title = "splits, look-ups and routing"
    repeats_records = True
    unordered = ("services",)

    SPLIT = """return function(record)
      local function part(number)
        local value = record.value
        return record:with({n = value.n, part = number, ok = value.ok, held = value.held and number == 2})
      end
      return {part(1), part(2)}
    end"""

    def set_up(self) -> None:
        self._create_table(", part int CHECK (part = 1), rate int NOT NULL")
        self._folder = self._services.folder / self.group
        self._receivers = [Receiver(), Receiver()]
        self._urls = [self._service(each) for each in self._receivers]
        self._rates = self._service(Receiver(answer=b"7"))

    def steps(self, version: int, mended: bool) -> list[Settings]:
        keep, hold = super().steps(0, mended)
        rate = {"url": self._rates + "{{ value.n // 10 }}", "into": "value.rate", "concurrency": 4}
        return [keep, {"script": self.SPLIT}, {"http": rate | {"cache": {"ttl": "1s"}}}, hold]

    def sinks(self, version: int) -> dict[str, Settings]:
        services = {
            f"service-{place}-{version // 3}": batching(url)
            | {"when": f"value.part == 2 and (value.n + {version}) % 2 == {place}"}
            for place, url in enumerate(self._urls)
        }
        return services | {
            "table": self._postgres(
                table=self.group, delivery="exactly_once", when="value.part == 1"
            ),
            "files": {"type": "file", "dir": str(self._folder), "roll": {"age": "500ms"}},
        }

    def delivered(self) -> dict[str, list[int]]:
        lines = [
            line
            for file in sorted(self._folder.glob("*.jsonl"))
            for line in file.read_bytes().splitlines()
        ]
        parts = list(map(json.loads, lines))
        bodies = [body for receiver in self._receivers for _, body in receiver.bodies]
        return {
            "table": self._rows(),
            "services": [n for body in bodies for n in numbers_in(body)],
            "first parts": [each["n"] for each in parts if each["part"] == 1],
            "second parts": [each["n"] for each in parts if each["part"] == 2],
        }

    def check(self, acknowledged: Mapping[int, int]) -> checker.Findings:
        findings = super().check(acknowledged)
        # Only the other sinks may repeat.
        findings.wrongly_delivered += (
            checker.repeats_in(self._rows()) - self.input_repeats
        ).total()
        return findings


class Lake(Workload):
    title = "exactly once, files on S3"
    # The Parquet files are shared by the partitions, so their names give no order.
    unordered = ("table",)

    def set_up(self) -> None:
        # It stands where the others have their database, so it loses the answers to writes.
        self.database = Proxy(self._services.store.port, b"\r\nEtag: ")
        self.proxies = [self.database]
        self._bucket = Bucket(self._services.store.url, self.group.replace("_", "-")).create()
        self._filer = Filer(self._services.store.filer_url)
        self._filer.keep_empty_folders(self._bucket.name)

    def sinks(self, version: int) -> dict[str, Settings]:
        common = {
            "type": "file",
            "concurrency": 1 + version % 2,
            "roll": {"age": f"{1000 + version % 3 * 500}ms"},
            "delivery": "exactly_once",
            "s3": store_settings(self.database.port),
        }
        root = f"s3://{self._bucket.name}"
        shared = {"dir": root + "/table/half={{ tonumber(key) % 2 }}", "format": "parquet"}
        return {"table": common | shared | TYPED_ROWS, "files": common | {"dir": root + "/files"}}

    def delivered(self) -> dict[str, list[int]]:
        tables = map(pyarrow.py_buffer, self._contents("table/"))
        return {
            "table": [n for file in tables for n in ParquetFile(file).read()["n"].to_pylist()],
            "files": [n for content in self._contents("files/") for n in numbers_in(content)],
        }

    def _contents(self, prefix: str) -> Iterator[bytes]:
        """The records of an object that has lost its data count as lost."""
        keys = self._bucket.files(prefix)
        deleted = self._filer.without_data(self._bucket, keys)
        for key in keys:
            if key in deleted:
                print(f"  The store lists {key}, but has deleted its data.", flush=True)
                continue
            try:
                yield self._bucket.read(key)
            except ResponseStreamingError as error:
                print(f"  The store lists {key}, but cannot give its data: {error}", flush=True)


class Iceberg(Workload):
    """Meanwhile Apache's Java library appends rows, rewrites all files and expires snapshots."""

    title = "exactly once, Iceberg"
    unordered = ("table",)

    def set_up(self) -> None:
        store = self._services.store
        self._reference = Reference(self._services.folder / self.group, store.url)
        self._table = f"{self.group}.t"
        self._bucket = Bucket(store.url, self.group.replace("_", "-")).create()
        Filer(store.filer_url).keep_empty_folders(self._bucket.name)
        self.database = Proxy(
            self._reference.port, b'{"metadata-location"', asked_by=b"add-snapshot"
        )
        self.proxies = [self.database, Proxy(store.port)]
        self._appended = 0
        self.rewrites = 0
        self._slow_rewrites = 0
        self._has_rival_finished = False
        self._stopping = threading.Event()
        self._rival = threading.Thread(target=self._write_beside, daemon=True)
        self._rival.start()

    def _write_beside(self) -> None:
        engine = functools.partial(
            self._reference.engine, catalog=self._reference.catalog, table=self._table
        )
        for turn in itertools.count(1):
            if self._stopping.wait(3):
                self._has_rival_finished = True
                return
            # It fails while the table is missing, and after too many conflicts.
            with contextlib.suppress(RuntimeError):
                self._appended += engine("append", row={"n": -1})
                if turn % 4 == 0:
                    try:
                        self.rewrites += engine("compact")
                        engine("expire")
                    except TimeoutError:  # Unlike an append, it changes no count of rows.
                        self._slow_rewrites += 1

    def sinks(self, version: int) -> dict[str, Settings]:
        sink = {
            "type": "iceberg",
            "catalog": {"url": f"http://127.0.0.1:{self.database.port}"},
            "table": self._table,
            "create": True,
            "location": f"s3://{self._bucket.name}/t",
            "partition_by": ["bucket(2, n)"],
            "concurrency": 1 + version % 2,
            "commit_every": f"{1000 + version % 3 * 500}ms",
            "s3": store_settings(self.proxies[1].port),
        }
        return {"table": sink | TYPED_ROWS | ({"expire_snapshots": "20s"} if version % 2 else {})}

    def is_exercised(self) -> bool:
        return self.rewrites > 0

    def delivered(self) -> dict[str, list[int]]:
        self._stopping.set()
        self._rival.join()
        if not self._has_rival_finished:
            raise RuntimeError("the other writer has failed; its error is above")
        table = self._reference.catalog.client().load_table(self._table)
        numbers = table.scan().to_arrow()["n"].to_pylist()
        if numbers.count(-1) != self._appended:
            raise RuntimeError("the other writer's rows are wrong")
        print(
            f"  The other writer made {self._appended} appends and {self.rewrites} rewrites, "
            f"and stopped waiting for {self._slow_rewrites} more."
        )
        return {"table": [n for n in numbers if n >= 0]}

    def close(self) -> None:
        self._stopping.set()
        self._reference.stop()


WORKLOADS: list[type[Workload]] = [Plain, Once, Relay, Routed, Lake, Iceberg]
