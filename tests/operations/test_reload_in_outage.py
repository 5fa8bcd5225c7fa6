"""SIGHUP while the sinks are not level, and whatever follows it."""

import json
import signal

from ..services.cpu_limit import CpuLimit
from ..services.network import Proxy, Receiver
from .rig import FILE, POSTGRES, WATCHED, Rig, eventually, fetch, numbered

EVEN = {"when": "value.n % 2 == 0"}
ODD = {"when": "value.n % 2 == 1"}
SPLITS = "return {record:with({n = 2 * value.n}), record:with({n = 2 * value.n + 1})}"
HOLDS_TENTH = "if value.n % 10 == 3 then reject('held') end"
REFUSED = "not reloaded"


class Outage(Rig):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.service = Receiver()
        self.service.is_unavailable_for = lambda _: True
        self.down = {
            "type": "http",
            "url": self.service.url,
            "format": "ndjson",
            "batch": {"records": 1000},
        }
        self.sql("CREATE TABLE t (n int)")
        self.once = self.table(delivery="exactly_once")

    def pipeline(self, sinks=FILE, **more):
        super().pipeline(sinks, retry={"backoff": "20ms", "max_backoff": "100ms"}, **more)

    def mend(self):
        self.service.is_unavailable_for = lambda _: False

    def received(self):
        lines = [line for _, body in self.service.bodies for line in body.splitlines()]
        return sorted(json.loads(line)["n"] for line in lines)

    def stuck_member(self, count, is_ahead):
        member = self.member()
        self.produce(numbered(0, count))
        eventually(lambda: "is unavailable" in member.log and is_ahead())
        return member

    def finish(self, member):
        self.await_commits()
        self.assertEqual(member.stop(), 0, member.log)

    def replay(self):
        return self.report("dlq replay", "--execute")["results"]


