"""Iceberg tables: the orders, Apache's own sink, and what a commit costs."""

import contextlib
import functools
import itertools
import json
import os
import re
import urllib.request
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..services.buckets import Bucket
from ..services.catalogs import Reference, seaweed_catalog
from ..services.clients import Load
from ..services.filer import Filer
from ..services.kafka import connect_standalone, fetch_libraries
from ..services.machine import CACHE, wait_for
from ..services.member import QUICK, Member, write_pipeline
from ..services.object_store import variables_for
from ..services.scratch import Services
from .measure import Figures, measure

if TYPE_CHECKING:
    from .runners import Runners


class Tables:
    def __init__(self, services: Services) -> None:
        store = services.store
        self.catalog = seaweed_catalog(store.url, store.catalog_url, "bench")
        Filer(store.filer_url).keep_empty_folders("bench")
        os.environ.update(variables_for(store.url))
        self.client = self.catalog.client()
        self._names = (f"bench.t{number}" for number in itertools.count())
        self.latest = ""

    def sink(self, **settings: Any) -> dict[str, Any]:
        """For a new table."""
        self.latest = next(self._names)
        sink = {"type": "iceberg", "catalog": self.catalog.settings(), "table": self.latest}
        return sink | {"create": True, "commit_every": "5s"} | settings

    def total(self, figure: str) -> int:
        snapshot = self.client.load_table(self.latest).current_snapshot()
        return int(snapshot.summary[f"total-{figure}"] or 0) if snapshot and snapshot.summary else 0


tables_of = functools.cache(Tables)


def apache_sink(runners: "Runners") -> Figures:
    """Follows Penstock, whose table's schema it gets."""
    services, tables = runners.services, tables_of(runners.services)
    plugins = CACHE / "iceberg-sink-1.10.1"
    fetch_libraries(Path(__file__).with_name("iceberg_sink.xml"), plugins / "iceberg")
    schema = tables.client.load_table(tables.latest).schema()
    tables.client.create_table(name := tables.sink()["table"], schema)
    services.kafka.create_topic(control := name.replace(".", "-"), 1)
    worker = {
        "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter.schemas.enable": "false",
        "consumer.max.poll.records": 20_000,
        "consumer.max.partition.fetch.bytes": 4 * 2**20,
        "plugin.path": plugins,
    }
    sink = {
        "name": control,
        "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
        "tasks.max": 2,
        "topics": "orders",
        "iceberg.tables": name,
        "iceberg.control.topic": control,
        "iceberg.control.commit.interval-ms": 5000,
        "iceberg.control.commit.timeout-ms": 5000,
        "iceberg.kafka.bootstrap.servers": services.kafka.address,
        "iceberg.catalog.type": "rest",
    } | {f"iceberg.catalog.{key}": value for key, value in tables.catalog.properties().items()}
    options = ["-Xms2G", "-Xmx2G", "-XX:+UseParallelGC"]
    command = connect_standalone(
        services.kafka.address, services.folder, worker, sink, options=options
    )
    return measure(command, runners.count, is_done=lambda: tables.total("records") >= runners.count)


def commit_figures(member: Member) -> tuple[float, int, int]:
    """Its seconds in writes, its commits and its conflicts."""
    if member.process.poll() is not None:
        raise RuntimeError(f"a member has exited:\n{member.log}")
    found = re.search(r"the admin port is at (http://\S+)/", member.log)
    if found is None:
        return 0, 0, 0
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{found[1]}/status", None, 30) as reply:
        sink = json.load(reply)["sinks"][0]
    table = sink.get("table", {"commits": 0, "conflicts": 0})
    return sink["write_seconds"], table["commits"], table["conflicts"]


def wait_for_commits(member: Member, number: int) -> None:
    wait_for("the commits", lambda: commit_figures(member)[1] >= number, 1200, 0.2)


def cost(members: list[Member], count: int) -> str:
    """Of the next so many commits."""

    def totals() -> list[float]:
        return [sum(each) for each in zip(*map(commit_figures, members), strict=True)]

    before = totals()
    wait_for("the commits", lambda: totals()[1] >= before[1] + count, 600, every=0.4)
    seconds, made, conflicts = (b - a for a, b in zip(before, totals(), strict=True))
    return f"{seconds / made * 1000:.0f} ms | {conflicts / made:.2f} |"


def commits(services: Services, penstock: Path) -> bool:
    tables = tables_of(services)

    def pipeline(**sink: Any) -> Path:
        source = {"brokers": services.kafka.address, "topics": "commits", "properties": QUICK}
        sinks = {"out": tables.sink(schema={"n": "long"}, **sink)}
        settings = {"source": source | {"group": tables.latest}, "sinks": sinks}
        admin = {"admin": {"listen": "127.0.0.1:0"}}
        return write_pipeline(services.folder / "commits.yaml", settings | admin)

    services.kafka.create_topic("commits", 12)
    bucket = Bucket(services.store.url, "commits").create()
    Filer(services.store.filer_url).keep_empty_folders(bucket.name)
    print("| A commit | Takes | Conflicts |\n| --- | ---: | ---: |")
    with contextlib.ExitStack() as running:
        # SeaweedFS 4.18 can lose one of two commits that arrive together (seaweedfs#10775).
        reference = Reference(services.folder / "catalog", services.store.url)
        running.callback(reference.stop)
        load = Load(services.kafka.address, "commits", 1000, lambda n: (str(n), f'{{"n": {n}}}'))
        running.callback(load.stop)
        for count in (1, 12):
            place = {"catalog": reference.catalog.settings(), "location": f"s3://commits/{count}"}
            file = pipeline(commit_every="2s", **place)
            with contextlib.ExitStack() as stack:
                members = [stack.enter_context(Member(penstock, file)) for _ in range(count)]
                for member in members:
                    member.wait_until_assigned()
                # Java is slow until it has compiled the catalog's code.
                cost(members, 10)
                print(
                    f"| with {count} in the group | {cost(members, max(20, 5 * count))}", flush=True
                )
        # Without expiry each commit loads all earlier snapshots, so 2,000 would take long.
        for title, expiry, most in (
            (", with expiry", {"expire_snapshots": "2s"}, 2000),
            ("", {}, 500),
        ):
            file = pipeline(commit_every="1ms", batch={"records": 1}, **expiry)
            with Member(penstock, file) as member:
                for number in (20, most):
                    wait_for_commits(member, number)
                    print(f"| after {number:,}{title} | {cost([member], 20)}", flush=True)
    return True
