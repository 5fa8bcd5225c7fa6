"""The types of Avro and Protobuf, through steps and into Parquet."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow.parquet

from .rig import FormatsRig, logical, record

STEPS = [{"filter": "value.id ~= nil"}, {"set": {"value.moved.id": "value.id"}}]


class TypedRows(FormatsRig):
    def table_of(self, *payloads):
        sinks = {"out": {"type": "file", "dir": "out", "format": "parquet"}}
        self.delivered(*payloads, sinks=sinks, transforms=STEPS)
        (file,) = self.folder.glob("out/*.parquet")
        return pyarrow.parquet.read_table(file)

    def test_avro(self):
        money = logical("bytes", "decimal", precision=9, scale=2)
        moment = dt.datetime(1969, 12, 31, 23, 59, 59, 123456, dt.UTC)
        cases = {
            "id": ("int", 7, "int32"),
            "big": ("long", 7, "int64"),
            "single": ("float", 2e7, "float"),
            "double": ("double", 1.2345678901234567e18, "double"),
            "endless": ("double", float("inf"), "double"),
            "raw": ("bytes", b"text", "binary"),
            "total": (money, Decimal("-20.00"), "decimal128(9, 2)"),
            "prices": (
                {"type": "array", "items": money},
                [Decimal("0.50")],
                "list<element: decimal128(9, 2)>",
            ),
            "day": (logical("int", "date"), dt.date(1, 1, 1), "date32[day]"),
            "noon": (logical("int", "time-millis"), dt.time(12, 0, 1, 5000), "time64[us]"),
            "at": (logical("long", "timestamp-micros"), moment, "timestamp[us, tz=UTC]"),
            "uuid": (logical("string", "uuid"), uuid.UUID(int=5), "extension<arrow.uuid>"),
        }
        value = {name: case[1] for name, case in cases.items()}
        table = self.table_of(
            self.avro(record("All", **{name: case[0] for name, case in cases.items()}), value)
        )
        self.assertEqual(
            {field.name: str(field.type) for field in table.schema},
            {name: case[2] for name, case in cases.items()} | {"moved": "struct<id: int32>"},
        )
        self.assertEqual(table.to_pylist(), [value | {"moved": {"id": 7}}])

    def test_protobuf(self):
        fields = {"id": 2**64 - 1, "count": -7, "weight": 0.1, "raw": "/wA=", "codes": [1]}
        table = self.table_of(
            self.protobuf("shop.Order", fields | {"placed_at": "1970-01-01T00:00:01.000000001Z"})
        )
        self.assertEqual(
            [str(table[name].type) for name in (*fields, "placed_at")],
            [
                "decimal128(20, 0)",
                "int32",
                "float",
                "binary",
                "list<element: int32>",
                "timestamp[ns, tz=UTC]",
            ],
        )
        self.assertEqual(table["moved"].to_pylist(), [{"id": 2**64 - 1}])
        self.assertEqual(table["raw"].to_pylist(), [b"\xff\0"])
        self.assertEqual(table["placed_at"].cast("int64").to_pylist(), [1_000_000_001])
