"""SIGHUP."""

import json

from ..services.clients import Load
from ..services.machine import free_port
from ..services.network import Receiver
from .rig import BROKERS, FILE, WATCHED, Rig, eventually, fetch, numbered


class Reload(Rig):
    def test_under_load_nothing_is_lost_or_repeated_and_the_member_stays(self):
        self.sql("CREATE TABLE t (n int, version int); CREATE TABLE once (LIKE t)")
        sinks = FILE | {
            "db": self.table(),
            "once": self.table("once", delivery="exactly_once"),
            "files": {"type": "file", "dir": "out"},
        }
        self.pipeline(sinks, script="value.version = 0")
        member = self.member()
        load = Load(BROKERS, self.topic, 2000, lambda n: (str(n), f'{{"n":{n}}}'))
        for version in range(1, 6):
            self.pipeline(sinks, script=f"value.version = {version}")
            self.reload(member)
            eventually(
                lambda wanted=version: self.sql("SELECT max(version) FROM t") == [str(wanted)]
            )
        load.stop()
        expected = sorted(load.acknowledged)
        eventually(lambda: len(self.written()) >= len(expected))
        self.assertEqual(member.stop(), 0)
        for delivered in (
            self.rows(),
            self.rows("once"),
            self.written(),
            self.written("out/*.jsonl"),
        ):
            self.assertEqual(delivered, expected)
        self.assertEqual(member.log.count(" assigned "), 1)
        self.assertNotRegex(member.log, " revoked | warning ")

    def test_into_a_transactional_topic(self):
        target = self.create_topic(f"{self.name}.out")
        self.pipeline({"out": {"type": "kafka", "topic": target, "delivery": "exactly_once"}})
        member = self.member()
        load = Load(BROKERS, self.topic, 1000, lambda n: (str(n), str(n)))
        for _ in range(3):
            before = self.group.committed()
            eventually(lambda before=before: self.group.committed() > before)
            self.reload(member)
        load.stop()
        self.await_commits()
        self.assertEqual(member.stop(), 0)
        self.assertEqual(
            sorted(int(each["payload"]) for each in self.consume(target)), sorted(load.acknowledged)
        )

    def test_an_error_or_a_change_that_needs_a_restart_leaves_the_old_one_running(self):
        self.pipeline(admin=WATCHED)
        member = self.member()
        self.pipeline(admin=WATCHED, script="this is no Lua")
        self.reload(member, "orders.yaml has errors")
        self.pipeline(admin=WATCHED, source={"group": "another"})
        self.reload(member, "a change of source.group needs a restart")
        self.file.unlink()
        self.reload(member, "not reloaded")
        self.produce(numbered(0, 4))
        eventually(lambda: self.written() == [0, 1, 2, 3])
        self.assertEqual(json.loads(fetch(member.url + "/status")[1])["refused_reloads"], 3)

    def test_it_mends_a_sink_that_is_down_and_the_other_gets_no_repeat(self):
        self.pipeline(
            FILE | {"service": {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"}}
        )
        member = self.member()
        self.produce(numbered(0, 100))
        eventually(lambda: "is unavailable" in member.log and self.written())
        receiver = Receiver()
        self.pipeline(FILE | {"service": {"type": "http", "url": receiver.url}})
        self.reload(member)
        self.await_commits()
        received = sorted(json.loads(body)["n"] for _, body in receiver.bodies)
        self.assertEqual((received, self.written()), (list(range(100)),) * 2)
