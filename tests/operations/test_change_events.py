"""Change events that the real Debezium of tests/interop does not send, written as its manual says."""

import json
import time

from .rig import Rig, producer

MIRROR = {"mode": "upsert", "tombstones": "delete"}


def event(op, position=None, **row):
    value = {"op": op, "after": row or None, "source": {"connector": "postgresql", "lsn": position}}
    return {"n": row["n"]} if row else None, value


def described(key, value, *fields):
    schema = {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": fields}]}
    return key, {"schema": schema, "payload": value}


class ChangeRig(Rig):
    def mirror(self, params=None, source=None, **settings):
        step = {"use": "unwrap_debezium", "params": params or {"truncates": "apply"}}
        self.pipeline({"db": self.table(**MIRROR | settings)}, transforms=[step], source=source)


class Truncates(ChangeRig):
    def test_rows_of_other_partitions_go_by_their_positions(self):
        self.mirror(create=True, source_position="at")
        self.send([event("c", 1, n=1), event("c", 20, n=20)], partition=1)
        self.catch_up()
        self.send([event("c", 2, n=2), event("t", 10), event("c", 11, n=11)])
        self.catch_up()
        self.send([event("c", 3, n=3), event("c", 21, n=21), event("c", n=22)], partition=1)
        self.catch_up()
        self.assertEqual(self.rows(), [11, 20, 21])
        self.assertRegex(str(self.letters()), "missing_value.*source_position")

        # After a failover, the source's positions begin anew.
        client = producer()
        key, value = map(json.dumps, event("c", 4, n=4))
        client.produce(self.topic, value, key, 1, timestamp=int(time.time() + 60) * 1000)
        client.flush(60)
        self.catch_up()
        self.assertEqual(self.rows(), [4, 11, 20, 21])

    def test_a_truncate_that_comes_before_its_table_is_remembered(self):
        self.mirror(create=True, source_position="at", delivery="exactly_once")
        self.send([event("t", 10)])
        self.catch_up()
        self.send([event("c", 1, n=1), event("c", 11, n=11)], partition=1)
        self.catch_up()
        self.assertEqual(self.rows(), [11])

    def test_without_positions_it_needs_one_partition(self):
        records = [event("c", n=1), event("t"), event("c", n=2)]
        self.mirror(create=True)
        self.send(records)
        self.catch_up()
        self.assertEqual(self.rows(), [1, 2])
        self.assertRegex(str(self.letters()), "truncate.*source_position")

        self.partitions = 1
        self.setUp()
        self.mirror(create=True)
        self.send(records)
        self.catch_up()
        self.assertEqual((self.rows(), self.letters()), ([2], []))

    def test_it_is_refused_where_it_could_remove_rows_that_must_stay(self):
        self.sql("CREATE TABLE t (n int PRIMARY KEY, at bigint); INSERT INTO t VALUES (1), (2)")
        self.send([event("t", 10)])
        self.mirror(source_position="at", deduplicate={"id": "value.n"})
        self.catch_up()
        self.mirror(source_position="at", source={"topics": f"^{self.topic}"})
        self.report("dlq replay", "--execute", status=1)
        self.mirror(source_position="at")
        self.report("dlq replay", "--execute", status=1)
        self.assertRegex(str(self.letters()), "deduplicate.*other topics.*have no position")
        self.sql("UPDATE t SET at = (n - 1) * 20")
        self.report("dlq replay", "--execute")
        self.assertEqual(self.rows(), [2])

    def test_the_position_overwrites_nothing(self):
        self.sql("CREATE TABLE t (n int PRIMARY KEY, at bigint)")
        self.send([event("c", 10, n=1, at=5)])
        for column in ("n", "at"):
            self.mirror(source_position=column)
            self.assertIn("would overwrite", self.penstock("check", status=1))

    def test_a_replay_respects_the_order_of_rows_and_truncates(self):
        self.partitions = 1
        self.setUp()
        self.sql("CREATE TABLE t (n int PRIMARY KEY CONSTRAINT small CHECK (n < 5))")
        self.mirror()
        self.send([event("c", n=7), event("t")])
        self.catch_up()
        self.mirror({"truncates": "reject"})
        self.send([event("t"), event("c", n=1)])
        self.catch_up()
        self.mirror()
        self.sql("ALTER TABLE t DROP CONSTRAINT small")
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"superseded": 2})
        self.assertEqual(self.rows(), [1])


