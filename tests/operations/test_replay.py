"""dlq list, replay and history."""

import json
import signal

from confluent_kafka import TopicPartition

from ..services.network import Receiver
from .rig import ADMIN, FILE, Rig, eventually, numbered

REFUSES_ODD = "if value.n % 2 == 1 then reject('odd') end"
SPLITS = (
    "local parts = {} for i, n in ipairs(value) do parts[i] = record:with({n = n}) end return parts"
)


class Letters(Rig):
    def replay(self, *flags, status=0):
        return self.report("dlq replay", "--execute", *flags, status=status)["results"]

    def pending(self):
        return self.report("dlq list")["pending"]


class Listing(Letters):
    def test_counts_filters_and_what_else_the_topic_holds(self):
        self.sql("CREATE TABLE t (n int CHECK (n > 3))")
        self.pipeline(
            {"db": self.table()}, script="if value.n == 9 then reject('\\27[2J ' .. value.s) end"
        )
        self.assertIn("0 dead letters", self.penstock("dlq list"))
        self.produce([*numbered(1, 6), b"{", {"n": 9, "s": "hunter22"}])
        self.catch_up()
        self.produce([b"not a letter"], self.dlq)
        self.variables["API_TOKEN"] = "hunter22"
        self.pipeline({"db": self.table(params={"token": "${API_TOKEN}"})})
        said = self.penstock("dlq list") + self.penstock("dlq list", "--json")
        self.assertIn("1 record without the dlq.* headers", said)
        self.assertNotRegex(said, "\x1b|hunter22")
        report = self.report("dlq list", "-n", "2")
        self.assertEqual(
            [(each["error_type"], each["component"], each["letters"]) for each in report["causes"]],
            [
                ("postgres_23514", "db", 3),
                ("invalid_json", "source", 1),
                ("script_error", "script-1", 1),
            ],
        )
        self.assertEqual(len(report["letters"]), 2)
        for flags, count in {
            "--error-type invalid_json,script_error": 2,
            "--stage sink": 3,
            "--sink db": 3,
            "--sink other": 0,
            "--since 1h": 5,
            "--until 1h": 0,
            "--since 2999-01-01": 0,
            "--until 2999-01-01 --stage decode": 1,
            f"--id {report['letters'][0]['id']}": 1,
        }.items():
            self.assertEqual(self.report("dlq list", *flags.split())["total"], count, flags)
        self.assertIn("how long ago", self.penstock("dlq list", "--since", "yesterday", status=2))


