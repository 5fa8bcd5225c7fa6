"""An Iceberg sink among other writers, faults and what operators do."""

import itertools
import json
import re
import signal
import time

import pyarrow
from pyiceberg.transforms import BucketTransform

from ..services.buckets import Bucket
from .lake import REFUSES_SEVENS, SHORT_SESSION, STORE, without_sevens
from .rig import WATCHED, eventually, fetch
from .s3_proxy import LOST, error
from .tables import TableRig, adds_rows, is_commit, refusal

DECLARED = {"schema": {"n": "long"}}


class Commits(TableRig):
    def commits_sent(self):
        return sum(map(is_commit, self.gate.requests))

    def test_partitions_share_one_commit_and_one_file_and_an_idle_member_makes_none(self):
        self.lake_pipeline(DECLARED | {"commit_every": "2s"}, admin=WATCHED)
        member = self.member()
        eventually(lambda: self.commits_sent() == 1)
        started = time.monotonic()
        for first in range(0, 100, 10):
            self.fill(first, first + 10)
        self.await_commits()
        commits = self.commits_sent()
        self.assertLessEqual(commits - 1, (time.monotonic() - started) / 2)
        self.assertEqual(len(list(self.load().scan().plan_files())), commits - 1)

        def table():
            return json.loads(fetch(member.url + "/status")[1])["sinks"][0]["table"]

        # The status is a moment old, and may still tell the age of the commit before.
        eventually(lambda: table()["commits"] == commits)
        eventually(lambda: table()["commit_age_seconds"] > 2.5)
        self.assertEqual((table()["commits"], table()["files"]), (commits, commits - 1))
        metrics = fetch(member.url + "/metrics")[1]
        self.assertRegex(metrics, rf"penstock_table_commits_total.*sink=.out.* {commits}\n")
        self.assertIn("penstock_table_record_timestamp_seconds{", metrics)
        self.assertEqual((member.stop(), self.commits_sent()), (0, commits))
        self.assertEqual(self.numbers(), list(range(100)))

    def test_a_conflict_is_retried_without_writing_the_data_again(self):
        self.fill(0, 10)
        # The commit is held while Java starts, and one that timed out would meet no conflict.
        self.lake_pipeline(DECLARED | {"timeout": "10m"}, admin=WATCHED)
        arrived, released = self.hold_first(self.gate, adds_rows)
        member = self.member()
        self.assertTrue(arrived.wait(60))
        ours = self.stored(".parquet")
        self.java("append", row={"n": -1})
        released.set()
        self.await_commits()
        self.assertEqual((self.numbers(), self.strays()), (list(range(-1, 10)), []))
        self.assertLessEqual(ours, self.stored(".parquet"))
        eventually(
            lambda: re.search("table_conflicts_total.* 1\n", fetch(member.url + "/metrics")[1])
        )

    def test_every_answer_to_a_commit_can_be_lost(self):
        # The second stands for libcurl, which sends a request again if a connection breaks.
        twice = lambda request: [self.gate.forward(request) for _ in range(2)][1]  # noqa: E731
        lost = lambda request: self.gate.forward(request) and LOST  # noqa: E731
        unknown = lambda request: self.gate.forward(request) and refusal(504)  # noqa: E731
        self.lake_pipeline(DECLARED, script=REFUSES_SEVENS)
        member = self.member()
        for turn, answer in enumerate((lost, twice, unknown)):
            self.gate.intercept = lambda request, answer=answer: (
                answer(request) if adds_rows(request) else self.gate.forward(request)
            )
            self.fill(turn * 10, turn * 10 + 10)
            self.await_commits()
        self.assertEqual((self.numbers(), self.strays()), (without_sevens(30), []))
        self.assertNotIn("fenced", member.log)
        self.lake_pipeline(DECLARED)
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 3})
        self.assertEqual(self.numbers(), list(range(30)))

    def test_a_crash_leaves_nothing_that_the_next_owner_does_not_clean_up(self):
        self.lake_pipeline(
            DECLARED | {"partition_by": ["bucket(4, n)"]}, source={"instance_id": "a"}
        )
        for turn, is_forwarded in enumerate((False, True)):
            self.fill(turn * 10, turn * 10 + 10)
            arrived, _ = self.hold_first(self.gate, adds_rows, is_forwarded)
            member = self.member()
            self.assertTrue(arrived.wait(60))
            member.kill()
            self.assertEqual(bool(self.strays()), not is_forwarded)
            self.catch_up()
            self.assertEqual((self.numbers(), self.strays()), (list(range(turn * 10 + 10)), []))

    def test_a_listed_upload_of_a_committed_file_is_not_aborted(self):
        self.lake_pipeline(DECLARED | ({} if self.is_seaweed else {"location": self.dir}))
        self.fill(0, 10)
        self.catch_up()
        location = next(iter(self.load().scan().plan_files())).file.file_path
        name, committed = location.removeprefix("s3://").split("/", 1)
        bucket = Bucket(STORE, name)
        # SeaweedFS lists the first like a completed upload that it has failed to clear away.
        stem = committed.removesuffix(".parquet")
        for key in (committed, stem + "0.parquet"):
            bucket.begin_upload(key)
        self.fill(10, 20)
        self.catch_up()
        self.assertEqual([upload["Key"] for upload in bucket.uploads(stem)], [committed])

    def test_a_frozen_member_with_a_commit_in_hand_adds_no_row(self):
        self.fill(0, 10)
        self.lake_pipeline(DECLARED, source={"properties": SHORT_SESSION})
        arrived, released = self.hold_first(self.gate, adds_rows)
        frozen = self.member()
        self.assertTrue(arrived.wait(60))
        frozen.process.send_signal(signal.SIGSTOP)
        self.fill(10, 20)
        self.catch_up()
        released.set()
        frozen.process.send_signal(signal.SIGCONT)
        self.fill(20, 30)
        self.await_commits()
        self.assertEqual((self.numbers(), self.strays()), (list(range(30)), []))

    def test_another_engine_changes_the_table_in_every_way(self):
        self.lake_pipeline({"schema": {"n": "long", "name": "string"}})
        member = self.member()

        def rename():
            with self.load().update_schema() as change:
                change.rename_column("name", "title")

        def repartition():
            with self.load().update_spec() as change:
                change.add_field("n", BucketTransform(2), "half")

        changes = [
            lambda: self.java("append", row={"n": -1}),
            lambda: self.java("compact"),
            lambda: self.java("expire"),
            rename,
            repartition,
            lambda: self.java("compact") and self.java("expire"),
            lambda: None,
        ]
        for turn, change in enumerate(changes):
            self.produce({"n": n, "name": "x"} for n in range(turn * 10, turn * 10 + 10))
            self.await_commits()
            change()
        self.assertEqual(member.stop(), 0)
        # The group's offsets are lost, and the table's are left.
        for commit in (rewound := self.commits()):
            commit.offset = 0
        self.commit(rewound)
        self.produce([{"n": 70, "name": "x"}])
        self.catch_up()
        rows = [{"n": -1, "title": None}, *({"n": n, "title": "x"} for n in range(71))]
        self.assertEqual(self.read(), rows)
        self.assertEqual(len(self.java("scan")["rows"]), 72)
        self.assertEqual({task.file.spec_id for task in self.load().scan().plan_files()}, {1})

    def test_a_rollback_stops_it_with_the_remedy(self):
        self.lake_pipeline(DECLARED)
        member = self.member()
        self.fill(0, 10)
        self.await_commits()
        good = self.load().current_snapshot().snapshot_id
        self.fill(10, 20)
        self.await_commits()
        self.load().manage_snapshots().rollback_to_snapshot(good).commit()
        self.java("append", row={"n": -1})
        self.fill(20, 30)
        self.assertEqual(member.process.wait(90), 1)
        said = self.penstock("run", status=1)
        self.assertIn("was rolled back", member.log)
        for flags in set(re.findall(r"--topic \S+ --partition \d --to \d+", said)):
            self.penstock("offsets reset", *flags.split(), "--execute")
        self.catch_up()
        self.assertEqual(self.numbers(), list(range(-1, 30)))

    def test_a_success_that_shows_the_table_without_the_commit_is_tried_again(self):
        self.lake_pipeline(DECLARED)
        self.member()
        self.fill(0, 10)
        self.await_commits()
        replies = []

        def lose_once(request):
            if adds_rows(request):
                self.gate.intercept = self.gate.forward
                return next(each for each in reversed(replies) if b'"metadata-location"' in each[2])
            replies.append(self.gate.forward(request))
            return replies[-1]

        self.gate.intercept = lose_once
        self.fill(10, 11)
        self.await_commits()
        self.assertEqual((self.numbers(), self.strays()), (list(range(11)), []))

    def test_a_commit_that_the_catalog_confirms_and_loses_stops_it_with_the_remedy(self):
        self.lake_pipeline(DECLARED)
        member = self.member()
        self.fill(0, 10)
        self.await_commits()
        good = self.load()
        self.fill(10, 11)
        self.await_commits()
        # Unlike a rollback, a lost commit takes its offsets with it.
        self.load().manage_snapshots().rollback_to_snapshot(
            good.current_snapshot().snapshot_id
        ).commit()
        with self.load().transaction() as change:
            change.set_properties(good.properties)
        self.fill(11, 20)
        self.assertEqual(member.process.wait(90), 1)
        said = self.penstock("run", status=1)
        for flags in set(re.findall(r"--topic \S+ --partition \d --to \d+", said)):
            self.penstock("offsets reset", *flags.split(), "--execute")
        self.catch_up()
        self.assertEqual(self.numbers(), list(range(20)))

    def test_a_rollback_of_a_replay_is_noticed_also_after_a_reset(self):
        self.fill(0, 10)
        self.lake_pipeline(DECLARED, script=REFUSES_SEVENS)
        self.catch_up()
        good = self.load().current_snapshot().snapshot_id
        self.lake_pipeline(DECLARED)
        self.report("dlq replay", "--execute")
        self.penstock("offsets reset", "--to", "+0", "--execute")
        self.load().manage_snapshots().rollback_to_snapshot(good).commit()
        self.assertIn("that a replay added", self.penstock("run", status=1))
        self.penstock("offsets reset", "--to", "+0", "--execute")
        self.report("dlq replay", "--again", "--execute")
        self.assertEqual(self.numbers(), list(range(10)))

    def test_two_sinks_go_on_after_one_has_had_to_drop_its_files(self):
        other = self.lake(**DECLARED, table=self.table_name + "2", commit_every="3s")["out"]
        self.pipeline(self.lake(**DECLARED) | {"other": other})
        member = self.member()
        self.fill(0, 10)
        self.await_commits()
        key = f"penstock.{self.name}/out/{self.topic}-0"
        stored = json.loads(self.load().properties[key])
        with self.load().transaction() as rival:
            rival.set_properties({key: json.dumps(stored | {"fence": stored["fence"] + 1})})
        for end in itertools.count(12, 2):
            self.fill(end - 2, end)
            if self.group.committed() > 10 or end > 400:
                break
        self.assertLess(end, 400, member.log)
        self.await_commits()
        self.assertIn("claiming it again", member.log)
        self.assertEqual([self.numbers(), self.numbers(other["table"])], [list(range(end))] * 2)

    def test_a_change_that_the_catalog_refuses_is_that_records_dead_letter(self):
        self.gate.intercept = lambda request: (
            refusal(400, "BadRequestException")
            if b'"odd"' in request.body
            else self.gate.forward(request)
        )
        self.produce(
            [{"n": 0}, {"n": 1, "odd": 1}, {"n": 2, "a": [1], "a.element": 2}, {"n": 3, "b": 1}]
        )
        self.lake_pipeline(DECLARED | {"unknown_fields": "add_columns"})
        self.catch_up()
        self.assertEqual(self.numbers(), [0, 3])
        self.assertEqual(
            sorted(kind for kind, _ in self.letters()), ["invalid_field_name", "invalid_table"]
        )

    def test_a_table_that_is_dropped_or_made_again_stops_it(self):
        self.lake_pipeline(DECLARED)
        for turn, said in enumerate(("dropped or renamed", "dropped and made again")):
            member = self.member()
            self.fill(turn * 20, turn * 20 + 10)
            self.await_commits()
            self.client.drop_table(self.table_name)
            if turn == 1:
                self.create(pyarrow.schema([("n", pyarrow.int64())]))
            self.fill(turn * 20 + 10, turn * 20 + 20)
            self.assertEqual(member.process.wait(90), 1)
            self.assertIn(said, member.log)
        self.penstock("offsets reset", "--to", "earliest", "--execute")
        self.catch_up()
        self.assertEqual(self.numbers(), list(range(40)))

    def test_manifests_are_merged_and_snapshots_expire(self):
        sink = DECLARED | {"commit_every": "1ms", "batch": {"records": 1}}
        self.lake_pipeline(sink | {"partition_by": ["truncate(10, n)"]})
        member = self.member()
        for n in range(80):
            self.produce([{"n": n}])
            eventually(lambda n=n: sum(map(adds_rows, self.gate.requests)) > n)
        self.await_commits()
        table = self.load()
        self.assertEqual(len(table.current_snapshot().manifests(table.io)), 10)
        self.assertEqual(self.numbers(), list(range(80)))
        found = self.java("scan", filter={"type": "lt", "term": "n", "value": 5})
        self.assertEqual((len(found["rows"]), len(found["files"])), (5, 5))
        # A delete applies only to files with a lower sequence number, so a merge must keep them.
        entries = table.inspect.entries()["sequence_number"].to_pylist()
        self.assertEqual(sorted(entries), list(range(2, 82)))

        self.lake_pipeline(sink | {"expire_snapshots": "1ms"})
        self.reload(member)
        for first in (80, 81, 82):
            self.fill(first, first + 1)
            self.await_commits()
        table = self.load()
        self.assertEqual(len(table.snapshots()), 2)
        used = {each.manifest_list for each in table.snapshots()}
        used |= {m.manifest_path for each in table.snapshots() for m in each.manifests(table.io)}
        self.assertEqual(self.stored(".avro"), {path.rsplit("/", 1)[1] for path in used})
        self.assertEqual(self.numbers(), list(range(83)))

    def test_replays_resets_and_reloads(self):
        self.check_replays_resets_and_reloads({"commit_every": "1h"}, self.numbers)

    def test_a_replay_leaves_out_a_dead_letter_whose_record_was_delivered_after_all(self):
        for table in (self.table_name, self.table_name + "{{ value.n % 1 }}"):
            with self.subTest(table):
                self.setUp()
                table = self.table_name + table.partition("orders")[2]
                sink = DECLARED | {"table": table, "commit_every": "1h"}
                source = {"instance_id": "a"}
                self.fill(0, 4)
                self.lake_pipeline(sink, source=source)
                self.catch_up()
                self.fill(4, 20)
                self.lake_pipeline(sink, script=REFUSES_SEVENS, source=source)
                member = self.member()
                eventually(lambda: len(self.consume(self.dlq)) == 2)
                member.kill()
                self.lake_pipeline(
                    sink, script="if value.n == 17 then reject('no') end", source=source
                )
                self.catch_up()
                self.lake_pipeline(sink, source=source)
                self.report("dlq replay", "--execute")
                self.assertEqual(self.numbers(re.sub("{.*", "0", table)), list(range(20)))

    def test_a_template_keeps_each_tables_offsets(self):
        names = [f"{self.table_name}_{kind}" for kind in "ab"]
        self.produce({"n": n, "kind": "ab"[n % 4 // 2]} for n in range(20))
        self.produce([{"n": -1, "kind": "a.b"}])
        self.lake_pipeline(
            {"table": self.table_name + "_{{ value.kind }}"}, source={"properties": SHORT_SESSION}
        )
        # One table has the records, and the other and the group do not.
        seen = itertools.count()
        arrived, _ = self.hold_first(self.gate, lambda each: adds_rows(each) and next(seen) == 1)
        member = self.member()
        self.assertTrue(arrived.wait(60))
        member.kill()
        self.catch_up()
        expected = [[n for n in range(20) if n % 4 // 2 == place] for place in range(2)]
        self.assertEqual(list(map(self.numbers, names)), expected)
        self.assertEqual({kind for kind, _ in self.letters()}, {"invalid_table"})

        self.penstock("offsets reset", "--to", "earliest", "--execute")
        self.catch_up()
        self.assertEqual(list(map(self.numbers, names)), [sorted(each * 2) for each in expected])
        self.recreate()
        self.produce({"n": n, "kind": "a"} for n in range(100, 200))
        self.assertIn("comes from an earlier topic", self.penstock("run", status=1))

    def test_offsets_pass_dropped_records_in_a_table_that_was_made_from_records(self):
        self.lake_pipeline(transforms=[{"filter": "value.n < 10"}])
        member = self.member()
        for first in (0, 10):
            self.fill(first, first + 10)
            self.await_commits()
        self.assertEqual(member.stop(), 0)
        self.fill(-2, 0)
        self.catch_up()
        self.assertEqual(self.numbers(), list(range(-2, 10)))

    def test_a_catalog_or_a_store_in_trouble_is_named_and_waited_out(self):
        in_bucket = {} if self.is_seaweed else {"location": self.dir}
        self.lake_pipeline(DECLARED | in_bucket, log={"level": "debug"})
        member = self.member()
        for turn, (proxy, reply, said) in enumerate(
            (
                (self.gate, refusal(503), "HTTP 503"),
                (self.gate, refusal(401, "NotAuthorizedException"), "check catalog.token"),
                (self.gate, (404, {}, b"<html>"), "check catalog.url"),
                (self.gate, (200, {}, b"<html>"), "names an Iceberg REST catalog"),
                (self.proxy, error(503, "SlowDown"), "SlowDown"),
            )
        ):
            self.fill(turn * 4, turn * 4 + 2)
            self.await_commits()
            proxy.intercept = lambda _, reply=reply: reply
            self.fill(turn * 4 + 2, turn * 4 + 4)
            eventually(lambda said=said: said in member.log)
            proxy.intercept = proxy.forward
            self.await_commits()
        self.assertEqual((self.numbers(), self.letters()), (list(range(20)), []))

    def test_late_events_over_400_days_from_100_partitions(self):
        self.grow(100)
        day = 86_400_000
        self.produce(
            {"n": n, "at": 1_700_000_000_000 + n // 100 % 400 * day} for n in range(40_000)
        )
        sink = {"schema": {"n": "long", "at": "timestamp"}, "partition_by": ["day(at)"]}
        store = {"s3": {"endpoint": self.catalog.store_url}, "commit_every": "1h"}
        self.lake_pipeline(sink | store, admin=WATCHED)
        member = self.member()
        eventually(lambda: '"delivered":40000' in fetch(member.url + "/status")[1])
        self.assertLess(member.peak_mib(), 160)
        self.assertEqual(member.stop(), 0, member.log)
        self.assertEqual((len(self.stored(".parquet")), self.numbers()), (400, list(range(40_000))))
