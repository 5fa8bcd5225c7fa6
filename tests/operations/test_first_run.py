"""init and check, and the whole story from there to a replay."""

import json
import os
import pty
import time

from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from ..services.machine import free_port
from .rig import ADMIN, BROKERS, FILE, Rig, eventually, numbered

ORDERS = [
    {
        "order_id": f"o-{n}",
        "cents": -1 if n % 10 == 3 else n,
        "at": "2026-03-15T08:00:00Z",
        "tags": ["a"],
    }
    for n in range(100)
]


class Init(Rig):
    def init(self, *flags, status=0):
        return self.penstock(
            "init", "--brokers", BROKERS, "--topic", self.topic, *flags, status=status
        )

    def test_a_new_table_is_drafted_as_a_person_would(self):
        order = {
            "eventId": "123e4567-e89b-12d3-a456-426614174000",
            "orderNo": 7,
            "totalPrice": 20,
            "dueDay": "2026-03-15",
            "placedAt": 1_773_600_162_123,
        }
        self.produce([order])
        self.init("--url", self.url, "--table", "t", "--key", "eventId", "--group", self.name)
        self.sql((self.folder / "orders.sql").read_text())
        self.catch_up()
        names = ("event_id", "order_no", "total_price", "due_day", "placed_at")
        types = self.sql(f"SELECT {', '.join(f'pg_typeof({name})' for name in names)} FROM t")
        self.assertEqual(types, ["uuid|bigint|numeric|date|timestamp with time zone"])

    def test_a_table_that_exists_is_mapped_to(self):
        self.sql(
            "CREATE TABLE t (order_id int PRIMARY KEY, customer_id int, country text, origin text)"
        )
        order = {"orderId": 1, "customer": {"id": 2}, "ship-to": {"country": "NZ"}}
        self.produce([order, order])
        said = self.init("--url", self.url, "--table", "t", "--group", self.name)
        self.assertNotIn("psql", said)
        self.assertIn("No field fills column origin", self.file.read_text())
        self.penstock("test")
        self.catch_up()
        self.assertEqual(self.sql("TABLE t"), ["1|2|NZ|"])

    def test_the_whole_story(self):
        self.produce(ORDERS)
        self.init("--url", self.url, "--table", "orders", "--group", self.name)
        self.assertIn("# key: [order_id]", self.file.read_text())
        self.assertIn("4 tests passed", self.penstock("test"))
        self.assertIn("table orders does not exist", self.penstock("check", status=1))
        self.sql((self.folder / "orders.sql").read_text())
        self.sql("ALTER TABLE orders ADD CONSTRAINT positive CHECK (cents >= 0)")
        self.assertIn("orders.yaml: ready to run\n", self.penstock("check"))
        self.assertEqual(self.sql(r"\dt"), [f"{self.name}|orders|table|app"])
        self.assertNotIn(self.dlq, ADMIN.list_topics(timeout=30).topics)

        self.catch_up()
        self.assertEqual(self.sql("SELECT count(*) FROM orders"), ["90"])
        self.assertRegex(
            self.penstock("dlq list"), "postgres_23514 +sink +db +constraint positive +10 +10 "
        )

        self.sql("ALTER TABLE orders DROP CONSTRAINT positive")
        self.assertIn("10 dead letters to replay", self.penstock("dlq replay"))
        self.assertEqual(self.sql("SELECT count(*) FROM orders"), ["90"])
        self.assertIn("Result: delivered 10.", self.penstock("dlq replay", "--execute"))
        counts = "SELECT count(*), count(DISTINCT order_id), pg_typeof(min(at)) FROM orders"
        self.assertEqual(self.sql(counts), ["100|100|timestamp with time zone"])
        self.assertEqual(self.report("dlq list", "--pending")["total"], 0)

    def test_it_overwrites_nothing_and_keeps_a_password_out(self):
        self.produce(ORDERS)
        (self.folder / "orders.sql").write_text("mine")
        self.assertIn("orders.sql exists", self.init(status=2))
        self.assertEqual([file.read_text() for file in self.folder.iterdir()], ["mine"])
        (self.folder / "orders.sql").unlink()
        said = self.init("--url", "postgresql://app:hunter22@db/shop", "--key", "order_id")
        texts = said + "".join(file.read_text() for file in self.folder.iterdir())
        self.assertNotIn("hunter22", texts)
        for part in ("url: ${DATABASE_URL}", "  mode: upsert", 'PRIMARY KEY ("order_id")'):
            self.assertIn(part, texts)

    def test_its_cases_pass_whatever_the_records_hold(self):
        odd = [{"a": "${HOME} \U0001f600 \x1b #: '", "b": 10**30}, {"null": None, "": 1.5}]
        for name, values, expected in (
            ("json", odd, "2 tests passed|3 tests passed"),
            ("text", [b"a: b", b" two\nlines "], "3 tests passed"),
            ("bytes", [b"\xff\xfe"], "1 test passed"),
        ):
            self.produce(values, self.create_topic(f"{self.name}.{name}"))
            for sink in ("postgres", "http", "file", "stdout"):
                self.file = self.folder / f"{name}-{sink}.yaml"
                self.topic = f"{self.name}.{name}"
                self.init("--sink", sink, "--json")
                self.assertIn(self.file.name, json.loads(self.out)["files"])
                self.assertIn(f"format: {name}", self.file.read_text())
                self.assertRegex(self.penstock("test"), expected)

    def test_it_asks_on_a_terminal(self):
        self.produce(ORDERS)
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{BROKERS}\n{self.topic}\n\nfile\narchive\n\n".encode())
        self.assertIn("The topic to read: ", self.end(self.start("init", stdin=terminal)))
        self.assertIn("dir: archive", (self.folder / f"{self.topic}.yaml").read_text())
        self.assertIn("with --topic", self.end(self.start("init"), 2))


