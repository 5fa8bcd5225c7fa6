"""Iceberg tables as pyiceberg and Apache's Java library read them."""

import datetime
import json
import os
import subprocess
import uuid
from decimal import Decimal

import duckdb
import pyarrow
import yaml
from pyiceberg import transforms
from pyiceberg import types as t
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from ..operations.manual import blocks
from ..operations.rig import BROKERS, PROGRAM, numbered, producer
from ..operations.tables import TableRig

UTC = datetime.UTC
ID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
MOMENT = datetime.datetime(2017, 11, 16, 22, 31, 8, 123456)

# A column's type, a record's value, and what pyiceberg and Java make of it.
SCALARS = {
    "flag": (t.BooleanType(), True, True, True),
    "small": (t.IntegerType(), -34, -34, -34),
    "large": (t.LongType(), 2**62, 2**62, 2**62),
    "single": (t.FloatType(), 1.5, 1.5, 1.5),
    "double": (t.DoubleType(), -0.1, -0.1, -0.1),
    "price": (t.DecimalType(9, 2), 14.2, Decimal("14.20"), "14.20"),
    "total": (t.DecimalType(18, 2), "-14.2", Decimal("-14.20"), "-14.20"),
    "huge": (t.DecimalType(30, 1), -(10**25), Decimal(-(10**25)), f"-{10**25}.0"),
    "day": (t.DateType(), "2017-11-16", MOMENT.date(), "2017-11-16"),
    "clock": (t.TimeType(), "22:31:08.123456", MOMENT.time(), "22:31:08.123456"),
    "local": (t.TimestampType(), MOMENT.isoformat(), MOMENT, MOMENT.isoformat()),
    "zoned": (
        t.TimestamptzType(),
        "2017-11-16T14:31:08.123456-08:00",
        MOMENT.replace(tzinfo=UTC),
        MOMENT.isoformat() + "Z",
    ),
    "text": (t.StringType(), "ü" * 50, "ü" * 50, "ü" * 50),
    "id": (t.UUIDType(), ID, uuid.UUID(ID), ID),
    "code": (t.FixedType(3), "abc", b"abc", "616263"),
    "blob": (t.BinaryType(), "\x00\x01", b"\x00\x01", "0001"),
}


def schema_of(columns, required=()):
    fields = ({"n": t.LongType()} | columns).items()
    return Schema(
        *(
            t.NestedField(place + 1, name, kind, required=name in required)
            for place, (name, kind) in enumerate(fields)
        )
    )


def spec_of(schema, pairs):
    return PartitionSpec(
        *(
            PartitionField(schema.find_field(column).field_id, 1000 + place, transform, f"p{place}")
            for place, (column, transform) in enumerate(pairs)
        )
    )


