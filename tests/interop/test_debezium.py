"""A real Debezium reads a real Postgres and a real MariaDB, and each mirror must equal its source.

PENSTOCK_TEST_ROUNDS makes it longer, as `make debezium` does.
"""

import contextlib
import itertools
import json
import os
import random
import re
import subprocess
import tempfile
import unittest
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka.admin import NewTopic

from ..operations.rig import ADMIN, BROKERS, PROGRAM
from ..services.machine import wait_for
from ..services.mariadb import MariaDB
from ..services.member import QUICK, Member, write_pipeline
from ..services.postgres import Postgres
from .column_types import POSTGRES_SETUP, Column
from .debezium import as_avro, as_json, start_debezium
from .registry import Registry
from .shops import MariaShop, PostgresShop, Shop

ROUNDS = int(os.environ.get("PENSTOCK_TEST_ROUNDS", "4"))
SEED = int(os.environ.get("PENSTOCK_TEST_SEED", "1"))
PATIENCE = int(os.environ.get("PENSTOCK_TEST_PATIENCE", "300"))
AS_TEXT = {
    "decimal.handling.mode": "string",
    "time.precision.mode": "isostring",
    "interval.handling.mode": "string",
    "hstore.handling.mode": "map",
}


@dataclass
class Feed:
    """One connector, and the pipeline that mirrors its topics."""

    name: str
    shop: Shop
    settings: dict
    # The columns that its events cannot describe, and that Debezium is told to leave out.
    leaves_out: Callable[[Column], bool] = lambda _: False
    # It also fills tables that Penstock creates.
    creates: bool = True
    member: Member | None = None

    @property
    def schemas(self):
        return [f"{self.name}_given", *([f"{self.name}_made"] if self.creates else [])]