class Rerouting(Outage):
    def test_the_records_of_a_removed_sink_go_where_the_new_file_sends_them(self):
        for sink, pattern in (
            (FILE["out"], "out.jsonl"),
            ({"type": "file", "dir": "out", "roll": {"age": "100ms"}}, "out/*.jsonl"),
        ):
            with self.subTest(pattern):
                self.setUp()
                self.pipeline({"a": self.down | EVEN, "b": sink | ODD})
                member = self.stuck_member(10, lambda at=pattern: len(self.written(at)) == 5)
                self.pipeline({"b": sink})
                self.reload(member)
                self.finish(member)
                self.assertEqual(self.written(pattern), list(range(10)))
                self.assertIn("stopped: read 10,", member.log)

    def test_the_other_part_of_a_split_too(self):
        self.pipeline({"a": self.down | EVEN, "out": FILE["out"] | ODD}, script=SPLITS)
        member = self.stuck_member(5, lambda: len(self.written()) == 5)
        self.pipeline(script=SPLITS)
        self.reload(member)
        self.finish(member)
        self.assertEqual(self.written(), list(range(10)))

    def test_a_slow_sink_is_waited_for_so_that_no_record_goes_both_ways(self):
        self.mend()
        self.service.delay = 1
        slow = {"slow": self.down | {"batch": {"records": 1}, "concurrency": 3}}
        a, b = ({"type": "file", "path": f"{name}.jsonl"} for name in "ab")
        quick = {"limits": {"shutdown": "1s"}}
        self.produce(numbered(0, 6))
        self.pipeline(slow | {"a": a | EVEN, "b": b | ODD}, **quick)
        member = self.member()
        eventually(lambda: len(self.written("?.jsonl")) >= 2)
        self.pipeline(slow | {"a": a | ODD, "b": b | EVEN}, **quick)
        self.reload(member)
        self.service.delay = 0
        self.finish(member)
        self.assertEqual((self.written("?.jsonl"), self.received()), (list(range(6)),) * 2)

    def test_a_sink_that_is_renamed_or_comes_back_gets_no_repeat(self):
        self.pipeline(FILE | {"a": self.down, "db": self.once})
        member = self.stuck_member(20, lambda: len(self.written()) == len(self.rows()) == 20)
        for sinks in ({"copy": FILE["out"], "db": self.once}, {}, FILE | {"db": self.once}):
            self.pipeline(sinks | {"a": self.down})
            self.reload(member)
        self.mend()
        self.finish(member)
        self.assertEqual((self.written(), self.rows(), self.received()), (list(range(20)),) * 3)

    def test_a_sink_whose_stored_offset_is_ahead_keeps_its_name(self):
        locked = self.table("u", delivery="exactly_once")
        self.pipeline({"a": self.once, "b": locked})
        self.sql("CREATE TABLE u (n int)")
        member = self.member()
        self.produce(numbered(0, 5))
        self.await_commits()
        self.sql("ALTER TABLE u RENAME TO away")
        self.produce(numbered(5, 10))
        eventually(lambda: "is unavailable" in member.log and len(self.rows()) == 10)
        for sinks in ({"c": self.once, "b": locked}, {"a": locked}, {"b": self.once, "a": locked}):
            self.pipeline(sinks)
            self.reload(member, "offsets are stored by name")
        self.sql("ALTER TABLE away RENAME TO u")
        self.await_commits()
        self.pipeline({"c": self.once, "b": locked})
        self.reload(member)
        self.produce(numbered(10, 15))
        self.finish(member)
        self.assertEqual((self.rows(), self.rows("u")), (list(range(15)),) * 2)

    def test_a_restart_is_checked_against_each_routing_since_the_commit(self):
        quick = {"limits": {"shutdown": "1s"}}
        self.pipeline({"a": self.down | EVEN, "b": self.once | ODD}, **quick)
        member = self.stuck_member(10, lambda: len(self.rows()) == 5)
        self.pipeline({"a": self.down | EVEN, "b": self.once}, **quick)
        self.reload(member)
        self.produce(numbered(10, 12))
        eventually(lambda: len(self.rows()) == 7)
        member.kill()
        self.pipeline({"b": self.once})
        self.assertIn("Run the earlier pipeline file", self.penstock("run", status=1))
        self.assertEqual(self.group.committed(), 0)

    def test_moving_records_to_a_sink_whose_stored_offset_has_passed_them_is_refused(self):
        before = {"a": self.down | EVEN, "b": self.once | ODD}
        self.pipeline(before, admin=WATCHED, limits={"shutdown": "1s"})
        member = self.stuck_member(10, lambda: len(self.rows()) == 5)
        self.pipeline({"b": self.once}, admin=WATCHED, limits={"shutdown": "1s"})
        self.reload(member, REFUSED)
        self.assertIn(
            'from sink "a" to sink "b", which cannot go back before offset 10', member.log
        )
        eventually(lambda: json.loads(fetch(member.url + "/status")[1])["refused_reloads"] == 1)
        member.kill()

        # A restart with that file must not lose them either.
        self.assertIn("Run the earlier pipeline file", self.penstock("run", status=1))
        self.assertEqual(self.group.committed(), 0)
        self.mend()
        self.pipeline(before)
        self.catch_up()
        self.assertEqual((self.received(), self.rows()), ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9]))

    def test_an_operator_can_accept_that_such_a_sink_goes_without_them(self):
        files = {"type": "file", "dir": "out", "delivery": "exactly_once", "roll": {"age": "100ms"}}
        self.pipeline({"a": self.down | EVEN, "b": files | ODD}, limits={"shutdown": "1s"})
        self.assertEqual(self.stuck_member(10, lambda: len(self.written("out/*l")) == 5).stop(), 1)
        self.pipeline({"b": files})
        self.assertIn("--to +0 --sinks keep", self.penstock("run", status=1))
        self.penstock("offsets reset", "--to", "+0", "--sinks", "keep", "--execute")
        self.catch_up()
        self.assertEqual(self.written("out/*l"), [1, 3, 5, 7, 9])


