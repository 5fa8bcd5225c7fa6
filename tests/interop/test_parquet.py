"""Parquet files as pyarrow, DuckDB and Polars read them."""

import datetime
import json
import os
import random
from decimal import Decimal

import duckdb
import polars
import pyarrow
import pyarrow.parquet

from ..operations.lake import BUCKET, STORE, LakeRig
from ..operations.rig import WATCHED, eventually, fetch, producer
from . import random_rows

READERS = {
    "pyarrow": lambda file: pyarrow.parquet.ParquetFile(file).read(),
    "DuckDB": lambda file: duckdb.sql(f"FROM read_parquet('{file}')").to_arrow_table(),
    "Polars": lambda file: polars.read_parquet(file).to_arrow(),
}


def parquet(folder="out", **settings):
    return {"type": "file", "dir": folder, "format": "parquet"} | settings


class ParquetRig(LakeRig):
    partitions = 1
    uses_bucket = True

    def pipeline(self, sinks, **more):
        if self.uses_bucket:
            place = {"dir": f"{self.dir}/{sinks['out']['dir']}", "s3": {"endpoint": STORE}}
            sinks = {"out": sinks["out"] | place}
        super().pipeline(sinks, **more)

    def files(self, folder="out"):
        """It downloads those in the bucket."""
        for key in super().files():
            file = self.folder / key.removeprefix(f"{self.name}/")
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(BUCKET.read(key))
        return sorted((self.folder / folder).glob("**/*.parquet"))

    def query(self, columns="*"):
        files = f"read_parquet({list(map(str, self.files()))}, union_by_name = true)"
        return duckdb.sql(f"SELECT {columns} FROM {files}").fetchall()

    def only_table(self):
        (file,) = self.files()
        return READERS["pyarrow"](file)

    def letters(self):
        return [
            (each["headers"]["dlq.error.type"], each["headers"]["dlq.error.message"])
            for each in self.consume(self.dlq)
        ]


class Readers(ParquetRig):
    uses_bucket = False

    def test_random_nested_rows_read_back_the_same(self):
        seed = int(os.environ.get("PENSTOCK_SEED", "1"))
        chance = random.Random(seed)
        client, sinks, cases = producer(), {}, {}
        for number in range(32):
            name, is_declared = f"s{number}", number % 4 != 0
            kind = random_rows.make_type(
                chance, random_rows.DECLARED if is_declared else random_rows.INFERRED, 0
            )
            sinks[name] = parquet(
                name,
                when=f'key == "{name}"',
                concurrency=1,
                compression=chance.choice(["zstd", "snappy", "gzip", "none"]),
            )
            sinks[name] |= {"schema": kind} if is_declared else {}
            nulls = chance.choice([0.02, 0.3])
            # The first row has every field, so that each type can be inferred.
            distinct = [
                random_rows.make_value(chance, kind, nulls * (n > 0), True)
                for n in range(chance.choice([2, 9, 300]))
            ]
            rows = distinct + chance.choices(distinct, k=chance.choice([0, 600]))
            rows += [rows[-1]] * chance.choice([0, 70])
            cases[name] = kind, [expected for _, expected in rows]
            for written, _ in rows:
                client.produce(self.topic, written, name)
        self.assertEqual(client.flush(60), 0)
        self.pipeline(sinks, limits={"memory": "1GiB"})
        self.assertIn("dead-lettered 0", self.catch_up())

        for name, (kind, expected) in cases.items():
            for reader, read in READERS.items():
                with self.subTest(seed=seed, sink=name, reader=reader, schema=kind):
                    rows = [row for file in self.files(name) for row in read(file).to_pylist()]
                    self.assertEqual(len(rows), len(expected))
                    for row, wanted in zip(rows, expected, strict=True):
                        self.assertEqual(random_rows.as_expected(row, kind), wanted)

    def test_long_columns_span_pages(self):
        values = [
            {"n": n, "flags": [k % 3 == 0 for k in range(50_001)], "text": f"{n}" * 300_000}
            for n in range(9)
        ]
        self.produce(values)
        self.pipeline({"out": parquet(compression="snappy")})
        self.catch_up()
        for reader, read in READERS.items():
            self.assertTrue(
                [row for file in self.files() for row in read(file).to_pylist()] == values, reader
            )

    def test_filters_skip_row_groups_by_the_statistics(self):
        count = 30_000
        start = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC)

        def row(n):
            at = start + datetime.timedelta(seconds=n)
            return {
                "n": n - 20_000,
                "name": f"é{n:06}",
                "long": f"é{n:06}" + "x" * 70,
                "at": at,
                "price": Decimal(n - 20_000) / 100,
                "weight": n / 4,
            }

        self.produce(json.dumps(row(n), default=str).encode() for n in range(count))
        schema = {
            "n": "long",
            "name": "string",
            "long": "string",
            "at": "timestamp",
            "price": "decimal(30,2)",
            "weight": "double",
        }
        self.pipeline({"out": parquet(schema=schema)}, limits={"memory": "2MiB"})
        self.catch_up()
        (file,) = self.files()
        metadata = pyarrow.parquet.read_metadata(file)
        self.assertGreater(metadata.num_row_groups, 2)

        # A reader that does not skip the other row groups now fails.
        content, first = bytearray(file.read_bytes()), 0
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                if not first <= 19_999 < first + group.num_rows:
                    at = chunk.dictionary_page_offset or chunk.data_page_offset
                    content[at : at + chunk.total_compressed_size] = (
                        b"\xff" * chunk.total_compressed_size
                    )
            first += group.num_rows
        file.write_bytes(content)
        self.assertRaises(OSError, pyarrow.parquet.read_table, file)
        for name, value in row(19_999).items():
            with self.subTest(name):
                found = pyarrow.parquet.read_table(file, filters=[(name, "=", value)])
                self.assertEqual(found["n"].to_pylist(), [-1])
                # These two also look for NaN, which no statistics rule out.
                if name == "weight":
                    continue
                found = duckdb.execute(f"""SELECT n FROM '{file}' WHERE "{name}" = ?""", [value])
                self.assertEqual(found.fetchall(), [(-1,)])
                # Polars does not use a bound that was cut short.
                if name == "long":
                    continue
                column = polars.scan_parquet(file).collect_schema()[name]
                found = polars.scan_parquet(file).filter(
                    polars.col(name) == polars.lit(value, column)
                )
                self.assertEqual(found.collect()["n"].to_list(), [-1])


