"""A replay never undoes newer data."""

import os
import random

from confluent_kafka import TopicPartition

from .rig import ADMIN
from .topics import TopicRig

SEED = int(os.environ.get("PENSTOCK_TEST_SEED", "1"))
TABLE = "CREATE TABLE t (id int PRIMARY KEY, a int, b int, v int)"
ROWS = "SELECT id, a, b FROM t ORDER BY id"
REFUSES = "if value and value.bad then reject('bad') end"


class Superseded(TopicRig):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.sql(TABLE)

    def mirror(self, script=None, **settings):
        sink = self.table(**{"mode": "upsert", "tombstones": "delete"} | settings)
        self.pipeline({"db": sink}, script=script)

    def run_and_mend(self, records, **settings):
        self.send(records)
        self.mirror(REFUSES, **settings)
        self.catch_up()
        self.mirror(**settings)

    def test_rows_go_by_their_own_key_and_the_flag_writes_them_after_all(self):
        self.run_and_mend(
            [
                ("x", {"id": 1, "a": 1, "bad": True}),
                ("y", {"id": "1", "a": 2}),
                ("x", {"id": 2, "a": 1, "bad": True}),
                (2, None),
                ("x", {"id": 3, "a": 1, "bad": True}),
                ("x", {"id": 4, "a": 2}),
            ],
            delivery="exactly_once",
        )
        self.assertIn("Superseded: 2 dead letters would be left out", self.penstock("dlq replay"))
        self.assertEqual(
            self.report("dlq replay", "--execute")["results"], {"delivered": 1, "superseded": 2}
        )
        self.assertEqual(self.sql(ROWS), ["1|2|", "3|1|", "4|2|"])
        self.assertEqual(self.report("dlq list", "--pending")["total"], 0)
        self.assertEqual(self.penstock("dlq list").count(" superseded "), 2)
        self.assertEqual(
            self.report("dlq replay", "--superseded", "--execute")["results"], {"delivered": 2}
        )
        self.assertEqual(self.sql(ROWS), ["1|1|", "2|1|", "3|1|", "4|2|"])

    def test_replays_in_any_order_end_as_if_nothing_had_failed(self):
        chance, records, rows = random.Random(SEED), [], {}
        for n in range(600):
            key = chance.randrange(60)
            value = {"id": key, "v": n} | {c: n for c in "ab" if chance.random() < 0.6}
            if chance.random() < 0.1:
                value = None
                rows.pop(key, None)
            else:
                rows[key] = rows.get(key, {}) | value
                value["bad"] = chance.random() < 0.5
            records.append((key, value))
        expected = [
            f"{key}|{row.get('a', '')}|{row.get('b', '')}" for key, row in sorted(rows.items())
        ]
        for settings in ({}, {"version": "v", "delivery": "exactly_once"}):
            with self.subTest(settings):
                self.setUp()
                self.run_and_mend(records, **settings)
                ids = [each["headers"]["dlq.id"] for each in self.consume(self.dlq)]
                for some in (chance.sample(ids, 80), chance.sample(ids, 80)):
                    self.report("dlq replay", "--id", ",".join(some), "--execute")
                self.report("dlq replay", "--execute")
                self.assertEqual(self.sql(ROWS), expected)

    def test_a_value_that_the_table_refuses_needs_no_mending_once_it_is_replaced(self):
        self.sql("CREATE TABLE lines (id int, n int)")
        children = [{"table": "lines", "rows": "value.lines", "parent": {"id": "id"}}]
        self.send(
            [
                (1, {"id": 1, "a": "one", "b": 1, "lines": [{"n": 1}]}),
                (1, {"id": 1, "a": 2, "lines": [{"n": 2}]}),
                (2, {"id": 2, "a": "one", "lines": [{"n": 3}]}),
                (2, {"id": 2, "a": 2}),
            ]
        )
        self.mirror(children=children)
        self.catch_up()
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 2})
        self.assertEqual((self.sql(ROWS), self.rows("lines")), (["1|2|1", "2|2|"], [2, 3]))

    def test_a_later_record_with_a_lower_version_supersedes_nothing(self):
        records = [(1, {"id": 1, "a": 1, "v": 10, "bad": True}), (1, {"id": 1, "a": 2, "v": 9})]
        self.run_and_mend(records, version="v")
        self.report("dlq replay", "--execute")
        self.assertEqual(self.sql(ROWS), ["1|1|"])

    def test_a_written_record_that_the_mended_file_refuses_may_be_a_newer_row(self):
        self.run_and_mend([(1, {"id": 1, "a": "1x"}), (1, {"id": 1, "a": 2})])
        self.mirror("value.a = value.a:match('%d+')")
        self.assertIn(
            "fails under this pipeline", self.penstock("dlq replay", "--execute", status=1)
        )
        self.mirror("value.a = tostring(value.a):match('%d+')")
        self.assertEqual(self.report("dlq replay", "--execute")["superseded"], 1)
        self.assertEqual(self.sql(ROWS), ["1|2|"])

    def test_a_letter_stays_pending_where_that_cannot_be_known(self):
        self.run_and_mend([(1, {"id": 1, "a": 1, "bad": True}), (2, {"id": 2})])
        self.send([(1, {"id": 1, "b": 2})])
        self.assertIn("not yet committed", self.penstock("dlq replay", "--execute", status=1))
        self.catch_up()
        for future in ADMIN.delete_records([TopicPartition(self.topic, 0, 2)]).values():
            future.result()
        self.assertIn("are not in the topic", self.penstock("dlq replay", "--execute", status=1))
        self.recreate()
        self.send([(2, {"id": 2})] * 3)
        self.assertIn("are not in the topic", self.penstock("dlq replay", "--execute", status=1))
        self.report("dlq replay", "--superseded", "--execute")
        self.assertEqual(self.sql(ROWS), ["1|1|2", "2||"])
