"""Partitions and topics that appear after a group's first start."""

import json
import signal
import time

from confluent_kafka import TopicPartition

from ..services.member import Member
from ..services.network import Receiver
from .rig import ADMIN, FILE, PROGRAM, eventually
from .topics import ALERT, TopicRig

LATEST = {"start_from": "latest"}


def backdated():
    """Producers choose the timestamps, so these say nothing about when a log was created."""
    return {"timestamp": int((time.time() - 3600) * 1000)}


class NewPartitions(TopicRig):
    def test_under_a_running_member(self):
        self.fill(0, 10)
        self.pipeline(source=LATEST | {"properties": ALERT})
        member = self.member()
        self.await_commits()
        self.grow(4)
        self.fill(1000, 2000, **backdated())
        eventually(lambda: len(self.written()) >= 1000)
        self.assertEqual(member.stop(), 0)
        self.assertEqual(self.written(), list(range(1000, 2000)))
        self.assertIn("starting from latest, which skips 10 records", member.log)
        self.assertNotIn("offset resets", member.log)

    def test_while_the_members_hand_their_partitions_over(self):
        for assignor in ("range", "cooperative-sticky"):
            with self.subTest(assignor):
                self.setUp()
                self.grow_during_a_drain(assignor)

    def grow_during_a_drain(self, assignor):
        service = Receiver(delay=3)
        sinks = FILE | {"slow": {"type": "http", "url": service.url, "concurrency": 2}}
        self.pipeline(sinks, source={"assignor": assignor, "properties": ALERT})
        members = [self.member()]
        self.fill(0, 4)
        eventually(self.written)
        members.append(self.enterContext(Member(PROGRAM, self.file)))

        def is_draining():
            group = ADMIN.describe_consumer_groups([self.name])[self.name].result()
            # A cooperative member drains after the rebalance, and an eager one before it.
            return len(group.members) > 1 and (assignor == "range" or group.state.name == "STABLE")

        eventually(is_draining)
        self.grow(self.partitions + 1)
        self.fill(4, 7)
        eventually(lambda: len(service.bodies) >= 7 and len(self.written()) >= 7)
        self.assertEqual([member.stop() for member in members], [0, 0])
        self.assertEqual((self.written(), len(service.bodies)), (list(range(7)), 7))

    def test_when_a_member_learns_of_them_and_of_a_rebalance_at_once(self):
        service = Receiver(delay=2)
        sinks = FILE | {"slow": {"type": "http", "url": service.url, "concurrency": 8}}
        properties = ALERT | {"session.timeout.ms": 30000}
        self.pipeline(sinks, source={"assignor": "range", "properties": properties})
        first = self.member()
        members = [first]

        def group_size():
            return len(ADMIN.describe_consumer_groups([self.name])[self.name].result().members)

        for count in (1, 2, 3):
            self.fill(count - 1, count, partitions=[0])
            self.fill(count + 9, count + 10, partitions=[1])
            eventually(lambda count=count: len(self.written()) >= 2 * count)
            # On waking, its heartbeat and its look at the topic are both overdue.
            first.process.send_signal(signal.SIGSTOP)
            self.grow(self.partitions + 1)
            members.append(self.enterContext(Member(PROGRAM, self.file)))
            eventually(lambda: group_size() == len(members))
            time.sleep(0.5)
            first.process.send_signal(signal.SIGCONT)
            members[-1].wait_until_assigned()
        self.await_commits()
        self.assertEqual([member.stop() for member in members], [0] * 4)
        self.assertEqual((self.written(), len(service.bodies)), ([0, 1, 2, 10, 11, 12], 6))

    def test_while_no_member_runs_and_the_commands_agree(self):
        self.fill(0, 10)
        self.pipeline(source=LATEST)
        self.assertEqual(self.report("lag", "--interval", "0s")["lag"], 0)
        self.catch_up()
        self.grow(4)
        self.fill(100, 140, **backdated())
        self.assertEqual(self.report("lag", "--interval", "0s")["lag"], 40)
        self.penstock("preview", "--from", "committed", "-n", "100", "--json")
        self.assertEqual(len(self.out.splitlines()), 40)
        said = self.penstock("check")
        self.assertIn("created after its first start", said)
        self.assertNotIn("starts at latest", said)
        self.penstock("offsets reset", "--to", "+1", "--execute")
        self.catch_up()
        self.assertEqual(self.written(), list(range(104, 140)))

    def test_after_a_start_at_a_time(self):
        self.fill(0, 10)
        self.pipeline(source={"start_from": "2999-01-01T00:00:00Z"})
        self.catch_up()
        self.grow(3)
        self.fill(100, 130)
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 130)))

    def test_start_from_error_still_stops(self):
        self.pipeline()
        self.catch_up()
        self.grow(3)
        self.pipeline(source={"start_from": "error"})
        self.assertIn(f"no commit for {self.topic} [2]", self.penstock("run", status=1))

    def test_a_partition_that_a_reset_left_out_starts_where_the_group_did(self):
        self.fill(0, 10, **backdated())
        self.pipeline(source=LATEST)
        self.penstock("offsets reset", "--to", "latest", "--partition", "0", "--execute")
        self.fill(100, 110)
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 110)))

    def test_beside_commits_without_metadata(self):
        self.fill(0, 10)
        self.commit([TopicPartition(self.topic, number, 5) for number in range(2)])
        self.grow(3)
        self.fill(100, 130)
        self.pipeline(source=LATEST)
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 130)))


