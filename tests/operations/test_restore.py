"""Archives are written by the file sink, and read back by `penstock restore`."""

import gzip
import json
import random

from confluent_kafka import Consumer, TopicPartition

from .lake import BUCKET, LakeRig
from .rig import BROKERS, eventually, numbered, producer
from .s3_proxy import error

MARCH = 1_772_323_200_000
HOUR = 3_600_000


def read_all(topic, partitions, count):
    client = Consumer({"bootstrap.servers": BROKERS, "group.id": "none", "log_level": 0})
    client.assign([TopicPartition(topic, number, 0) for number in range(partitions)])
    records = client.consume(count, 60)
    client.close()
    return [(each.key(), each.value(), each.headers(), each.timestamp()[1]) for each in records]


class Restore(LakeRig):
    def write_archive(self, source=None, **settings):
        """With a group of its own, and to the disk unless `dir` says otherwise."""
        sink = {"dir": "raw/{{ offset % 3 }}", "body": "record", "tombstones": "write"} | settings
        self.lake_pipeline(sink, source={"group": self.name + "-archive"} | (source or {}))
        self.catch_up()

    def restore(self, *flags, status=0):
        return self.penstock("restore", "--from", "raw", "--execute", *flags, status=status)

    def test_a_topic_gets_the_same_bytes_tombstones_and_timestamps(self):
        self.partitions = 1
        chance, client = random.Random(1), producer()
        contents = [
            None,
            b"",
            b"null",
            b"text",
            b"\xff\x00\n",
            b'{"base64":"AA=="}',
            chance.randbytes(300_000),
        ]
        for n in range(60):
            headers = [(f"h{k}", chance.choice(contents[:-1])) for k in range(n % 3)]
            key, value = chance.choice(contents[:-1]), chance.choice(contents)
            client.produce(
                self.topic, value, key, 0, timestamp=MARCH + chance.randrange(HOUR), headers=headers
            )
        self.assertEqual(client.flush(60), 0)
        raw = {"format": "bytes"}
        self.write_archive(
            raw, dir=self.dir + "/{{ offset % 3 }}", compression="zstd", roll={"size": "500KiB"}
        )

        for delivery in ("at_least_once", "exactly_once"):
            copy = self.create_topic(f"{self.name}-{delivery}")
            sink = {"type": "kafka", "topic": copy, "timestamp": "timestamp", "tombstones": "write"}
            self.pipeline({"out": sink | {"delivery": delivery}}, source=raw)
            refusals = iter([error(503, "SlowDown")] * 2)
            self.proxy.intercept = lambda request, left=refusals: (
                (request.kind == "get" and next(left, None)) or self.proxy.forward(request)
            )
            self.penstock("restore", "--from", self.dir, "--execute")
            self.assertTrue(read_all(copy, 1, 60) == read_all(self.topic, 1, 60))
        self.assertEqual(self.group.commits(), [])

    def test_steps_see_the_records_own_fields_in_order_and_filters_choose(self):
        for n in range(12):
            self.fill(n, n + 1, key=f"k{n}", timestamp=MARCH + n * HOUR, headers={"h": "x"})
        self.write_archive({"format": "bytes"}, compression="gzip")
        self.pipeline(
            {"out": {"type": "file", "path": "out.jsonl", "body": "record"}},
            script="value.twice = value.n * 2",
        )
        self.assertIn("Say which with --format", self.restore(status=1))
        flags = [
            "--format",
            "bytes",
            "--since",
            "2026-03-01T02:00:00Z",
            "--until",
            "2026-03-01T09:00:00Z",
            "--partition",
            "1",
        ]
        plan = self.report("restore", "--from", "raw", *flags)
        self.assertEqual(
            [(each["partition"], each["files"]) for each in plan["partitions"]], [(1, 3)]
        )
        self.assertFalse((self.folder / "out.jsonl").exists())
        self.assertIn("delivered 3 to out", self.restore(*flags))
        self.assertEqual(
            list(map(json.loads, (self.folder / "out.jsonl").read_text().splitlines())),
            [
                {
                    "value": {"n": n, "twice": 2 * n},
                    "key": f"k{n}",
                    "headers": {"h": "x"},
                    "topic": self.topic,
                }
                | {
                    "partition": 1,
                    "offset": n // 2,
                    "timestamp": MARCH + n * HOUR,
                    "id": f"{self.topic}-1-{n // 2}",
                }
                for n in (3, 5, 7)
            ],
        )

    def test_stored_offsets_neither_move_nor_make_it_skip_a_record(self):
        self.fill(0, 10)
        self.write_archive()
        self.sql("CREATE TABLE t (n int)")
        sinks = {"db": self.table(delivery="exactly_once")} | self.archive()
        self.pipeline(sinks)
        self.catch_up()
        stored = self.sql("TABLE penstock_offsets"), self.group.commits()
        self.restore()
        self.pipeline(sinks, script="if value.n == 3 then reject('no') end")
        self.assertIn("dead-lettered 1", self.restore(status=1))
        self.pipeline(sinks)
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 1})
        self.assertEqual(self.rows(), sorted([*range(10)] * 3))
        self.assertEqual(self.archived(), self.rows())
        self.assertEqual((self.sql("TABLE penstock_offsets"), self.group.commits()), stored)

    def test_after_a_kill_it_goes_on_and_exactly_once_sinks_get_no_duplicate(self):
        self.produce({"n": n, "pad": "x" * 1000} for n in range(3000))
        self.write_archive()
        self.sql("CREATE TABLE t (n int)")
        self.pipeline(
            {"db": self.table(delivery="exactly_once")} | self.archive(), limits={"memory": "1MiB"}
        )
        progress = self.folder / "orders.restore.json"

        def kill_in_third_round(request):
            reply = self.proxy.forward(request)
            if request.kind == "decide" and any(
                offset > 300 for offset in json.loads(progress.read_text())["next"].values()
            ):
                process.kill()
            return reply

        self.proxy.intercept = kill_in_third_round
        process = self.start("restore", self.file.name, "--from", "raw", "--execute")
        self.end(process, -9)
        self.proxy.intercept = self.proxy.forward
        self.assertIn(
            "has the progress of another restore", self.restore("--partition", "1", status=1)
        )
        said = self.restore()
        self.assertIn("goes on at offset", said)
        self.assertNotIn("read 3,000", said)
        self.assertEqual(self.rows(), list(range(3000)))
        self.assertEqual(self.archived(), self.rows())
        self.assertFalse(progress.exists())

    def test_a_signal_stops_it_while_a_sink_is_down(self):
        self.fill(0, 10)
        self.write_archive()
        self.lake_pipeline(limits={"shutdown": "1s"})
        self.proxy.intercept = lambda _: error(503, "SlowDown")
        process = self.start("restore", self.file.name, "--from", "raw", "--execute")
        eventually(lambda: self.proxy.requests)
        process.terminate()
        self.assertIn("interrupted. Run the same command again", self.end(process, 1))
        self.proxy.intercept = self.proxy.forward
        self.restore()
        self.assertEqual(self.archived(), list(range(10)))

    def test_duplicates_are_given_once_and_damage_is_named(self):
        self.fill(0, 10)
        self.write_archive(dir="raw", compression="gzip", roll={"age": "1h"})
        first = min((self.folder / "raw").glob("*.gz"))
        lines = gzip.decompress(first.read_bytes()).splitlines()
        copy = first.with_name(f"{self.topic}-0-{1:020}_2.jsonl")
        (self.folder / "raw/notes.txt").touch()
        self.pipeline()
        for content, words in [
            (b'{"n": 1}', f"{copy.name}:1: the line is not a whole record"),
            (lines[1][:-5], "is not JSON"),
            (lines[2] + b"\n" + lines[1], ":2: offset 1 is out of order"),
            (
                lines[1].replace(b'"timestamp":1', b'"timestamp":2'),
                "two different records at offset 1",
            ),
        ]:
            copy.write_bytes(content)
            self.assertIn(words, self.restore(status=1))
        copy.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines[1:]))
        whole = first.read_bytes()
        first.write_bytes(whole[:-6])
        self.assertIn(f"{first.name} is damaged: its end is missing", self.restore(status=1))
        first.write_bytes(whole)
        self.assertIn("leaves out 1 other file, such as raw/notes.txt", self.restore())
        self.assertEqual(self.written(), list(range(10)))

    def test_an_archive_of_more_than_a_thousand_objects(self):
        self.partitions = 1
        self.produce(numbered(0, 1010))
        self.write_archive(
            dir=self.dir + "/{{ value.n }}",
            roll={"age": "1h"},
            s3={"endpoint": BUCKET.client.meta.endpoint_url},
        )
        self.pipeline()
        self.variables["AWS_ENDPOINT_URL"] = BUCKET.client.meta.endpoint_url
        self.penstock("restore", "--from", self.dir + "/", "--execute")
        self.assertEqual(
            (self.folder / "out.jsonl").read_text().splitlines(),
            list(map(json.dumps, numbered(0, 1010))),
        )
