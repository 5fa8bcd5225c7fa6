"""What Confluent's own serializers write, through Kafka and the program."""

import base64
import datetime as dt
import importlib
import json
import os
import pkgutil
import subprocess
import uuid
from decimal import Decimal

from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format, message_factory

from ..services.machine import wait_for
from ..services.member import Member
from .rig import BROKERS, PROGRAM, FormatsRig, logical, proto_class, record


def sample(field):
    """A value that no other field of its message has."""
    if field.message_type:
        known = {
            "FloatValue": 7,
            "Duration": "1.500s",
            "Timestamp": f"200{field.number}-01-01T00:00:00.000Z",
        }
        fields = field.message_type.fields
        return known.get(field.message_type.name) or {each.name: sample(each) for each in fields}
    value = str(field.number) if field.type == field.TYPE_STRING else field.number
    return [value] if field.is_repeated else value


class Formats(FormatsRig):
    def test_bytes_inside_an_array_reach_a_bytea_array_unchanged(self):
        url = os.environ["PENSTOCK_TEST_POSTGRES"]
        psql = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, "-c"]
        subprocess.check_call([*psql, f"CREATE TABLE {self.topic} (raw bytea[], words bytea[])"])
        schema = record(
            "R",
            raw={"type": "array", "items": ["null", "bytes"]},
            words={"type": "array", "items": "string"},
        )
        # Enough rows for a binary COPY.
        value = self.avro(schema, {"raw": [b"\xff\0", None, b"ab"], "words": ["YWI="]})
        self.produce(*[value] * 300)
        ran = self.run_to_end(sinks={"db": {"type": "postgres", "url": url, "table": self.topic}})
        self.assertEqual(ran.returncode, 0, ran.stderr)
        columns = "raw[1], raw[2], raw[3], words[1]"
        query = f"SELECT {columns}, count(*) FROM {self.topic} GROUP BY {columns}"
        rows = subprocess.check_output([*psql, query], text=True)
        self.assertEqual(rows, "\\xff00||\\x6162|\\x5957493d|300\n")

    def test_avro_values_keep_every_digit(self):
        moment = dt.datetime(1969, 12, 31, 23, 59, 59, 123456, dt.UTC)
        wide = Decimal("-123456789012345678901234567890.10")
        cases = {
            "big": ("long", -(2**63), -(2**63)),
            "odd": ("long", 9007199254740993, 9007199254740993),
            "text": ("string", 'é"\n', 'é"\n'),
            "raw": ("bytes", b"\xff\0", "/wA="),
            "single": ("float", 0.1, Decimal("0.1")),
            "nan": ("double", float("nan"), "NaN"),
            "none": (["null", "string"], None, None),
            "some": (["null", "int", record("Inner", on="boolean")], {"on": True}, {"on": True}),
            "state": ({"type": "enum", "name": "S", "symbols": ["A", "B"]}, "B", "B"),
            "list": ({"type": "array", "items": "Inner"}, [{"on": False}], [{"on": False}]),
            "table": ({"type": "map", "values": ["null", "long"]}, {"k": 1}, {"k": 1}),
            "wide": (logical("bytes", "decimal", precision=40, scale=2), wide, wide),
            "small": (
                logical("fixed", "decimal", name="F", size=8, precision=9, scale=4),
                Decimal("0.0007"),
                Decimal("0.0007"),
            ),
            "day": (logical("int", "date"), dt.date(1, 1, 1), "0001-01-01"),
            "noon": (logical("int", "time-millis"), dt.time(12, 0, 1, 5000), "12:00:01.005"),
            "micro": (logical("long", "timestamp-micros"), moment, "1969-12-31T23:59:59.123456Z"),
            "local": (logical("long", "local-timestamp-millis"), 1500, "1970-01-01T00:00:01.500"),
            "id": (logical("string", "uuid"), uuid.UUID(int=5), str(uuid.UUID(int=5))),
        }
        schema = record("shop.All", **{name: case[0] for name, case in cases.items()})
        payload = self.avro(schema, {name: case[1] for name, case in cases.items()})
        self.assertEqual(self.delivered(payload), [{name: c[2] for name, c in cases.items()}])
        self.assertIn(f'"wide":{wide},', (self.folder / "out.jsonl").read_text())

    def test_avro_references_and_keys_and_each_schema_is_fetched_once(self):
        money = Schema(json.dumps(record("shop.Money", cents="long")), "AVRO")
        self.client.register_schema("shop/money", money)
        order = Schema(
            json.dumps(record("shop.Order", total="Money", next=["null", "shop.Order"])),
            "AVRO",
            [SchemaReference("shop.Money", "shop/money", 1)],
        )
        value = {"total": {"cents": 5}, "next": {"total": {"cents": 6}, "next": None}}
        payload = AvroSerializer(self.client, order)(value, self.as_value)
        key = AvroSerializer(self.client, '"string"')(
            "o-1", SerializationContext(self.topic, MessageField.KEY)
        )
        self.source["key_format"] = "registry"
        got = self.delivered(*[payload] * 5000, None, key=key, body="{key, value}")
        self.assertEqual(got, [["o-1", value]] * 5000)
        self.assertEqual(
            sorted(self.registry.reads),
            ["schemas/ids/2", "schemas/ids/3", "subjects/shop/money/versions/1"],
        )

    def test_protobuf_with_imports_and_well_known_types(self):
        alike = {
            "id": 2**64 - 1,
            "delta": -(2**63),
            "count": -7,
            "state": "PAID",
            "raw": "/wA=",
            "codes": [1, -2, 300],
            "lines": [{"sku": "é", "price": {"cents": 5}}, {"sku": "", "price": None}],
            "by_number": {"7": {"cents": 0}},
            "card": "4242",
            "placed_at": "2026-03-15T18:42:42.042001Z",
            "wait": "-0.500s",
            "maybe": 0,
            "extra": {"a": [1, None, {"b": True}], "c": "d"},
        }
        unset = {"note": None, "voucher": None}
        full = self.protobuf("shop.Order", alike | {"weight": 0.1})
        empty = self.protobuf("shop.Order", {})
        got, defaults = self.delivered(full, empty)
        self.assertEqual(got, alike | unset | {"weight": Decimal("0.1")})
        zeros = {"id": 0, "delta": 0, "count": 0, "weight": 0, "state": "NEW", "raw": ""}
        lists = {"codes": [], "lines": [], "by_number": {}}
        self.assertEqual(defaults, dict.fromkeys(got) | zeros | lists)

    def test_protobuf_message_indexes_groups_and_merged_pieces(self):
        first = self.protobuf("shop.Order", {"card": "1", "placedAt": "1970-01-01T00:00:01Z"})
        kind = proto_class("shop.Order")
        more = kind(voucher=2, placed_at={"nanos": 5}).SerializeToString()
        got = self.delivered(
            self.protobuf("shop.Refund.Reason", {"text": "late"}),
            self.protobuf("old.Legacy", {"part": [{"n": 1}, {}]}),
            first + more,
        )
        self.assertNotIn("syntax", self.log)
        self.assertEqual(got[0], {"text": "late"})
        self.assertEqual(got[1], {"size": 9, "part": [{"n": 1}, {"n": None}]})
        self.assertEqual(
            [got[2][name] for name in ("card", "voucher", "placed_at")],
            [None, 2, "1970-01-01T00:00:01.000000005Z"],
        )

    def test_a_root_bytes_has_no_length(self):
        price = logical("bytes", "decimal", precision=9, scale=2)
        self.assertEqual(self.delivered(self.avro(price, b"\2\5")), [Decimal("5.17")])

    def test_indexes_count_the_entries_of_maps_only_where_the_registry_prints_them(self):
        text = """syntax = "proto3"; message Outer { map<string, string> tags = 1;
                  message Inner { string id = 1; string name = 2; int32 qty = 3; } }"""
        self.client.register_schema("typed-in", Schema(text, "PROTOBUF"))
        by_text = bytes.fromhex("00 00000001 04 00 00 0a 01 61 12 01 62 18 07")
        by_descriptor = self.protobuf("shop.Order.Gift", {"wish": "joy"})
        self.assertEqual(by_descriptor[5:8], b"\4\0\4")
        self.assertEqual(
            self.delivered(by_text, by_descriptor),
            [{"id": "a", "name": "b", "qty": 7}, {"wish": "joy"}],
        )

    def test_every_import_that_serializers_never_register(self):
        """Each field is set, by Google's own definitions, and read back as its library reads it."""
        package = importlib.import_module("google.type")
        names = [each.name for each in pkgutil.iter_modules(package.__path__)]
        files = [importlib.import_module(f"google.type.{name}").DESCRIPTOR for name in names]
        self.assertGreaterEqual(len(files), 17)
        payloads, expected = [], []

        def add(file, kind, fields, value):
            text = f'syntax = "proto3"; import "{file.name}"; message M {{ {kind} f = 1; }}'
            number = self.client.register_schema(kind, Schema(text, "PROTOBUF"))
            payloads.append(b"\0" + number.to_bytes(4) + b"\0" + fields)
            expected.append({"f": value})

        for file in files:
            for enum in file.enum_types_by_name.values():
                for value in enum.values:
                    add(file, enum.full_name, bytes([8, value.number]), value.name)
            for kind in file.message_types_by_name.values():
                for field in kind.fields:
                    values = {
                        each.name: sample(each)
                        for each in kind.fields
                        if not each.containing_oneof or each == field
                    }
                    message = json_format.ParseDict(values, message_factory.GetMessageClass(kind)())
                    data = message.SerializeToString()
                    plain = {"Date": "0001-02-03", "TimeOfDay": "01:02:03.000000004"}
                    value = plain.get(kind.name, dict.fromkeys(kind.fields_by_name) | values)
                    add(file, kind.full_name, bytes([10, len(data)]) + data, value)
        self.assertEqual(self.delivered(*payloads), expected)

    def test_a_schema_that_only_imports_another_in_public(self):
        inner = self.protobuf("shop.Refund.Reason", {"text": "late"})
        reference = SchemaReference("order.proto", f"{self.topic}-value", 1)
        outer = Schema('syntax = "proto3"; import public "order.proto";', "PROTOBUF", [reference])
        number = self.client.register_schema("outer", outer)
        payload = b"\0" + number.to_bytes(4) + inner[5:]
        self.assertEqual(self.delivered(payload), [{"text": "late"}])

    def test_init_and_check_read_avro(self):
        self.produce(self.avro(record("Order", id="long", note="string"), {"id": 7, "note": "a"}))

        def penstock(*arguments):
            command = [PROGRAM, *arguments]
            return subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, check=False
            )

        init = ["init", "p.yaml", "--brokers", BROKERS, "--topic", self.topic, "--sink", "stdout"]
        self.assertIn("give its address with --registry", penstock(*init).stderr)
        self.assertEqual(penstock(*init, "--registry", self.registry.url).returncode, 0)
        self.assertIn('{"id":7,"note":"a"}', (self.folder / "p.test.yaml").read_text())
        self.assertIn("2 tests passed", penstock("test", "p.yaml").stdout)
        self.assertIn("ready to run", penstock("check", "p.yaml").stdout)
        self.registry.outage = 401
        self.assertEqual(penstock("check", "p.yaml").returncode, 1)

    def test_json_schema(self):
        value = {"n": 123456789012345678901234567890}
        serializer = JSONSerializer('{"title": "N", "type": "object"}', self.client)
        self.assertEqual(self.delivered(serializer(value, self.as_value)), [value])

    def test_bad_records_are_dead_letters_between_good_ones(self):
        good = self.avro(record("R", s="string"), {"s": "abc"})
        proto = self.protobuf("shop.Order", {"card": "4242"})
        broken = self.registry.register("broken", {"schema": '{"type": "nothing"}'})["id"]
        bad = {
            b"\0\0\0\1\0x": "unknown_schema: the registry has no schema 256",
            b"\0\xff\0\0\1x": "invalid_framing.*schema's id",
            b'{"a":1}': "invalid_framing.*set source.format: json",
            good[:-1]: 'invalid_avro.*ends too early, at field "s"',
            good + b"x": "invalid_avro.*goes on for 1 byte",
            proto[:-1]: 'invalid_protobuf.*at field "card"',
            b"\0\0\0\0%c" % broken: 'invalid_schema.*"nothing" is not defined',
        }
        self.assertEqual(self.delivered(good, *bad, good), [{"s": "abc"}] * 2)
        for pattern in bad.values():
            self.assertRegex(self.log, pattern)

    def test_json_format_on_an_avro_topic_names_the_setting(self):
        self.source = {}
        self.assertEqual(self.delivered(self.avro("long", 5)), [])
        self.assertRegex(self.log, "looks like Avro.*set source.format: registry")

    def test_a_registry_that_is_down_is_an_outage(self):
        self.produce(self.avro("long", 5), self.avro("long", 6))
        self.source["registry"] |= {"username": "app", "password": "hush-hush"}
        self.registry.authorization = "Basic " + base64.b64encode(b"app:hush-hush").decode()
        quick = {"backoff": "10ms", "max_backoff": "10ms"}
        for self.registry.outage in (400, 403, 404, 422, 500):
            result = self.run_to_end(retry=quick | {"outage": "300ms"})
            self.assertEqual(result.returncode, 1)
            self.assertIn("the schema registry has been unavailable for 300ms", result.stderr)
            self.assertIn("dead-lettered 0", result.stderr)
        with Member(PROGRAM, self.pipeline(retry=quick)) as member:
            wait_for("the outage", lambda: "registry is still unavailable" in member.log, 60)
            self.registry.outage = None
            wait_for("the records", lambda: self.output() == [5, 6], 60)
            self.assertEqual(member.stop(), 0)
            self.assertNotIn("hush", member.log)
