"""lag, lag snapshots and offsets reset."""

import json
import os
import re
import subprocess
import time
from datetime import UTC, datetime

from ..services.clients import Load
from ..services.kafka import java
from ..services.machine import ROOT
from .rig import BROKERS, FILE, Rig, eventually, numbered, producer


class Lag(Rig):
    def look(self, *flags, status=0):
        return self.report("lag", "--interval", "0", *flags, status=status)

    def test_it_agrees_with_kafkas_tool_with_and_without_a_member(self):
        self.pipeline(FILE | {"db": self.table(when="false", url="${UNSET_URL}")})
        self.produce(numbered(0, 10))
        self.assertEqual(
            [(each["committed"], each["lag"]) for each in self.look()["partitions"]],
            [(None, 5)] * 2,
        )
        self.pipeline()
        member = self.member()
        self.await_commits()
        report = self.look("--max-lag", "0")
        self.assertEqual((report["members"], report["trend"]), (1, "none"))
        self.assertEqual(
            report["partitions"][0]["owner"]["client_id"], f"orders-{os.uname().nodename}"
        )
        self.assertEqual(member.stop(), 0)

        self.produce(numbered(0, 2000), partition=1, timestamp=int((time.time() - 3600) * 1000))
        tool = java(
            "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
            "--bootstrap-server",
            BROKERS,
            "--describe",
            "--group",
            self.name,
        )
        lines = [line.split() for line in subprocess.check_output(tool, text=True).splitlines()]
        theirs = sorted(
            [int(word) for word in line[2:6]] for line in lines if line[:1] == [self.name]
        )
        partitions = self.look()["partitions"]
        self.assertEqual(
            [
                [each[name] for name in ("partition", "committed", "end", "lag")]
                for each in partitions
            ],
            theirs,
        )
        self.assertEqual(
            [(each["hot"], each["age_seconds"] // 3600) for each in partitions],
            [(False, 0), (True, 1)],
        )
        self.assertIn(
            f"Nobody reads {self.topic} [0-1]",
            self.penstock("lag", "--max-lag", "2000", "--max-age", "2h"),
        )
        self.assertIn("above --max-lag 1999", self.penstock("lag", "--max-lag", "1999", status=1))
        self.assertIn("above --max-age 30m", self.penstock("lag", "--max-age", "30m", status=1))

    def test_watching_shows_it_grow_and_shrink(self):
        self.pipeline(script="local sum = 0 for i = 1, 300000 do sum = sum + i end", workers=1)
        watch = self.start("lag", self.file, "--watch", "--json", "--interval", "200ms")

        def await_trend(trend):
            return next(each for each in map(json.loads, watch.stdout) if each["trend"] == trend)

        load = Load(BROKERS, self.topic, 500, lambda n: (str(n), '{"n":1}'))
        self.assertIsNone(await_trend("growing")["catch_up_seconds"])
        load.stop()
        self.produce(numbered(0, 50_000))
        self.member()
        self.assertGreater(await_trend("shrinking")["catch_up_seconds"], 0)

    def test_an_open_transaction_is_not_lag_and_does_not_hold_until_end(self):
        self.pipeline()
        self.produce(numbered(0, 3), partition=0)
        writer = producer(**{"transactional.id": self.name, "transaction.timeout.ms": 600_000})
        writer.init_transactions(60)
        writer.begin_transaction()
        writer.produce(self.topic, '{"n":3}', partition=0)
        writer.flush(60)
        self.produce(numbered(4, 5), partition=0)
        self.assertEqual(self.look()["lag"], 3)
        self.catch_up()
        self.assertEqual((self.look()["lag"], self.written()), (0, [0, 1, 2]))
        writer.commit_transaction(60)
        eventually(lambda: self.look()["lag"] == 3)
        self.catch_up()
        self.assertEqual((self.look()["lag"], self.written()), (0, [0, 1, 2, 3, 4]))

    def test_snapshots_and_the_manuals_query(self):
        self.sql("CREATE TABLE t (n int)")
        self.produce(numbered(0, 10))
        self.pipeline({"db": self.table()}, lag_snapshots={"sink": "db", "every": "100ms"})
        member = self.member()
        eventually(lambda: "created table" in member.log)
        table = "kafka_consumer_lag_snapshots"
        latest = f"SELECT topic, partition, group_id, latest_offset, committed_offset FROM {table} ORDER BY captured_at DESC, 2 LIMIT 2"
        eventually(
            lambda: self.sql(latest) == [f"{self.topic}|{n}|{self.name}|5|5" for n in (0, 1)]
        )
        self.assertEqual(member.stop(), 0)
        self.sql(
            f"TRUNCATE {table}; INSERT INTO {table} SELECT date_trunc('hour', now()) + n * interval '1s', "
            "'t', 0, 'g', 1000 + 10 * n, 1000 FROM generate_series(0, 20) n"
        )
        query = re.search(
            r"```sql\n(SELECT.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.S
        )[1]
        self.assertEqual(
            [row.split("|")[1:] for row in self.sql(query)], [["g", "t", "100", "200", "190"]]
        )


class Reset(Rig):
    def targets(self, to, *flags):
        return [
            each["to"] for each in self.report("offsets reset", "--to", to, *flags)["partitions"]
        ]

    def test_each_kind_of_target(self):
        self.pipeline()
        now = int(time.time())
        self.produce(numbered(0, 8), timestamp=(now - 7200) * 1000)
        self.catch_up()
        self.produce(numbered(8, 20), timestamp=now * 1000)
        an_hour_ago = datetime.fromtimestamp(now - 3600, UTC).isoformat()
        for to, offset in {
            "earliest": 0,
            "latest": 10,
            "7": 7,
            "+1": 5,
            "-3": 1,
            "-99": 0,
            "99": 10,
            an_hour_ago: 4,
            "-3h": 0,
            "2999-01-01": 10,
            f"+{2**63 - 1}": 10,
        }.items():
            self.assertEqual(self.targets(to), [offset] * 2, to)
        self.assertEqual(self.group.committed(), 8)
        self.assertEqual(
            self.targets("+2", "--partition", "1", "--topic", self.topic, "--execute"), [6]
        )
        self.catch_up()
        self.assertEqual(self.written(), sorted(set(range(20)) - {9, 11}))
        self.assertIn(
            'did you mean "earliest"', self.penstock("offsets reset", "--to", "earlist", status=2)
        )
        self.assertIn(
            "no partition 2",
            self.penstock("offsets reset", "--to", "0", "--partition", "2", status=1),
        )

    def test_it_refuses_members_and_moves_exactly_once_sinks(self):
        self.sql("CREATE TABLE t (n int)")
        files = {"type": "file", "dir": "out", "delivery": "exactly_once", "roll": {"age": "100ms"}}
        self.pipeline({"db": self.table(delivery="exactly_once"), "files": files})
        self.produce(numbered(0, 10))
        member = self.member()
        self.await_commits()
        self.assertIn(
            "Stop them all first",
            self.penstock("offsets reset", "--to", "earliest", "--execute", status=1),
        )
        self.assertEqual(self.sql("SELECT sum(next_offset) FROM penstock_offsets"), ["10"])
        self.assertEqual(member.stop(), 0)

        def delivered_after(*flags):
            self.penstock("offsets reset", *flags, "--execute")
            self.catch_up()
            self.assertEqual(self.rows(), self.written("out/*.jsonl"))
            return self.rows()

        self.assertEqual(delivered_after("--to", "earliest", "--sinks", "keep"), list(range(10)))
        self.assertEqual(delivered_after("--to", "-1"), [*range(9), 8, 9, 9])
        self.produce(numbered(10, 14))
        self.assertIn(
            "use --sinks reset",
            self.penstock("offsets reset", "--to", "+1", "--sinks", "keep", status=1),
        )
        self.assertEqual(delivered_after("--to", "+1")[12:], [12, 13])
