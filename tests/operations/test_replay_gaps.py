"""A replay gives an exactly-once sink only the records that it lacks."""

import json

from confluent_kafka import KafkaException

from ..services.network import Receiver
from .rig import ADMIN, FILE, POSTGRES, Rig, eventually, numbered

HOLDS_TENTH = "if value.n % 10 == 3 then reject('held') end"
SPLITS = "return {record:with({n = 2 * value.n}), record:with({n = 2 * value.n + 1})}"
ALL = list(range(100))


class Gaps(Rig):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.sql("CREATE TABLE t (n int)")
        files = {"type": "file", "dir": "out", "delivery": "exactly_once", "roll": {"age": "100ms"}}
        self.sinks = {"db": self.table(delivery="exactly_once"), "files": files}

    def hold_back(self, sinks=None):
        self.pipeline(sinks or self.sinks, script=HOLDS_TENTH)
        self.produce(numbered(0, 100))
        self.catch_up()
        self.pipeline(sinks or self.sinks)

    def replay(self, *flags, status=0):
        return self.report("dlq replay", "--execute", *flags, status=status)["results"]

    def reset(self, to, *flags):
        self.penstock("offsets reset", "--to", to, *flags, "--execute")

    def empty_the_sinks(self):
        self.sql("TRUNCATE t")
        for file in self.folder.glob("out/*.jsonl"):
            file.unlink()

    def assert_both_have(self, numbers):
        self.assertEqual((self.rows(), self.written("out/*.jsonl")), (numbers, numbers))

    def test_after_a_crash_each_sink_gets_what_it_lacks(self):
        self.sql("ALTER TABLE t RENAME TO away")
        self.pipeline(self.sinks, script=HOLDS_TENTH)
        member = self.member()
        self.produce(numbered(0, 100))
        eventually(lambda: len(self.written("out/*.jsonl")) == 90)
        member.kill()
        self.sql("ALTER TABLE away RENAME TO t")
        self.pipeline(self.sinks)
        self.catch_up()
        self.assertEqual((len(self.rows()), len(self.written("out/*.jsonl"))), (100, 90))
        self.assertEqual(self.replay(), {"delivered": 10})
        self.assert_both_have(ALL)

    def test_after_a_reset(self):
        self.hold_back()
        self.empty_the_sinks()
        self.reset("earliest")
        self.catch_up()
        # It is not a dead letter again either.
        self.pipeline(self.sinks, script=HOLDS_TENTH)
        self.assertEqual(self.replay(), {"present": 10})
        self.pipeline(self.sinks)
        self.assertIn("had the record already", self.penstock("dlq replay", "--again", "--execute"))
        self.assert_both_have(ALL)

    def test_after_a_reset_that_keeps_the_sinks(self):
        self.hold_back()
        self.reset("earliest", "--sinks", "keep")
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 10})
        self.assert_both_have(ALL)

    def test_records_that_a_reset_has_skipped_are_lacking(self):
        self.hold_back()
        self.empty_the_sinks()
        self.reset("earliest")
        self.reset("70")
        self.reset("50")
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 5, "present": 5})
        self.assert_both_have([3, 13, 23, 33, 43, *range(50, 100)])

    def test_a_part_that_failed_again_is_the_only_one_lacking(self):
        self.hold_back()
        self.empty_the_sinks()
        self.reset("earliest")
        steps = [
            {"script": f"return function(record) local value = record.value {body} end"}
            for body in (SPLITS, "if value.n == 7 then reject('held') end")
        ]
        self.pipeline(self.sinks, transforms=steps)
        self.catch_up()
        self.pipeline(self.sinks, transforms=steps[:1])
        self.assertEqual(self.replay(), {"delivered": 2, "present": 9})
        self.assert_both_have(list(range(200)))

    def test_a_sink_that_was_added_later_lacks_them(self):
        self.hold_back(FILE)
        self.pipeline(FILE | self.sinks)
        self.produce(numbered(100, 101))
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 10})
        self.assert_both_have([*range(3, 100, 10), 100])

    def recreate_topic(self):
        ADMIN.delete_topics([self.topic])[self.topic].result()

        def is_made_anew():
            try:
                return self.create_topic(self.topic)
            except KafkaException:
                return False

        eventually(is_made_anew)

    def test_the_letters_of_an_earlier_topic_are_lacking_after_a_reset(self):
        self.hold_back()
        self.recreate_topic()
        self.empty_the_sinks()
        self.reset("earliest")
        self.produce(numbered(100, 200))
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 10})
        self.assert_both_have([*range(3, 100, 10), *range(100, 200)])

    def test_the_letters_of_an_earlier_topic_are_lacking_even_after_a_failed_replay(self):
        sinks = {"db": self.sinks["db"]}
        self.hold_back(sinks)
        self.recreate_topic()
        self.sql("DELETE FROM penstock_offsets; TRUNCATE t")
        self.reset("earliest")
        self.produce(numbered(100, 200))
        self.catch_up()
        self.pipeline(sinks, script=HOLDS_TENTH)
        self.assertEqual(self.replay(status=1), {"failed": 10})
        self.pipeline(sinks)
        self.assertEqual(self.replay(), {"delivered": 10})
        self.assertEqual(self.rows(), [*range(3, 100, 10), *range(100, 200)])

    def test_an_owner_that_stored_no_gaps_is_noticed(self):
        self.hold_back()
        # As an earlier release leaves them.
        self.sql("UPDATE penstock_offsets SET fence = fence + 1")
        self.sql("DELETE FROM penstock_gaps WHERE first_offset >= 0")
        [state] = self.folder.glob("out/.penstock/*/*/*/.state")
        fields = json.loads(state.read_text())
        state.write_text(json.dumps({key: fields[key] for key in fields if "gaps" not in key}))
        for gaps in state.parent.glob("*.gaps.v1"):
            gaps.unlink()
        self.assertEqual(
            self.replay("--id", self.report("dlq list")["letters"][0]["id"]), {"delivered": 1}
        )
        self.produce(numbered(100, 101))
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 9})
        self.assert_both_have(list(range(101)))

    def test_a_role_without_the_right_to_the_table_goes_on_and_is_told(self):
        self.pipeline({"db": self.sinks["db"]}, source={"group": f"{self.name}.first"})
        self.produce(numbered(0, 1))
        self.catch_up()
        self.sql(
            f"TRUNCATE t; DROP TABLE penstock_gaps; CREATE ROLE {self.name} LOGIN;"
            f"GRANT USAGE ON SCHEMA {self.name} TO {self.name};"
            f"GRANT SELECT, INSERT, UPDATE ON t, penstock_offsets TO {self.name}"
        )
        user = POSTGRES.split("//")[1].split("@")[0]
        sink = self.sinks["db"] | {"url": self.url.replace(f"//{user}@", f"//{self.name}@")}
        self.pipeline({"db": sink}, script=HOLDS_TENTH)
        self.produce(numbered(1, 100))
        self.assertIn("cannot make or use table", self.catch_up())
        self.pipeline({"db": self.sinks["db"]})
        self.assertEqual((self.replay(), self.rows()), ({"delivered": 10}, ALL))

    def test_an_at_least_once_sink_beside_them_still_gets_the_record(self):
        receiver = Receiver()
        self.hold_back()
        self.empty_the_sinks()
        self.reset("earliest")
        self.catch_up()
        self.pipeline(self.sinks | {"service": {"type": "http", "url": receiver.url}})
        self.assertEqual((self.replay(), len(receiver.bodies)), ({"delivered": 10}, 10))
        self.assert_both_have(ALL)

    def test_a_transactional_topic(self):
        def relay(topic):
            self.create_topic(topic)
            return {"out": {"type": "kafka", "topic": topic, "delivery": "exactly_once"}}

        self.hold_back(relay(f"{self.name}.first"))
        self.reset("50")
        self.pipeline(relay(f"{self.name}.second"))
        self.assertEqual(self.replay(status=1), {"delivered": 5})
        self.catch_up()
        self.assertEqual(self.replay(), {"present": 5})
        self.assertEqual(self.replay("--again"), {"present": 10})
        records = self.consume(f"{self.name}.second")
        self.assertEqual(
            sorted(json.loads(each["payload"])["n"] for each in records),
            [3, 13, 23, 33, 43, *range(50, 100)],
        )