class Mirrors(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder.chmod(0o755)
        self.prefix = f"d{uuid.uuid4().hex[:8]}"
        self.postgres = Postgres(self.folder / "postgres")
        self.addCleanup(self.postgres.crash)
        self.postgres.create()
        self.postgres.configure(wal_level="logical", fsync="off", timezone="UTC")
        self.postgres.start()
        self.postgres.query("CREATE DATABASE mirror")
        self.mirror_url = self.postgres.url.removesuffix("postgres") + "mirror"
        self.psql(self.mirror_url, POSTGRES_SETUP)
        self.maria = MariaDB(self.folder / "maria")
        self.addCleanup(self.maria.stop)
        self.maria.query("CREATE DATABASE shop", "")
        self.registry = Registry()
        self.addCleanup(self.registry.close)

    @staticmethod
    def psql(url, sql):
        command = ["psql", "-XqAt", "-F\t", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1", url]
        return subprocess.run(command, input=sql, text=True, capture_output=True, check=True).stdout

    def connector(self, feed, number):
        is_postgres = isinstance(feed.shop, PostgresShop)
        kind = "postgresql.Postgres" if is_postgres else "mariadb.MariaDb"
        topics = f"{self.prefix}_{feed.name}"
        left_out = [
            f".*[.]{table}[.]c{place}"
            for table, columns in feed.shop.wide_tables.items()
            for place, column in enumerate(columns)
            if feed.leaves_out(column)
        ]
        common = {
            "name": feed.name,
            "connector.class": f"io.debezium.connector.{kind}Connector",
            "database.hostname": "127.0.0.1",
            "database.user": "app",
            "topic.prefix": topics,
            "skipped.operations": "none",
            "poll.interval.ms": 50,
            "heartbeat.interval.ms": 1000,
            "topic.heartbeat.prefix": f"{topics}.heartbeat",
            "provide.transaction.metadata": True,
            "column.exclude.list": ",".join(left_out) or "none",
        }
        postgres = {
            "database.port": self.postgres.port,
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": feed.name,
        }
        maria = {
            "database.port": self.maria.port,
            "database.server.id": 100 + number,
            "database.include.list": "shop",
            "database.connectionTimeZone": "UTC",
            "snapshot.locking.mode": "none",
            "bigint.unsigned.handling.mode": "precise",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": self.folder / f"{feed.name}.history",
        }
        return common | (postgres if is_postgres else maria) | feed.settings

    def prepare(self, feed):
        own = f"{self.prefix}_{feed.name}"
        place = "public" if isinstance(feed.shop, PostgresShop) else "shop"
        others = [own, f"{own}.transaction", f"{own}.heartbeat.{own}"]
        topics = [NewTopic(f"{own}.{place}.{table}", 3) for table in feed.shop.tables]
        for made in ADMIN.create_topics(topics + [NewTopic(each, 1) for each in others]).values():
            made.result()
        given = feed.schemas[0]
        positions = (f"ALTER TABLE {table} ADD _at bigint;" for table in feed.shop.tables)
        self.psql(
            self.mirror_url,
            "".join(f"CREATE SCHEMA {schema};" for schema in feed.schemas)
            + f"SET search_path = {given}, public; {feed.shop.mirror_definitions}"
            + "".join(positions),
        )
        source = {"brokers": BROKERS, "topics": f"^{own}([.].*)?", "group": own}
        source |= {"instance_id": "a", "properties": QUICK, "commit_interval": "500ms"}
        if "avro" in feed.name:
            registry = {"url": self.registry.url}
            source |= {"format": "registry", "key_format": "registry", "registry": registry}
        sink = {
            "type": "postgres",
            "url": self.mirror_url,
            "mode": "upsert",
            "tombstones": "delete",
            "create": True,
            "unknown_fields": "add_columns",
            "foreign_keys": "unchecked",
            "source_position": "_at",
        }
        sinks = {
            schema: sink | {"table": schema + ".{{ topic:match('[^.]+$') }}"}
            for schema in feed.schemas
        }
        sinks[given]["delivery"] = "exactly_once"
        step = {"use": "unwrap_debezium", "params": {"truncates": "apply"}}
        pipeline = {"source": source, "transforms": [step], "sinks": sinks}
        pipeline["limits"] = {"script_time": "1m"}
        write_pipeline(self.folder / f"{feed.name}.yaml", pipeline)

    def restart(self, feed):
        if feed.member:
            feed.member.kill()
            self.assertEqual(
                re.findall("(?:dead letter:|Sanitizer|runtime error:).*", feed.member.log), []
            )
        feed.member = self.enterContext(Member(PROGRAM, self.folder / f"{feed.name}.yaml"))

    def differences(self, feed):
        """The first values that differ, with their places."""
        shop, found = feed.shop, []
        for table, schema in itertools.product(shop.tables, feed.schemas):

            def left_out(column, schema=schema):
                return feed.leaves_out(column) or (column.is_unnamed and schema.endswith("_made"))

            names = shop.selection(table, shop.source_text, left_out)
            mirrored = self.row_of(None, shop.selection(table, shop.mirror_text, left_out))
            try:
                actual = self.psql(
                    self.mirror_url, f"SELECT {mirrored} FROM {schema}.{table} ORDER BY id"
                )
            except subprocess.CalledProcessError as error:
                return [error.stderr]
            expected = shop.query(f"SELECT {self.row_of(shop, names)} FROM {table} ORDER BY id;")
            one, other = (text.strip("\n").split("¶") for text in (expected, actual))
            if len(one) != len(other):
                return [f"{schema}.{table} has {len(other)} values, not {len(one)}"]
            found += {
                f"{schema}.{table} {names[place % len(names)]}: {b[:70]} for {a[:70]}"
                for place, (a, b) in enumerate(zip(one, other, strict=True))
                if a != b
            }
        return found

    @staticmethod
    def row_of(shop, names):
        kind = "char" if isinstance(shop, MariaShop) else "text"
        values = (f"coalesce(cast(({name}) AS {kind}), '∅'), '¶'" for name in names)
        return ", ".join(f"concat({each})" for each in values)

    def await_equality(self, feeds):
        waiting = list(feeds)

        def are_equal():
            while waiting and not self.differences(waiting[0]):
                waiting.pop(0)
            return not waiting

        with contextlib.suppress(TimeoutError):
            wait_for("the mirrors", are_equal, PATIENCE, every=1)
        said = []
        for feed in waiting:
            said += self.differences(feed)
            said += re.findall(".* (?:warn|error) .*", feed.member.log)[:5]
        said += re.findall(".*ERROR.*\n.*", (self.folder / "connect.log").read_text())[:5]
        self.assertFalse([feed.name for feed in waiting], "\n".join(said))

    def feeds(self):
        postgres = PostgresShop(lambda sql: self.psql(self.postgres.url, sql), SEED)
        postgres.query("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
        maria = MariaShop(self.maria.query, SEED)
        avro = as_avro(self.registry.url)
        return [
            Feed("postgres_json", postgres, as_json()),
            Feed("postgres_avro", postgres, avro),
            # Debezium gets the end of a day wrong in the modes of the next two.
            Feed(
                "postgres_avro_parts",
                postgres,
                avro | {"time.precision.mode": "structured"},
                leaves_out=lambda column: column.type == "time(0)",
            ),
            Feed(
                "postgres_bare",
                postgres,
                as_json(has_schemas=False) | AS_TEXT,
                leaves_out=lambda column: column.type.startswith(("bytea", "time(0)")),
                creates=False,
            ),
            Feed("maria_json", maria, as_json()),
            Feed("maria_avro", maria, avro),
        ]

    def test_each_mirror_ends_equal_to_its_source(self):
        feeds = self.feeds()
        shops = list(dict.fromkeys(feed.shop for feed in feeds))
        for feed in feeds:
            self.prepare(feed)
        for shop in shops:
            shop.fill()
        connectors = [self.connector(feed, number) for number, feed in enumerate(feeds)]
        debezium = self.enterContext(start_debezium(BROKERS, self.folder, connectors))
        self.addCleanup(debezium.kill)
        for feed in feeds:
            self.restart(feed)
        self.await_equality(feeds)

        chance = random.Random(SEED)
        for turn in range(ROUNDS):
            for shop in shops:
                # The snapshot and the log are converted by different code, so both get all values.
                shop.fill() if turn == 0 else shop.change(150)
                if turn == ROUNDS // 2:
                    shop.add_column()
                if turn % 4 == 2:
                    shop.truncate("payments")
            for feed in chance.sample(feeds, 3):
                self.restart(feed)
        self.await_equality(feeds)
        for feed in feeds:
            self.assertEqual(feed.member.stop(), 0, feed.member.log)
            command = [PROGRAM, "dlq", "list", self.folder / f"{feed.name}.yaml", "--json"]
            self.assertEqual(json.loads(subprocess.check_output(command))["causes"], [])