class Values(ChangeRig):
    partitions = 1

    def test_oracles_and_sql_servers_types_and_the_other_modes(self):
        cases = [
            ("double", "io.debezium.time.MicroDuration", 9.05e7, "interval", "00:01:30.5"),
            ("int64", "io.debezium.time.NanoDuration", -1_500_000, "interval", "-00:00:00.0015"),
            (
                "string",
                "io.debezium.time.Interval",
                "P1Y2M3DT4H5M6.5S",
                "interval",
                "1 year 2 mons 3 days 04:05:06.5",
            ),
            ("int64", "io.debezium.time.NanoTime", 45_296_123_456_700, "time", "12:34:56.123457"),
            (
                "int64",
                "io.debezium.time.NanoTimestamp",
                1_000_000_100,
                "timestamp",
                "1970-01-01 00:00:01",
            ),
            ("int64", "io.debezium.time.NanoTimestamp", 2**63 - 1, "timestamp", "infinity"),
            ("int32", "io.debezium.time.Date", -2_147_472_692, "date", "infinity"),
            (
                "string",
                "io.debezium.time.ZonedTimestamp",
                "2026-03-15T18:42:42.1+02:00",
                "timestamptz",
                "2026-03-15 16:42:42.1+00",
            ),
            ("string", "io.debezium.time.IsoDate", "0000-02-29Z", "date", "0001-02-29 BC"),
            ("string", "io.debezium.time.IsoTime", "12:34:56Z", "time", "12:34:56"),
            ("int32", "org.apache.kafka.connect.data.Date", -1, "date", "1969-12-31"),
            ("int32", "org.apache.kafka.connect.data.Time", 1500, "time", "00:00:01.5"),
            (
                "int64",
                "org.apache.kafka.connect.data.Timestamp",
                1500,
                "timestamp",
                "1970-01-01 00:00:01.5",
            ),
            ("double", None, 1.5, "float8", "1.5"),
        ]
        fields = [
            {"field": f"c{i}", "type": case[0], "name": case[1]} for i, case in enumerate(cases)
        ]
        row = {f"c{i}": case[2] for i, case in enumerate(cases)}
        empty = dict.fromkeys(row)
        self.send([described(*event("c", n=0, **empty), *fields)])
        self.mirror(create=True)
        self.catch_up()
        self.send([described(*event("c", n=1, **row), *fields)])
        self.catch_up()
        tests = (f"pg_typeof(c{i}) = '{case[3]}'::regtype, c{i}" for i, case in enumerate(cases))
        found = self.sql(f"SET timezone = 'UTC'; SELECT {', '.join(tests)} FROM t WHERE n = 1")
        self.assertEqual(found, ["|".join(f"t|{case[4]}" for case in cases)])

    def test_what_an_event_does_not_explain_is_refused_with_the_setting(self):
        self.sql(
            "CREATE TABLE t (n int PRIMARY KEY, price numeric, raw bytea, at timestamp, clock time, span interval, day date)"
        )
        unclear = [
            ({"price": "B8Y="}, "decimal.handling.mode=string"),
            ({"raw": "00ff"}, "binary.handling.mode=bytes"),
            ({"at": 1_773_600_162_123_456}, "time.precision.mode=isostring"),
            ({"clock": 120_000}, "time.precision.mode=isostring"),
            ({"span": 90_500_000}, "interval.handling.mode=string"),
        ]
        self.send(event("c", n=0, **row) for row, _ in unclear)
        self.send(
            [
                event("c", n=1, price={"scale": 3, "value": "BeE="}, day=-165),
                event("c", n=2, price="NEGATIVE_INFINITY"),
            ]
        )
        self.mirror()
        self.catch_up()
        for (kind, message), (_, setting) in zip(self.letters(), unclear, strict=True):
            self.assertEqual(kind, "undeclared_value")
            self.assertIn(setting, message)
        self.assertEqual(
            self.sql("SELECT price, day FROM t ORDER BY n"), ["1.505|1969-07-20", "-Infinity|"]
        )

    def test_mongodbs_documents_are_plain_and_their_deletes_work(self):
        def change(op, oid, document=None, **more):
            name = {"$oid": oid * 24}
            after = document and json.dumps({"_id": name} | document)
            value = {"op": op, "after": after, "source": {"connector": "mongodb"}} | more
            return {"id": json.dumps(name)}, value

        document = {
            "big": {"$numberLong": "9007199254740993"},
            "at": {"$date": 1_773_600_162_123},
            "lines": [{"price": {"$numberDecimal": "19.90"}}],
            "raw": {"$binary": "AP8=", "$type": "00"},
            "gone": 1,
        }
        kept = {name: value for name, value in document.items() if name != "gone"}
        deleted = change("d", "b")
        self.send(
            [
                change("c", "a", document),
                change("c", "b", document),
                change("u", "a", kept, updateDescription={"removedFields": ["gone"]}),
                deleted,
                (deleted[0], None),
            ]
        )
        self.mirror(create=True)
        self.catch_up()
        found = self.sql("SET timezone = 'UTC'; SELECT _id, big, at, lines, raw, gone FROM t")
        row = "a" * 24 + '|9007199254740993|2026-03-15 18:42:42.123+00|[{"price": 19.90}]|\\x00ff|'
        self.assertEqual((found, self.letters()), ([row], []))

    def test_a_key_of_any_type_deletes_its_row(self):
        fields = [
            {"field": "raw", "type": "bytes"},
            {"field": "theDay", "type": "int32", "name": "io.debezium.time.Date"},
        ]
        for raw, op in (("AP8=", "c"), ("AQ==", "c"), ("AP8=", "d")):
            row = {"raw": raw, "theDay": 1}
            key = {"schema": {"type": "struct", "fields": fields}, "payload": row}
            self.send([described(key, {"op": op, "after": row if op == "c" else None}, *fields)])
        self.send([(None, {"op": "c", "after": {"raw": None}})], partition=0)
        self.mirror(create=True, names="snake_case")
        self.catch_up()
        self.assertEqual(self.sql("SELECT raw, the_day FROM t"), ["\\x01|1970-01-02"])