class NewTopics(TopicRig):
    def follow(self, topics, **more):
        self.pipeline(source=LATEST | {"topics": topics}, **more)

    def add_topic(self, suffix, first, end, **settings):
        topic = self.create_topic(f"{self.topic}-{suffix}")
        self.fill(first, end, topic, [0], **settings)
        return topic

    def test_a_match_that_appears_while_no_member_runs(self):
        self.fill(0, 10)
        self.follow(f"^{self.topic}")
        self.catch_up()
        self.add_topic("new", 100, 110, **backdated())
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 110)))

    def test_a_match_that_appears_under_a_running_member(self):
        self.fill(0, 10)
        self.follow(f"^{self.topic}")
        member = self.member()
        self.await_commits()
        self.add_topic("new", 100, 110, **backdated())
        eventually(lambda: len(self.written()) >= 10)
        self.assertEqual((member.stop(), self.written()), (0, list(range(100, 110))))

    def test_a_topic_that_the_member_waits_for(self):
        self.follow(f"{self.topic}-new")
        with self.start_waiting() as member:
            self.add_topic("new", 100, 110, **backdated())
            eventually(lambda: len(self.written()) == 10)
            self.assertEqual(member.stop(), 0)

    def start_waiting(self):
        member = Member(PROGRAM, self.file)
        self.addCleanup(member.kill)
        eventually(lambda: "waiting: no topic" in member.log)
        return member

    def test_of_the_topics_added_to_the_file_only_the_old_start_at_latest(self):
        old = self.add_topic("old", 0, 10)
        trimmed = self.add_topic("trimmed", 10, 20)
        self.follow(self.topic)
        self.catch_up()
        self.fill(20, 30, old, [0])
        self.fill(30, 40, trimmed, [0])
        for deleted in ADMIN.delete_records([TopicPartition(trimmed, 0, 10)]).values():
            deleted.result()
        new = self.add_topic("new", 100, 110)
        self.follow([old, trimmed, new])
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 110)))

    def test_an_old_match_that_has_no_commit_yet_is_not_taken_for_a_new_one(self):
        self.add_topic("old", 0, 10)
        self.follow(f"^{self.topic}")
        self.penstock("offsets reset", "--to", "latest", "--topic", self.topic, "--execute")
        self.add_topic("new", 100, 110, **backdated())
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 110)))

    def test_the_first_start_outlives_transactions_and_resets(self):
        target = self.create_topic(f"out-{self.name}")
        sinks = {"out": {"type": "kafka", "topic": target, "delivery": "exactly_once"}}
        self.follow(f"^{self.topic}", sinks=sinks)
        self.catch_up()
        first = self.commits()[0].metadata.split()[:2]
        self.assertRegex(" ".join(first), r"^penstock/1 first=\d+$")
        self.fill(0, 10)
        self.catch_up()
        self.assertEqual([each.metadata.split()[:2] for each in self.commits()], [first] * 2)
        self.penstock("offsets reset", "--to", "latest", "--execute")
        self.assertEqual([each.metadata.split()[:2] for each in self.commits()], [first] * 2)
        self.add_topic("new", 10, 20, **backdated())
        self.catch_up()
        delivered = sorted(json.loads(each["payload"])["n"] for each in self.consume(target))
        self.assertEqual(delivered, list(range(20)))

    def test_commits_without_metadata_gain_it_before_any_record_comes(self):
        self.commit([TopicPartition(self.topic, number, 0) for number in range(2)])
        self.follow(f"^{self.topic}")
        member = self.member()
        eventually(lambda: all(each.metadata for each in self.commits()))
        self.assertEqual(member.stop(), 0)
        self.add_topic("new", 100, 110)
        self.catch_up()
        self.assertEqual(self.written(), list(range(100, 110)))