class ChangingSteps(Outage):
    def test_other_steps_are_refused_while_a_split_is_half_delivered(self):
        sinks = {"a": self.down | EVEN, "out": FILE["out"] | ODD}
        (self.folder / "parts.lua").write_text(f"return function(record, value) {SPLITS} end")
        (self.folder / "split.lua").write_text(
            'local parts = require("parts") return function(r) return parts(r, r.value) end'
        )
        self.pipeline(sinks, transforms=[{"lua": "split.lua"}])
        member = self.stuck_member(5, lambda: len(self.written()) == 5)
        self.reload(member)
        (self.folder / "parts.lua").write_text("return function(record) return record end")
        self.reload(member, REFUSED)
        self.assertIn(f"only some parts of the split record {self.topic}-0-0", member.log)
        self.mend()
        self.await_commits()
        self.reload(member)
        self.finish(member)
        self.assertEqual((self.received(), self.written()), ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9]))

    def test_a_part_is_not_lost_when_a_look_up_splits_its_record_otherwise(self):
        parts = Receiver(answer=b"[1, 2, 3]")
        split = (
            "return function(record) local parts = {} for i, n in ipairs(record.value.parts) do "
            "parts[i] = record:with({n = n}) end return parts end"
        )
        steps = [{"http": {"url": parts.url, "into": "value.parts"}}, {"script": split}]
        self.service.is_unavailable_for = lambda body: b"3" in body
        self.pipeline({"a": self.down | {"batch": {"records": 1}}}, transforms=steps)
        member = self.stuck_member(1, lambda: self.received() == [1, 2])
        parts.answer = b"[2, 3]"
        self.reload(member)
        self.mend()
        self.finish(member)
        (letter,) = self.consume(self.dlq)
        self.assertEqual(letter["headers"]["dlq.error.type"], "result_changed")
        self.assertEqual((self.replay(), self.received()), ({"delivered": 1}, [1, 2, 2, 3]))

    def test_a_sink_that_has_all_parts_gets_none_of_another_split(self):
        self.pipeline(FILE | {"a": self.down}, script=SPLITS)
        member = self.stuck_member(5, lambda: len(self.written()) == 10)
        self.pipeline(FILE | {"a": self.down})
        self.reload(member)
        self.mend()
        self.finish(member)
        self.assertEqual((self.received(), self.written()), (list(range(5)), list(range(10))))

    def test_a_dead_letter_is_not_repeated_nor_overtaken_by_its_record(self):
        self.sql("ALTER TABLE t RENAME TO away")
        self.pipeline(FILE | {"db": self.once}, script=HOLDS_TENTH)
        member = self.stuck_member(100, lambda: len(self.written()) == 90)
        eventually(lambda: len(self.consume(self.dlq)) == 10)
        self.reload(member)
        self.sql("ALTER TABLE away RENAME TO t")
        self.pipeline(FILE | {"db": self.once})
        self.reload(member)
        self.finish(member)
        self.assertEqual((len(self.consume(self.dlq)), self.replay()), (10, {"delivered": 10}))
        self.assertEqual((self.rows(), self.written()), (list(range(100)),) * 2)

    def test_a_record_that_the_new_steps_reject_is_replayed_only_where_it_is_lacking(self):
        self.pipeline(FILE | {"a": self.down})
        member = self.stuck_member(20, lambda: len(self.written()) == 20)
        self.pipeline(FILE | {"a": self.down}, script=HOLDS_TENTH)
        self.reload(member)
        self.mend()
        self.finish(member)
        self.pipeline(FILE | {"a": self.down})
        self.assertEqual(self.replay(), {"delivered": 2})
        self.assertEqual((self.received(), self.written()), (list(range(20)),) * 2)

    def test_records_that_wait_for_a_look_up(self):
        step = {"http": {"url": self.service.url + "{{ value.n }}", "into": "value.rate"}}
        self.pipeline(transforms=[step])
        member = self.stuck_member(50, lambda: True)
        self.pipeline()
        self.reload(member)
        self.finish(member)
        self.assertEqual(self.written(), list(range(50)))


class WhatFollows(Outage):
    def test_many_reloads_beside_staged_files(self):
        self.pipeline({"a": self.down, "b": {"type": "file", "dir": "out"}})
        member = self.member()
        for first in range(0, 1000, 40):
            self.produce(numbered(first, first + 40))
            self.reload(member)
        self.mend()
        eventually(lambda: len(self.received()) == 1000)
        self.assertEqual(member.stop(), 0)
        self.assertEqual((self.written("out/*.jsonl"), self.received()), (list(range(1000)),) * 2)

    def mended_by_reload(self):
        """The mended sink is slow, so that it is still behind when the next thing happens."""
        self.pipeline(FILE | {"a": self.down | {"batch": {"records": 2000}}})
        member = self.stuck_member(2000, lambda: len(self.written()) == 2000)
        self.service = Receiver(delay=0.02)
        self.pipeline(FILE | {"a": self.down | {"url": self.service.url, "batch": {"records": 20}}})
        self.reload(member)
        return member

    def test_a_stop(self):
        self.assertEqual(self.mended_by_reload().stop(), 0)
        self.catch_up()
        self.assertEqual((self.written(), self.received()), (list(range(2000)),) * 2)

    def test_a_rebalance(self):
        self.pipeline = lambda sinks: Outage.pipeline(self, sinks, source={"assignor": "range"})
        members = [self.mended_by_reload(), self.member()]
        eventually(lambda: " revoked " in members[0].log)
        self.await_commits()
        self.assertEqual([member.stop() for member in members], [0, 0])
        self.assertEqual((self.written(), self.received()), (list(range(2000)),) * 2)

    def test_a_stop_after_records_were_read_again_for_files_that_could_not_be_finished(self):
        self.pipeline(FILE | {"b": {"type": "file", "dir": "out/in"}})
        member = self.member()
        self.produce(numbered(0, 3000))
        eventually(lambda: len(self.written()) == 3000)
        # A file now has the folder's name.
        (self.folder / "out").rename(self.folder / "away")
        (self.folder / "out").touch()
        self.pipeline(FILE | {"b": {"type": "file", "dir": "other"}})
        # A client that is short of processor time is slow to go back.
        limit = CpuLimit([member.process])
        self.addCleanup(limit.lift)
        self.reload(member)
        limit.lift()
        self.assertEqual(member.stop(), 0, member.log)
        self.assertEqual((self.written(), self.written("other/*l")), (list(range(3000)),) * 2)

    def test_with_a_backlog_under_a_cpu_limit(self):
        self.produce(numbered(0, 30_000))
        self.pipeline(script="for i = 1, 300 do value.i = i end")
        member = self.member()
        limit = CpuLimit([member.process])
        self.addCleanup(limit.lift)
        for _ in range(3):
            self.reload(member)
        limit.lift()
        self.finish(member)
        self.assertEqual(self.written(), list(range(30_000)))

    def test_a_write_that_is_in_flight_is_waited_for(self):
        self.service = Receiver(delay=1.5)
        sinks = {"a": self.down | {"url": self.service.url}}
        self.pipeline(sinks | FILE, limits={"shutdown": "500ms"})
        member = self.member()
        self.produce(numbered(0, 1))
        eventually(self.written)
        self.reload(member)
        self.finish(member)
        self.assertEqual(self.received(), [0])