class Check(Rig):
    def findings(self, result, status=0):
        found = self.report("check", status=status)["findings"]
        return "\n".join(each["message"] for each in found if each["result"] == result)

    def test_it_warns_of_what_bites_later(self):
        self.sql("CREATE TABLE t (n int)")
        self.produce([{"n": 1, "extra": 2}, {"n": "x"}, b"{"])
        self.pipeline({"db": self.table()}, source={"start_from": "latest", "assignor": "range"})
        warnings = self.findings("warning")
        for part in (
            "starts at latest",
            "rebalances eagerly",
            "not idempotent",
            "left out: extra",
            "1 of the newest 3 would be dead letters",
            "refuse 1 of 2 sampled rows: column n",
        ):
            self.assertIn(part, warnings)

    def test_members_beyond_the_partitions_and_another_assignor(self):
        self.pipeline()
        for _ in range(3):
            self.member()
        eventually(lambda: "more members than partitions" in self.findings("warning"))
        self.pipeline(source={"assignor": "range"})
        self.assertIn(
            "its members use the assignor cooperative-sticky", self.findings("failure", 1)
        )

    def test_offsets_near_expiry_near_the_start_and_past_it(self):
        self.topic = self.create_topic(f"{self.name}-week", 2, retention_ms=7 * 86_400_000)
        self.pipeline()
        self.produce(numbered(0, 4), partition=0)
        self.catch_up()
        self.produce(numbered(4, 50), partition=0, timestamp=int((time.time() - 4 * 86400) * 1000))
        warnings = self.findings("warning")
        self.assertIn("Kafka forgets its commits 7d after", warnings)
        self.assertNotIn("close to the log's start", warnings)
        for below, result, status, part in (
            (3, "warning", 0, "close to the log's start"),
            (9, "failure", 1, "no longer holds the commits"),
        ):
            for deleted in ADMIN.delete_records([TopicPartition(self.topic, 0, below)]).values():
                deleted.result()
            self.assertIn(part, self.findings(result, status))

    def test_each_kind_of_sink_is_tried(self):
        self.sql(
            f"CREATE TABLE t (n int); CREATE ROLE {self.name} LOGIN; GRANT USAGE ON SCHEMA {self.name} TO PUBLIC"
        )
        self.produce(numbered(0, 4))
        (self.folder / "taken").touch()
        self.create_topic(self.dlq, cleanup_policy="compact")
        self.pipeline(
            {
                "rights": self.table(url=self.url.replace("app@", f"{self.name}@")),
                "column": self.table(columns={"m": "value.n"}),
                "index": self.table(mode="upsert", key="n"),
                "statement": {
                    "type": "postgres",
                    "url": self.url,
                    "sql": "UPDATE nothing SET n = 1",
                },
                "service": {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"},
                "folder": {"type": "file", "dir": "taken/below"},
                "topic": {"type": "kafka", "topic": f"{self.name}.missing"},
            }
        )
        failures = [
            each
            for each in self.report("check", status=1)["findings"]
            if each["result"] == "failure"
        ]
        sinks = json.loads(self.file.read_text())["sinks"]
        self.assertEqual(
            [each["part"] for each in failures],
            ["dead letters", *(f'sink "{name}"' for name in sinks)],
        )
        self.assertIn(
            f"GRANT INSERT ON {self.name}.t TO {self.name}", failures[1]["message"].replace('"', "")
        )

    def test_rights_and_addresses_in_kafka(self):
        self.produce(numbered(0, 2))
        signed_in = {
            "brokers": os.environ["PENSTOCK_TEST_BROKERS_SASL"],
            "tls": {"ca_file": os.environ["PENSTOCK_TEST_CERTIFICATES"] + "/ca.pem"},
            "sasl": {"mechanism": "PLAIN", "username": "app", "password": "app-secret"},
        }
        self.pipeline(source=signed_in)
        self.penstock("check")
        denial = AclBinding(
            ResourceType.GROUP,
            self.name,
            ResourcePatternType.LITERAL,
            "User:app",
            "*",
            AclOperation.ALL,
            AclPermissionType.DENY,
        )
        ADMIN.create_acls([denial])[denial].result()
        self.assertIn("allow this user to read", self.findings("failure", 1))
        signed_in["sasl"]["password"] = "wrong-secret"
        self.pipeline(source=signed_in)
        self.assertIn("check source.sasl", self.findings("failure", 1))
        self.pipeline(source={"brokers": os.environ["PENSTOCK_TEST_BROKERS_ASTRAY"]})
        self.assertIn("advertised.listeners", self.findings("failure", 1))

    def test_every_command_names_dead_brokers_and_no_secret(self):
        brokers = f"127.0.0.1:{free_port()}"
        self.pipeline(
            FILE
            | {"db": self.table(url=f"postgresql://app:hunter22@127.0.0.1:{free_port()}/shop")},
            source={
                "brokers": brokers,
                "sasl": {"mechanism": "PLAIN", "username": "a", "password": "hunter22"},
            },
        )
        commands = [
            "run",
            "check",
            "preview",
            "lag",
            "lag --watch",
            "dlq list",
            "dlq history",
            "dlq replay --execute",
            "offsets reset --to latest --execute",
        ]
        processes = [self.start(*words.split(), self.file) for words in commands]
        processes.append(self.start("init", "--brokers", brokers, "--topic", "t"))
        for process in processes:
            said = self.end(process, 1)
            self.assertIn(f"cannot reach Kafka at {brokers}", said)
            self.assertNotIn("hunter22", said)
