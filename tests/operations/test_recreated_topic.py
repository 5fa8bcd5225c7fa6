"""A topic that is deleted and made anew."""

import json
import signal
import time
from contextlib import contextmanager, suppress

from confluent_kafka import TopicPartition

from ..services.clients import Group
from ..services.member import protocols_of
from .rig import ADMIN, BROKERS, FILE, PROGRAM, eventually, producer
from .topics import ALERT, TopicRig

OLD = 100
NEW = 1000
# A freeze must not cost the member its partitions.
PATIENT = {"heartbeat.interval.ms": 200}


@contextmanager
def frozen(member):
    """The member sees neither that the topic is missing, nor that it is empty."""
    member.process.send_signal(signal.SIGSTOP)
    try:
        # The fetch that is waiting at the broker would fail, and so show the deletion.
        time.sleep(0.12)
        yield
    finally:
        member.process.send_signal(signal.SIGCONT)


class Recreated(TopicRig):
    def running(self, sinks=FILE, **source):
        self.pipeline(sinks, source={"start_from": "latest", "properties": PATIENT} | source)
        member = self.member()
        eventually(lambda: len(self.commits()) == self.partitions)
        self.fill(0, OLD)
        self.await_commits()
        return member

    def replace(self, count, partitions=None):
        self.recreate(partitions)
        self.fill(NEW, NEW + count)
        return list(range(OLD)) + list(range(NEW, NEW + count))

    def assert_goes_on(self, member, expected, delivered=None):
        delivered = delivered or self.written
        with suppress(TimeoutError):
            eventually(
                lambda: len(delivered()) >= len(expected) or member.process.poll() is not None
            )
        self.assertEqual(member.stop(), 0, member.log)
        self.assertEqual(delivered(), expected, member.log)
        self.assertIn("made anew", member.log)
        self.assertIn("offset resets", member.log)
        self.assertEqual(Group(BROKERS, self.name, self.topic, self.partitions).lag(), 0)