class Tables(TableRig):
    partitions = 1

    def java_rows(self, **arguments):
        return sorted(self.java("scan", **arguments)["rows"], key=lambda row: row["n"])

    def types(self):
        return {each.name: str(each.field_type) for each in self.load().schema().fields}

    def partition_values(self):
        return [list(task.file.partition) for task in self.load().scan().plan_files()]

    def test_both_readers_agree_on_every_type(self):
        point = t.StructType(t.NestedField(110, "x", t.IntegerType(), required=True))
        line = t.StructType(
            t.NestedField(101, "sku", t.StringType(), required=True),
            t.NestedField(102, "sizes", t.ListType(103, t.IntegerType(), element_required=True)),
        )
        nested = {
            "lines": t.ListType(100, line, element_required=False),
            "counts": t.MapType(104, t.IntegerType(), 105, t.LongType(), value_required=False),
            "names": t.MapType(106, point, 107, t.StringType(), value_required=True),
            "owner": t.StructType(t.NestedField(108, "name", t.StringType())),
        }
        scalars = {name: each[0] for name, each in SCALARS.items()}
        self.create(schema_of(scalars | nested, required=["n", "owner"]))
        lines = [{"sku": "a", "sizes": [1, 2]}, None, {"sku": "b", "sizes": []}]
        full = {"n": 0, "lines": lines, "owner": {"name": "Ann"}}
        maps = {"counts": {"7": 8, "9": None}, "names": [{"key": {"x": 1}, "value": "one"}]}
        self.produce(
            [
                full | maps | {name: each[1] for name, each in SCALARS.items()},
                {"n": 1, "owner": {}},
                {"owner": {}},
                {"n": 3, "owner": {}, "lines": [{"sizes": [1]}]},
                {"n": 4, "owner": {}, "code": "abcd"},
                {"n": 5, "owner": {}, "small": 2**31},
            ]
        )
        self.lake_pipeline({"create": False})
        self.catch_up()

        empty = dict.fromkeys([*scalars, *nested]) | {"n": 1, "owner": {"name": None}}
        by_python = {"counts": [(7, 8), (9, None)], "names": [({"x": 1}, "one")]}
        by_python |= {name: each[2] for name, each in SCALARS.items()}
        rows = self.read()
        # pyiceberg gives [] for a list of structs that is null, whoever has written it.
        self.assertEqual([rows[0], rows[1] | {"lines": None}], [full | by_python, empty])
        by_java = {"counts": [[7, 8], [9, None]], "names": [[{"x": 1}, "one"]]}
        by_java |= {name: each[3] for name, each in SCALARS.items()}
        self.assertEqual(self.java_rows(), [full | by_java, empty])
        self.assertEqual(
            [(kind, message.split('"')[1]) for kind, message in self.letters()],
            [
                ("missing_value", "n"),
                ("missing_value", "lines[].sku"),
                ("type_mismatch", "code"),
                ("type_mismatch", "small"),
            ],
        )

    def test_bucket_values_match_the_specifications_examples(self):
        examples = {
            "a": (t.IntegerType(), 34, 2017239379),
            "b": (t.LongType(), 34, 2017239379),
            "c": (t.DecimalType(9, 2), "14.20", -500754589),
            "d": (t.DateType(), "2017-11-16", -653330422),
            "e": (t.TimeType(), "22:31:08", -662762989),
            "f": (t.TimestampType(), "2017-11-16T22:31:08", -2047944441),
            "g": (t.TimestamptzType(), "2017-11-16T14:31:08.000001-08:00", -1207196810),
            "h": (t.StringType(), "iceberg", 1210000089),
            "i": (t.UUIDType(), ID, 1488055340),
            "j": (t.FixedType(4), "\x00\x01\x02\x03", -188683207),
            "k": (t.BinaryType(), "\x00\x01\x02\x03", -188683207),
        }
        most = 2**31 - 1
        schema = schema_of({name: each[0] for name, each in examples.items()})
        pairs = [(name, transforms.BucketTransform(most)) for name in examples]
        self.create(schema, partition_spec=spec_of(schema, pairs))
        self.produce([{"n": 0} | {name: each[1] for name, each in examples.items()}])
        self.lake_pipeline()
        self.catch_up()
        self.assertEqual(self.partition_values(), [[each[2] & most for each in examples.values()]])

    def test_every_transform_gives_what_pyiceberg_computes(self):
        kinds = {name: each[0] for name, each in SCALARS.items()}
        kinds |= {"early": t.TimestamptzType(), "first": t.DateType(), "last": t.TimestampType()}
        # Java 1.10 cannot read a manifest with a partition value of the type fixed.
        whole = [name for name in SCALARS if name != "code"]
        pairs = [(name, transforms.IdentityTransform()) for name in whole]
        pairs += [
            (name, transforms.TruncateTransform(7))
            for name in ("small", "large", "price", "total", "huge", "text", "blob")
        ]
        pairs += [
            ("first", transforms.YearTransform()),
            ("last", transforms.MonthTransform()),
            ("zoned", transforms.DayTransform()),
            ("early", transforms.HourTransform()),
            ("n", transforms.VoidTransform()),
        ]
        schema = schema_of(kinds)
        self.create(schema, partition_spec=spec_of(schema, pairs))
        before_1970 = {
            "early": "1969-12-31T23:59:59.999999Z",
            "first": "1969-12-31",
            "last": "1968-02-29T00:00:00",
        }
        self.produce(
            [{"n": 0} | {name: each[1] for name, each in SCALARS.items()} | before_1970, {"n": 1}]
        )
        self.lake_pipeline()
        self.catch_up()

        written, empty = sorted(self.partition_values(), key=lambda values: values[0] is None)
        self.assertEqual(empty, [None] * len(pairs))
        self.assertEqual(written[-5:], [-1, -23, 17486, -1, None])
        by_column = dict(zip(whole, written, strict=False))
        for (name, transform), value in list(zip(pairs, written, strict=True))[len(whole) : -5]:
            self.assertEqual(value, transform.transform(kinds[name])(by_column[name]), name)
        # Java takes the values of identity partitions from the manifest.
        row = self.java_rows()[0]
        self.assertEqual(
            {name: row[name] for name in SCALARS}, {k: v[3] for k, v in SCALARS.items()}
        )

    def test_both_readers_prune_by_partition_and_by_statistics(self):
        sink = {
            "schema": {
                "n": "long",
                "at": "timestamp",
                "who": {"id": "int"},
                "cost": "decimal(20,2)",
            },
            "partition_by": ["days(at)", "bucket(2, who.id)"],
        }
        self.lake_pipeline(sink)
        for first in (0, 60):
            self.produce(
                {"n": n, "at": f"2026-03-1{n % 3}T08:00:00Z", "who": {"id": n}, "cost": n - 80}
                for n in range(first, first + 60)
            )
            self.catch_up()
        self.assertEqual(len(self.partition_values()), 12)
        for term, operator, value, wanted, most_files in (
            ("at", "gt-eq", "2026-03-12T00:00:00+00:00", range(2, 120, 3), 4),
            ("who.id", "eq", 7, [7], 3),
            ("n", "gt-eq", 60, range(60, 120), 6),
            ("cost", "gt-eq", "-20.00", range(60, 120), 6),
        ):
            with self.subTest(term):
                literal = repr(value) if term == "at" else value
                scan = self.load().scan(f"{term} {'==' if operator == 'eq' else '>='} {literal}")
                self.assertEqual(sorted(scan.to_arrow()["n"].to_pylist()), list(wanted))
                found = self.java("scan", filter={"type": operator, "term": term, "value": value})
                self.assertEqual(sorted(row["n"] for row in found["rows"]), list(wanted))
                self.assertEqual(len(list(scan.plan_files())), len(found["files"]))
                self.assertLessEqual(len(found["files"]), most_files)

    def test_json_without_a_schema_gets_real_types_and_later_fields_become_columns(self):
        self.lake_pipeline({"partition_by": ["day(at)"]})
        first = {"at": "2026-03-15T08:00:00Z", "items": [{"sku": "a"}], "later": None}
        self.produce(
            [first | {"n": 0, "price": 20, "any": 20}, {"n": 1, "price": 19.9, "any": "n/a"}]
        )
        self.catch_up()
        self.produce(
            [
                {
                    "n": 2,
                    "items": [None, {"sku": "b", "qty": 2}],
                    "later": "2026-03-16",
                    "tags": [],
                },
                {"n": 3, "price": "n/a", "unseen": 1},
                {"n": 4, "Price": 1},
                {"n": 5, "any": {"a": [1]}, "tags": None},
            ]
        )
        log = self.catch_up()
        types = self.types()
        self.assertRegex(
            types.pop("items"), r"list<struct<\d+: sku: .* string, \d+: qty: .* long>>"
        )
        expected = {"at": "timestamptz", "n": "long", "price": "double", "any": "string"}
        self.assertEqual(types, expected | {"later": "date"})
        self.assertIn('field "tags" is left out', log)
        self.assertEqual(
            [(row["n"], row["price"], row["any"], row["items"]) for row in self.java_rows()],
            [
                (0, 20, "20", [{"sku": "a", "qty": None}]),
                (1, 19.9, '"n/a"', None),
                (2, None, None, [None, {"sku": "b", "qty": 2}]),
                (5, None, '{"a": [1]}', None),
            ],
        )
        self.assertEqual(self.numbers(), [0, 1, 2, 5])
        self.assertEqual(
            sorted((kind, message.split('"')[1]) for kind, message in self.letters()),
            [("invalid_field_name", "Price"), ("type_mismatch", "price")],
        )

    def test_add_columns_promotes_and_the_default_ignores(self):
        inner = t.StructType(t.NestedField(9, "size", t.FloatType()))
        columns = {"count": t.IntegerType(), "cost": t.DecimalType(4, 2), "box": inner}
        self.create(schema_of(columns))
        wide = {"count": 2**40, "cost": 12345.5, "box": {"size": 0.123456789, "colour": "red"}}
        self.produce(
            [{"n": 0, "count": 1, "cost": 1, "box": {"size": 1}, "more": 1}, {"n": 1} | wide]
        )
        self.lake_pipeline()
        self.assertIn("fields ignored 1", self.catch_up())
        self.assertIn("set unknown_fields: add_columns", self.letters()[0][1])
        self.lake_pipeline({"unknown_fields": "add_columns"})
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 1})
        self.assertEqual(self.types()["cost"], "decimal(38, 2)")
        old = {"n": 0, "count": 1, "cost": 1, "box": {"size": 1, "colour": None}}
        self.assertEqual(self.read(), [old, {"n": 1} | wide])
        self.assertEqual([row["cost"] for row in self.java_rows()], ["1.00", "12345.50"])

        self.produce([{"n": 2, "more": 1}])
        self.lake_pipeline({"unknown_fields": "reject"})
        self.catch_up()
        self.assertEqual(self.letters()[1][0], "unknown_field")

    def test_two_versions_interleaved_share_a_file(self):
        self.produce({"n": n} | ({"old": 1} if n % 2 else {"new": "a"}) for n in range(30_000))
        self.lake_pipeline({"commit_every": "1h"})
        self.catch_up()
        self.assertEqual((len(self.partition_values()), len(self.read())), (1, 30_000))

    def test_a_table_that_cannot_be_written_is_refused_before_any_record_is_read(self):
        self.produce(numbered(0, 5))
        self.create(pyarrow.schema([("n", pyarrow.int64())]))
        self.lake_pipeline()
        spec = {"source-id": 1, "field-id": 1000, "name": "p", "transform": "zorder"}
        for change, said in (
            ({"format-version": 1}, "format version 1"),
            ({"format-version": 3}, "format version 3"),
            ({"partition-specs": [{"spec-id": 0, "fields": [spec]}]}, "unknown transform zorder"),
            ({"location": "gs://bucket/table"}, "gs://bucket/table"),
        ):

            def altered(request, change=change):
                status, headers, body = self.gate.forward(request)
                answer = json.loads(body)
                answer.get("metadata", {}).update(change)
                return status, headers, json.dumps(answer).encode()

            self.gate.intercept = altered
            self.assertIn(said, self.penstock("run", status=1))
            self.assertIn(said, self.penstock("check", status=1))
        self.assertEqual((self.group.committed(), self.load().snapshots()), (0, []))

    def test_check_shows_what_the_table_would_take(self):
        self.produce([{"n": 0, "more": 1}, {"n": "many"}])
        self.lake_pipeline({"create": False})
        self.assertIn("set create: true", self.penstock("check", status=1))
        self.lake_pipeline()
        self.assertIn("will be created", self.penstock("check"))
        self.create(pyarrow.schema([("n", pyarrow.int64())]))
        said = self.penstock("check")
        self.assertIn('1 of 2 sampled records would be dead letters: field "n"', said)
        self.assertIn("no column for more", said)
        self.lake_pipeline({"unknown_fields": "add_columns"})
        self.assertIn("more: long, which will be added", self.penstock("check"))
        self.assertEqual((list(self.types()), self.stored(".avro")), (["n"], set()))