class StoredOffsets(Outage):
    def deliver(self, first, end):
        self.produce(numbered(first, end))
        self.await_commits()

    def test_an_exactly_once_sink_that_comes_back_starts_at_the_commit(self):
        self.pipeline(FILE | {"db": self.once}, script=HOLDS_TENTH)
        member = self.member()
        self.deliver(0, 2)
        self.pipeline(script=HOLDS_TENTH)
        self.reload(member)
        self.deliver(2, 4)
        self.pipeline(FILE | {"db": self.once})
        self.reload(member)
        self.deliver(4, 6)
        self.finish(member)
        self.assertEqual((self.replay(), self.rows()), ({"delivered": 1}, [0, 1, 3, 4, 5]))

    def test_a_destination_whose_stored_offset_is_behind_is_refused(self):
        def files(folder):
            sink = {"type": "file", "dir": folder, "delivery": "exactly_once"}
            return {"out": sink | {"roll": {"age": "100ms"}}}

        self.pipeline(files("first"))
        member = self.member()
        self.deliver(0, 2)
        self.pipeline(files("second"))
        self.reload(member)
        self.deliver(2, 4)
        self.pipeline(files("first"))
        self.reload(member, REFUSED)
        self.assertIn("only up to offset 2, but the group is at 4", member.log)
        self.deliver(4, 6)
        self.finish(member)
        self.assertEqual(
            (self.written("first/*l"), self.written("second/*l")), ([0, 1], [2, 3, 4, 5])
        )

    def through_proxy(self):
        host, port = POSTGRES.split("@")[1].split("/")[0].split(":")
        proxy = Proxy(int(port))
        return proxy, self.url.replace(
            f"{host}:{port}", f"{host}:{proxy.port}"
        ) + "&sslmode=disable"

    def test_a_commit_whose_answer_is_lost_before_the_reload(self):
        proxy, url = self.through_proxy()
        Rig.pipeline(self, {"db": self.once | {"url": url}}, retry={"backoff": "1m"})
        member = self.member()
        self.deliver(0, 2)
        proxy.lose_commit_answers(1)
        self.produce(numbered(2, 3))
        eventually(lambda: "is unavailable" in member.log)
        member.process.send_signal(signal.SIGHUP)
        self.finish(member)
        self.assertEqual(self.rows(), [0, 1, 2])

    def test_a_stop_after_a_write_whose_answer_is_lost(self):
        proxy, url = self.through_proxy()
        self.service = Receiver(delay=0.1)
        slow = self.down | {"url": self.service.url, "batch": {"records": 1}, "concurrency": 1}
        sinks = {"db": self.once | {"url": url, "batch": {"wait": "500ms"}}, "a": slow}
        Rig.pipeline(self, sinks, retry={"backoff": "2s"})
        member = self.member()
        self.deliver(0, 5)
        proxy.lose_commit_answers(1)
        self.produce(numbered(5, 40))
        eventually(lambda: "is unavailable" in member.log)
        self.assertEqual(member.stop(), 0, member.log)
        self.catch_up()
        self.assertEqual((self.rows(), self.received()), (list(range(40)),) * 2)


class Halts(Outage):
    def test_a_restart_after_each_halt_repeats_nothing(self):
        self.sql("ALTER TABLE t ADD CHECK (n < 250 OR n >= 3750)")
        self.pipeline(FILE | {"db": self.table()})
        self.produce(numbered(0, 4000))
        logs = []
        while self.group.lag() > 0:
            logs.append(
                "".join(self.start("run", self.file, "--until-end").communicate(timeout=120))
            )
        self.assertIn("1,000 records in a row failed", logs[0])
        self.assertEqual(self.rows(), [*range(250), *range(3750, 4000)])
        self.assertEqual((len(self.consume(self.dlq)), self.written()), (3500, list(range(4000))))