class Schemas(ParquetRig):
    def test_json_gets_real_types_and_no_value_changes(self):
        first = b'{"price": 20, "mixed": 20, "id": 9007199254740993, "late": null, "list": [], "empty": {}, "when": "2026-03-15"}'
        last = (
            b'{"price": 19.90, "mixed": "n/a", "id": 0.5, "late": "2026-03-15T10:00:00+02:00", "list": [null, {"a": 1}],'
            b' "when": "soon", "new": true, "new": 7, "fine": "2026-03-15T08:00:00.123456789Z", "never": null}'
        )
        self.produce([first] * 1000 + [b'{"mixed": 19.90}', last, b"[1]"])
        self.pipeline({"out": parquet()})
        self.catch_up()
        rows = self.only_table().to_pylist()
        nothing = dict.fromkeys(rows[0])
        self.assertEqual(
            rows[-3:],
            [
                nothing
                | {
                    "price": 20.0,
                    "mixed": "20",
                    "id": Decimal(9007199254740993),
                    "list": [],
                    "empty": "{}",
                    "when": "2026-03-15",
                },
                nothing | {"mixed": "19.90"},
                nothing
                | {
                    "price": 19.9,
                    "mixed": '"n/a"',
                    "id": Decimal("0.5"),
                    "list": [None, {"a": 1}],
                    "when": "soon",
                    "new": 7,
                }
                | {
                    "late": datetime.datetime(2026, 3, 15, 8, tzinfo=datetime.UTC),
                    "fine": "2026-03-15T08:00:00.123456789Z",
                },
            ],
        )
        self.assertEqual([kind for kind, _ in self.letters()], ["not_an_object"])
        for read in READERS.values():
            self.assertEqual(read(self.files()[0]).num_rows, 1002)

    def test_what_does_not_fit_a_declared_schema_is_a_dead_letter(self):
        self.produce(
            [
                b'{"total": 20, "extra": 1}',
                b'{"total": 19.90}',
                b'{"total": "n/a"}',
                b'{"items": [{"qty": 1}, {"qty": 0.5}]}',
            ]
        )
        self.pipeline(
            {"out": parquet(schema={"total": "decimal(12,2)", "items": [{"qty": "int"}]})}
        )
        log = self.catch_up()
        self.assertEqual(self.query("total"), [(Decimal(20),), (Decimal("19.9"),)])
        self.assertIn('field "extra" is left out', log)
        self.assertIn("fields ignored 1", log)
        (_, text), (kind, nested) = self.letters()
        self.assertIn('field "total" is "n/a", which the type decimal(12,2) cannot hold', text)
        self.assertIn('field "items[2].qty" is 0.5, which the type int cannot hold', nested)
        self.assertEqual(kind, "type_mismatch")

        self.pipeline(
            {
                "out": parquet(
                    schema={"total": "json", "items": [{"qty": "double"}]}, delivery="at_least_once"
                )
            }
        )
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 2})
        self.assertEqual(self.query("count(*)"), [(4,)])

    def test_two_versions_interleaved_share_files_and_a_later_field_is_a_column(self):
        pad = "x" * 200
        self.produce(
            {"n": n, "pad": pad} | ({"old": 1} if n % 2 else {"new": "a"}) for n in range(20_000)
        )
        self.produce({"n": n, "pad": pad, "newest": [n]} for n in range(20_000, 20_010))
        self.pipeline({"out": parquet(delivery="exactly_once")}, limits={"memory": "2MiB"})
        self.catch_up()
        self.assertEqual(len(self.files()), 2)
        self.assertEqual(
            self.query("count(DISTINCT n), count(*), count(old), count(new), count(newest)"),
            [(20_010, 20_010, 10_000, 10_000, 10)],
        )

    def test_the_deepest_record_and_a_broken_name_are_written(self):
        deep = b'{"a":' * 255 + b"[]" + b"}" * 255
        self.produce([deep, b'{"\\ud800": 1}'])
        self.pipeline(
            {"out": parquet(columns={"*": "value", "all": "value"}, schema={"all": "json"})}
        )
        self.catch_up()
        self.assertEqual(self.only_table()["all"].to_pylist(), [deep.decode(), '{"\\ud800": 1}'])

    def test_rows_without_any_field_are_kept(self):
        self.produce([{}, {}])
        self.pipeline({"out": parquet()})
        self.catch_up()
        self.assertEqual(self.query(), [(None,), (None,)])

    def test_init_preview_test_and_check_show_the_schema(self):
        self.produce(
            {"n": n, "at": "2026-03-15T08:00:00Z", "a b": [{"price": 1.5, "x": None}], "none": None}
            for n in range(5)
        )
        brokers = os.environ["PENSTOCK_TEST_BROKERS"]
        self.penstock(
            "init",
            "--brokers",
            brokers,
            "--topic",
            self.topic,
            "--dir",
            "out",
            "--format",
            "parquet",
        )
        for said in (self.file.read_text(), *map(self.penstock, ("preview", "test", "check"))):
            for line in (
                "n: long",
                "at: timestamp",
                '"a b": [{price: double}]',
                "# none: no value",
            ):
                self.assertIn(line, said)
        self.produce([{"n": "x"}])
        self.assertIn('field "n" is "x"', self.penstock("preview"))
        self.assertIn('field "n" is "x"', self.penstock("check"))
        self.catch_up()
        self.assertEqual(self.query("sum(n)"), [(10,)])


class LateEvents(ParquetRig):
    partitions = 100

    def test_400_days_from_100_partitions_stay_within_the_memory_and_share_files(self):
        chance = random.Random(1)
        count = 90_000
        self.produce({"n": n, "day": chance.randrange(400), "pad": "x" * 900} for n in range(count))
        sink = parquet("out/day={{ value.day }}", delivery="exactly_once")
        self.pipeline({"out": sink}, limits={"memory": "8MiB"}, admin=WATCHED)
        member = self.member()
        eventually(lambda: f'"delivered":{count}' in fetch(member.url + "/status")[1])
        self.assertLess(member.peak_mib(), 110)
        self.assertEqual(member.stop(), 0)
        self.assertEqual(len(self.files()), 400)
        self.assertEqual(self.query("count(*), count(DISTINCT n)"), [(count, count)])


class LateEventsOnADisk(LateEvents):
    uses_bucket = False