class UnderAMember(Recreated):
    def stops_and_the_next_start_reads_all(self, count):
        member = self.running()
        with frozen(member):
            expected = self.replace(count)
        self.assertEqual(member.process.wait(90), 1)
        self.assertIn("the topic was made anew", member.log)
        self.assertEqual([each.offset for each in self.commits()], [0, 0])
        self.catch_up()
        self.assertEqual(self.written(), expected)

    def test_with_fewer_records(self):
        self.stops_and_the_next_start_reads_all(OLD // 2)

    def test_with_as_many(self):
        self.stops_and_the_next_start_reads_all(OLD)

    def test_with_more(self):
        self.stops_and_the_next_start_reads_all(3 * OLD)

    def goes_on(self, count, partitions=None, **source):
        member = self.running(**source)
        with frozen(member):
            expected = self.replace(count, partitions)
        self.assert_goes_on(member, expected)

    def test_out_of_range_latest_skips_none_of_fewer_records(self):
        self.goes_on(OLD // 2, out_of_range="latest")

    def test_as_many_records_are_committed_again(self):
        self.goes_on(OLD, out_of_range="earliest", commit_interval="2s")

    def test_a_log_that_no_longer_begins_at_0_is_read_from_its_beginning(self):
        member = self.running(out_of_range="latest")
        with frozen(member):
            expected = self.replace(3 * OLD)
            trimmed = [TopicPartition(self.topic, number, 10) for number in range(2)]
            for deleted in ADMIN.delete_records(trimmed).values():
                deleted.result()
        self.assert_goes_on(member, [n for n in expected if not NEW <= n < NEW + 20])

    def test_with_fewer_partitions(self):
        self.goes_on(3 * OLD, 1, out_of_range="earliest", properties=ALERT | PATIENT)

    def test_with_more_partitions(self):
        self.goes_on(3 * OLD, 3, out_of_range="latest", properties=ALERT | PATIENT)

    def test_while_it_is_awake(self):
        member = self.running(out_of_range="earliest")
        self.assert_goes_on(member, self.replace(3 * OLD))

    def test_after_the_group_has_seen_it_missing(self):
        member = self.running(out_of_range="earliest", properties=ALERT)
        self.delete()
        eventually(lambda: "does not exist now" in member.log or "not available" in member.log)
        self.create_topic(self.topic, self.partitions)
        self.fill(NEW, NEW + 3 * OLD)
        self.assert_goes_on(member, list(range(OLD)) + list(range(NEW, NEW + 3 * OLD)))

    def test_under_kip_848(self):
        if "kip-848" not in protocols_of(PROGRAM, self.folder):
            self.skipTest("this librdkafka lacks KIP-848")
        member = self.running(out_of_range="earliest", protocol="consumer", properties={})
        self.assert_goes_on(member, self.replace(3 * OLD))

    def test_before_the_member_has_read_a_record(self):
        self.fill(0, OLD)
        source = {"start_from": "latest", "out_of_range": "earliest", "properties": PATIENT}
        self.pipeline(source=source, log={"level": "debug"})
        member = self.member()
        self.await_commits()
        eventually(lambda: member.log.count("is as it was") >= 2)
        with frozen(member):
            expected = self.replace(3 * OLD)
        self.assert_goes_on(member, expected[OLD:])

    def test_stored_offsets_stop_it_before_a_record_of_the_new_topic_is_written(self):
        self.sql("CREATE TABLE t (n int)")
        member = self.running({"db": self.table(delivery="exactly_once")}, out_of_range="earliest")
        with frozen(member):
            expected = self.replace(3 * OLD)
        self.assertEqual(member.process.wait(90), 1)
        self.assertIn("comes from an earlier topic of that name", member.log)
        self.assertEqual(self.rows(), list(range(OLD)))
        self.sql("DELETE FROM penstock_offsets")
        self.catch_up()
        self.assertEqual(self.rows(), expected)

    def test_a_transactional_sink_gets_each_record_once(self):
        target = self.create_topic(f"out-{self.name}")
        sinks = {"out": {"type": "kafka", "topic": target, "delivery": "exactly_once"}}
        member = self.running(sinks, out_of_range="earliest")
        with frozen(member):
            expected = self.replace(3 * OLD)

        def delivered():
            return sorted(json.loads(each["payload"])["n"] for each in self.consume(target))

        self.assert_goes_on(member, expected, delivered)


class BetweenMembers(Recreated):
    def test_an_old_position_that_was_committed_into_the_new_topic_is_found_out(self):
        self.assertEqual(self.running(out_of_range="latest").stop(), 0)
        late = self.commits()
        expected = self.replace(3 * OLD)
        self.commit(late)
        self.assert_goes_on(self.member(), expected)

    def test_while_no_member_runs(self):
        other = self.create_topic(f"{self.topic}-other")
        self.assertEqual(self.running(topics=[self.topic, other]).stop(), 0)
        expected = self.replace(3 * OLD)
        self.catch_up()
        self.assertEqual(self.written(), expected)


class NotRecreated(TopicRig):
    """The last record that was read goes, but the log is the same."""

    partitions = 1

    def assert_reads_on(self, first, end):
        self.fill(first, end)
        log = self.catch_up()
        self.assertNotIn("made anew", log)
        self.assertEqual(self.written(), list(range(end)))

    def test_retention(self):
        self.pipeline()
        self.assert_reads_on(0, 10)
        for deleted in ADMIN.delete_records([TopicPartition(self.topic, 0, 10)]).values():
            deleted.result()
        self.assert_reads_on(10, 20)

    def test_compaction(self):
        topic = self.create_topic(
            f"{self.topic}-compact",
            cleanup_policy="compact",
            segment_ms=100,
            max_compaction_lag_ms=100,
        )
        self.pipeline(source={"topics": topic})
        self.fill(0, 1, topic, key="same")
        self.catch_up()
        last = 0

        def is_first_gone():
            nonlocal last
            last += 1
            self.fill(last, last + 1, topic, key="same")
            return self.consume(topic)[0]["offset"] > 0

        eventually(is_first_gone)
        log = self.catch_up()
        self.assertNotIn("made anew", log)
        self.assertIn("as after compaction", log)
        self.assertEqual((self.written().count(0), self.written()[-1]), (1, last))

    def test_a_commit_without_metadata_behind_a_transactions_marker(self):
        client = producer(**{"transactional.id": self.name})
        client.init_transactions(60)
        client.begin_transaction()
        client.produce(self.topic, '{"n": -1}')
        client.commit_transaction(60)
        eventually(lambda: self.group.ends()[0].offset == 2)
        self.group.commit_ends()
        self.pipeline()
        self.assert_reads_on(0, 10)

    def test_metadata_that_was_mirrored_from_another_cluster(self):
        self.fill(-5, 0)
        now = int(time.time() * 1000)
        text = f"penstock/1 first={now} entries= waiting= old=0 since=0 commit=3 record=2 hash=00"
        self.commit([TopicPartition(self.topic, 0, 5, text)])
        self.pipeline()
        self.assert_reads_on(0, 10)