class Replaying(Letters):
    def test_only_the_sink_that_lacks_a_record_gets_it_and_only_once(self):
        self.sql("CREATE TABLE t (n int CHECK (n % 2 = 0), id text, stamp bigint, trace text)")
        columns = {"n": "value.n", "id": "id", "stamp": "timestamp", "trace": "headers.trace"}
        sinks = FILE | {"db": self.table(columns=columns)}
        self.pipeline(sinks)
        self.produce(numbered(0, 10), timestamp=1_700_000_000_000, headers={"trace": "abc"})
        self.catch_up()
        # As a crash repeats them.
        self.produce(
            [b'{"n":1}'],
            self.dlq,
            headers=next(each for each in self.consume(self.dlq) if each["payload"] == '{"n": 1}')[
                "headers"
            ],
        )
        self.assertEqual(self.replay(status=1), {"failed": 5})
        letters = self.report("dlq list", "--pending")["letters"]
        self.assertEqual([each["replays"] for each in letters], [1] * 5)

        # It now fails before the sinks, and must still remember which one lacks it.
        self.pipeline(sinks, script=REFUSES_ODD)
        self.assertEqual(self.replay(status=1), {"failed": 5})
        self.sql("ALTER TABLE t DROP CONSTRAINT t_n_check")
        self.pipeline(sinks, script="return value.n ~= 9 and record")
        self.assertEqual(
            self.replay("--sink", "db", "--report", "report.jsonl"), {"delivered": 4, "dropped": 1}
        )
        self.assertEqual((self.replay(), self.pending()), ({}, 0))
        self.assertEqual((self.rows(), self.written()), (list(range(9)), list(range(10))))
        self.assertEqual(
            self.sql("SELECT * FROM t WHERE n = 3"), [f"3|{self.topic}-1-1|1700000000000|abc"]
        )

        events = [
            json.loads(line) for line in (self.folder / "report.jsonl").read_text().splitlines()
        ]
        trail = [json.loads(each["payload"]) for each in self.consume(f"{self.dlq}.replays")]
        self.assertEqual(events, [each for each in trail if each["event"] == "replayed"][-5:])
        self.assertEqual({each["version"] for each in trail}, {1})
        runs = self.report("dlq history")["runs"]
        self.assertEqual([run["outcome"] for run in runs], ["done"] * 4)
        self.assertEqual(
            (runs[2]["filters"], runs[2]["results"]), ("--sink db", {"delivered": 4, "dropped": 1})
        )
        self.assertRegex(runs[2]["by"], r".+@.+")

    def test_one_read_of_the_letters_does_not_cut_off_the_next(self):
        self.pipeline(script=REFUSES_ODD)
        self.produce(numbered(1, 2))
        self.catch_up()
        self.pipeline()
        for _ in range(25):
            self.assertEqual(self.replay("--again"), {"delivered": 1})

    def test_a_part_of_a_split_record(self):
        self.sql("CREATE TABLE t (n int CHECK (n <> 2))")
        self.pipeline({"db": self.table(delivery="exactly_once")}, script=SPLITS)
        self.produce([[1, 2, 3]])
        self.catch_up()
        self.sql("ALTER TABLE t DROP CONSTRAINT t_n_check")
        self.pipeline({"db": self.table(delivery="exactly_once")}, script="record.value = {n = 0}")
        self.assertIn("restore the split", self.penstock("dlq replay", "--execute", status=1))
        self.pipeline({"renamed": self.table()}, script=SPLITS)
        self.assertIn("no longer has", self.penstock("dlq replay", "--execute", status=1))
        self.pipeline({"db": self.table(delivery="exactly_once")}, script=SPLITS)
        self.assertEqual((self.replay(), self.rows()), ({"delivered": 1}, [1, 2, 3]))

    def test_into_exactly_once_sinks_while_members_run(self):
        self.sql("CREATE TABLE t (n int)")
        files = {"type": "file", "dir": "out", "delivery": "exactly_once", "roll": {"age": "100ms"}}
        sinks = {"db": self.table(delivery="exactly_once"), "files": files}
        self.pipeline(sinks, script="if value.n < 100 and value.n % 3 == 1 then reject('no') end")
        member = self.member()
        self.produce(numbered(0, 100))
        self.await_commits()
        stored = "SELECT partition, fence, next_offset FROM penstock_offsets ORDER BY 1"
        before = self.sql(stored)
        self.pipeline(sinks)
        self.assertEqual(self.replay(), {"delivered": 33})
        # As after a crash between the write and the trail.
        self.assertEqual(self.replay("--again"), {"delivered": 33})
        self.assertEqual(self.sql(stored), before)
        self.produce(numbered(100, 200))
        self.await_commits()
        self.assertEqual(member.stop(), 0)
        self.assertEqual((self.rows(), self.written("out/*.jsonl")), (list(range(200)),) * 2)

        self.penstock("offsets reset", "--to", "earliest", "--execute")
        self.assertIn(
            "has not passed", self.penstock("dlq replay", "--again", "--execute", status=1)
        )
        self.pipeline(sinks, script="if value.n == 1 then reject('no') end return false")
        self.catch_up()
        self.pipeline(sinks)
        self.assertEqual(self.replay(), {"delivered": 1})
        self.assertEqual((self.rows()[:4], self.written("out/*.jsonl")[:4]), ([0, 1, 1, 2],) * 2)

    def test_into_a_transactional_topic(self):
        target = self.create_topic(f"{self.name}.out")
        sinks = {"out": {"type": "kafka", "topic": target, "delivery": "exactly_once"}}
        self.pipeline(sinks, script=REFUSES_ODD)
        self.produce(numbered(0, 20), partition=0)
        self.catch_up()
        committed = self.group.committed()
        self.pipeline(sinks, script="if value.n == 5 then reject('no') end")
        self.assertEqual(self.replay(status=1), {"delivered": 9, "failed": 1})
        eventually(lambda: self.pending() == 1)
        self.pipeline(sinks)
        self.assertEqual((self.replay(), self.replay()), ({"delivered": 1}, {}))
        self.assertEqual(
            sorted(json.loads(each["payload"])["n"] for each in self.consume(target)),
            list(range(20)),
        )
        self.assertEqual(self.group.committed(), committed)

    def test_to_a_topic_each_record_goes_once(self):
        self.sql("CREATE TABLE t (n int CHECK (n <> 1))")
        self.pipeline({"a": self.table(), "b": self.table()})
        self.produce(numbered(0, 2), headers={"trace": "abc"})
        self.catch_up()
        self.assertIn(
            "a topic that exists", self.penstock("dlq replay", "--to", "pipline", status=2)
        )
        self.assertIn("name another", self.penstock("dlq replay", "--to", self.dlq, status=2))
        self.assertEqual(self.replay("--to", "original"), {"sent": 2})
        self.catch_up()
        letters = self.report("dlq list", "--pending")["letters"]
        self.assertEqual(
            [(each["partition"], each["offset"], each["replays"]) for each in letters],
            [(1, 1, 1)] * 2,
        )
        other = self.create_topic(f"{self.name}.other")
        self.assertEqual((self.replay("--to", other), self.pending()), ({"sent": 2}, 0))
        [sent] = self.consume(other)
        self.assertEqual(
            (sent["key"], sent["payload"], sent["headers"]["trace"]), ("k1", '{"n": 1}', "abc")
        )

    def test_a_truncated_letter_is_read_from_its_topic(self):
        self.create_topic(self.dlq, max_message_bytes="10000")
        self.pipeline(script="reject('no')")
        self.produce([{"n": n, "pad": "x" * 20_000} for n in range(2)], partition=0)
        self.catch_up()
        for deleted in ADMIN.delete_records([TopicPartition(self.topic, 0, 1)]).values():
            deleted.result()
        self.pipeline()
        self.assertIn(
            "no longer in their topic", self.penstock("dlq replay", "--execute", status=1)
        )
        self.assertEqual((self.written(), self.pending()), ([1], 1))


