"""The pipelines that a campaign runs side by side on one topic, and what each has delivered."""

import gzip
import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from ..services.network import Proxy, Receiver
from ..services.scratch import Services
from . import checker


class Workload(ABC):
    title: str
    repeats_records = False
    repeats_dead_letters = True

    def __init__(self, services: Services, topic: str) -> None:
        self.group = f"{topic}_{type(self).__name__.lower()}"
        self.database = Proxy(services.postgres.port)
        self.proxies = [self.database]
        self._services = services

    @abstractmethod
    def set_up(self) -> dict[str, dict[str, Any]]:
        """Makes the destinations, and returns the pipeline's `sinks`."""

    @abstractmethod
    def delivered(self) -> dict[str, list[int]]:
        """Each sink's records in order of arrival."""

    def full_disk_size(self) -> int:
        """A limit on the size of files that the next write passes."""
        return 50

    def check(self, acknowledged: Collection[int]) -> checker.Findings:
        letters = [
            (
                checker.number_in(each["payload"]),
                each["headers"][each["headers"].index("dlq.component") + 1],
            )
            for each in self._consume(f"{self.group}.dlq")
        ]
        return checker.check(acknowledged, self.delivered(), letters)

    def _postgres(self, **settings: Any) -> dict[str, Any]:
        # The proxy reads what passes.
        url = f"postgresql://app@127.0.0.1:{self.database.port}/postgres?sslmode=disable"
        # Small batches, since a stop must find the bad records in two of them through that proxy.
        return {"type": "postgres", "url": url, "batch": {"records": 500}, **settings}

    def _table(self, **settings: Any) -> dict[str, Any]:
        self._services.postgres.query(
            f"CREATE TABLE {self.group} (arrival bigserial, n int, ok bool CHECK (ok))"
        )
        return self._postgres(table=self.group, **settings)

    def _rows(self) -> list[int]:
        rows = self._services.postgres.query(f"SELECT n FROM {self.group} ORDER BY arrival")
        return [int(row) for row in rows.split()]

    def _consume(self, topic: str) -> list[dict[str, Any]]:
        command = ["kcat", "-C", "-e", "-q", "-J", "-X", "isolation.level=read_committed"]
        command += ["-b", self._services.kafka.address, "-t", topic]
        return list(map(json.loads, subprocess.check_output(command, timeout=120).splitlines()))


def numbers_in(lines: bytes) -> list[int]:
    return [json.loads(line)["n"] for line in lines.splitlines()]


class Plain(Workload):
    title = "at least once"
    repeats_records = True

    def set_up(self) -> dict[str, dict[str, Any]]:
        self._file = self._services.folder / f"{self.group}.jsonl"
        self._receiver = Receiver()
        self.proxies.append(Proxy(self._receiver.port))
        return {
            "table": self._table(),
            "service": {
                "type": "http",
                "url": f"http://127.0.0.1:{self.proxies[-1].port}/",
                "format": "ndjson",
                "batch": {"records": 20},
                "order": "key",
                "concurrency": 4,
            },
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

    def set_up(self) -> dict[str, dict[str, Any]]:
        self._folder = self._services.folder / self.group
        return {
            "table": self._table(delivery="exactly_once"),
            "total": self._total("total", delivery="exactly_once"),
            "deduplicated": self._total("deduplicated", deduplicate={"id": "value.n"}),
            "files": {
                "type": "file",
                "dir": f"{self._folder}/half={{{{ tonumber(key) % 2 }}}}",
                "compression": "gzip",
                "roll": {"age": "500ms"},
                "delivery": "exactly_once",
            },
        }

    def delivered(self) -> dict[str, list[int]]:
        files = sorted(self._folder.glob("half=*/*"))
        return {
            "table": self._rows(),
            "files": [n for file in files for n in numbers_in(gzip.decompress(file.read_bytes()))],
        }

    def check(self, acknowledged: Collection[int]) -> checker.Findings:
        findings = super().check(acknowledged)
        for name in ("total", "deduplicated"):
            rows = self._services.postgres.query(f"SELECT key, sum FROM {self.group}_{name}")
            totals = {int(key): int(total) for key, total in (r.split("|") for r in rows.split())}
            findings.wrong_totals += checker.count_wrong_totals(acknowledged, totals)
        return findings

    def _total(self, name: str, **settings: Any) -> dict[str, Any]:
        table = f"{self.group}_{name}"
        self._services.postgres.query(f"CREATE TABLE {table} (key int PRIMARY KEY, sum bigint)")
        statement = (
            f"INSERT INTO {table} AS old VALUES ($1, $2) "
            "ON CONFLICT (key) DO UPDATE SET sum = old.sum + excluded.sum"
        )
        return self._postgres(sql=statement, args=["key", "value.n"], **settings)


class Relay(Workload):
    title = "exactly once, Kafka"
    repeats_dead_letters = False

    def set_up(self) -> dict[str, dict[str, Any]]:
        self._services.kafka.create_topic(self.group, 3)
        return {"topic": {"type": "kafka", "topic": self.group, "delivery": "exactly_once"}}

    def delivered(self) -> dict[str, list[int]]:
        return {"topic": [checker.number_in(each["payload"]) for each in self._consume(self.group)]}


WORKLOADS: list[type[Workload]] = [Plain, Once, Relay]