class TablesInSeaweedFS(Tables):
    is_seaweed = True


class Settings(TableRig):
    def test_the_manuals_way_from_a_topic_to_a_table(self):
        self.produce({"n": n, "at": "2026-03-15T08:00:00Z"} for n in range(50))
        (steps,) = blocks("docs/sinks/iceberg.md", "sh")
        places = {"BROKERS": BROKERS, "TOPIC": self.topic, "CATALOG_URL": self.catalog.url}
        subprocess.check_output(
            ["sh", "-ec", steps + "penstock test lake.yaml"],
            cwd=self.folder,
            env=os.environ | places | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
        )
        self.assertEqual(self.numbers("shop.orders"), list(range(50)))
        self.assertIn("at: timestamp", (self.folder / "lake.yaml").read_text())

    def test_the_manuals_change_log_folds_into_a_table(self):
        client = producer()
        for key, status in (("a", "new"), ("b", "new"), ("a", "paid"), ("b", None), ("c", "new")):
            client.produce(self.topic, status and json.dumps({"status": status}), key)
        client.flush(60)
        sink = yaml.safe_load(blocks("docs/sinks/iceberg.md", "yaml")[-1])["changes"]
        self.lake_pipeline(sink | {"catalog": {"url": self.catalog.url}, "table": self.table_name})
        self.catch_up()
        engine = duckdb.connect()
        engine.register("changes", self.load().scan().to_arrow())
        engine.sql(
            "CREATE SCHEMA shop; CREATE TABLE shop.order_changes AS FROM changes; "
            "CREATE TABLE shop.orders AS SELECT 'b' AS id, 'old' AS status"
        )
        engine.sql(blocks("docs/sinks/iceberg.md", "sql")[0] * 2)
        rows = engine.sql("FROM shop.orders ORDER BY id").fetchall()
        self.assertEqual(rows, [("a", "paid"), ("c", "new")])

    def test_preview_needs_no_catalog(self):
        self.produce([{"n": 1}, {"n": "many"}])
        self.lake_pipeline({"schema": {"n": "long"}})
        said = self.penstock("preview")
        self.assertIn("n: long", said)
        self.assertIn("type_mismatch", said)
        self.assertEqual(self.gate.requests, [])

    def test_mistakes_are_named(self):
        catalog = {"url": "http://127.0.0.1:1"}
        for sink, said in (
            ({"table": "orders"}, "needs a namespace"),
            ({"table": "{{ topic }}.orders"}, "may not choose the namespace"),
            ({"partition_by": ["week(at)"]}, "is no way to partition"),
            ({"partition_by": ["day(n)"], "schema": {"n": "long"}}, 'cannot apply day to "n"'),
            ({"partition_by": ["m"], "schema": {"n": "long"}}, "no such column"),
            ({"partition_by": ["n"], "create": False}, "needs create: true"),
            ({"schema": {"at": "timestamp_ns"}}, "no nanoseconds"),
            ({"schema": {"n": "long", "N": "long"}}, "cannot tell from another"),
            ({"catalog": catalog | {"token": "secret", "sigv4": {"service": "glue"}}}, "keep one"),
            ({"catalog": {"url": "http://127.0.0.1:1/v1"}}, "remove it"),
            ({"order": "key"}, "needs order: partition"),
        ):
            self.lake_pipeline(sink)
            self.assertIn(said, self.penstock("validate", status=2))