class Interrupting(Letters):
    def setUp(self):
        super().setUp()
        self.sql("CREATE TABLE t (n int)")
        self.receiver = Receiver(delay=0.05)
        service = {
            "type": "http",
            "url": self.receiver.url,
            "format": "ndjson",
            "batch": {"records": 5},
        }
        sinks = {"db": self.table(delivery="exactly_once"), "service": service}
        self.pipeline(sinks, script="reject('no')", dead_letter={"stop_after": "never"})
        self.produce(numbered(0, 3000))
        self.catch_up()
        self.pipeline(sinks, limits={"memory": "2MiB"})
        self.first = self.start("dlq", "replay", self.file, "--execute")
        eventually(lambda: len(self.received()) > 200)

    def received(self):
        return sorted(
            json.loads(line)["n"] for _, body in self.receiver.bodies for line in body.splitlines()
        )

    def test_a_second_is_refused_and_a_stopped_one_resumes_with_no_repeat(self):
        self.assertIn("has been replaying", self.penstock("dlq replay", "--execute", status=1))
        self.first.send_signal(signal.SIGINT)
        self.assertIn("interrupted", self.end(self.first, 1))
        self.receiver.delay = 0
        self.assertLess(self.replay()["delivered"], 3000)
        self.assertEqual(
            (self.received(), self.rows(), self.pending()),
            (list(range(3000)), list(range(3000)), 0),
        )

    def test_a_killed_one_resumes_and_repeats_nothing_in_an_exactly_once_sink(self):
        self.first.kill()
        self.receiver.delay = 0
        self.assertLess(self.replay()["delivered"], 3000)
        self.assertEqual(
            (set(self.received()), self.rows(), self.pending()),
            (set(range(3000)), list(range(3000)), 0),
        )
        self.assertEqual(
            [run["outcome"] for run in self.report("dlq history")["runs"]], ["unfinished", "done"]
        )
