"""What Confluent's own serializers write, through Kafka and the program."""

import base64
import datetime as dt
import json
import os
import subprocess
import tempfile
import unittest
import uuid
from decimal import Decimal
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from ..services.machine import wait_for
from ..services.member import Member, write_pipeline
from .registry import Registry

PROGRAM = Path(os.environ["PENSTOCK_PROGRAM"])
BROKERS = os.environ["PENSTOCK_TEST_BROKERS"]
PROTOS = Path(__file__).with_name("protos")


def record(name, /, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": field, "type": kind} for field, kind in fields.items()],
    }


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name, **more}


def proto_class(name):
    """Compiled by protoc."""
    command = ["/usr/bin/protoc", f"-I{PROTOS}", "--include_imports", "-o/dev/stdout"]
    compiled = subprocess.check_output([*command, "order.proto", "legacy.proto"])
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


class Formats(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.registry = Registry({path.name: path.read_text() for path in PROTOS.iterdir()})
        self.addCleanup(self.registry.close)
        self.client = SchemaRegistryClient({"url": self.registry.url})
        self.topic = f"t{uuid.uuid4().hex}"
        self.as_value = SerializationContext(self.topic, MessageField.VALUE)
        admin = AdminClient({"bootstrap.servers": BROKERS})
        admin.create_topics([NewTopic(self.topic, 1)])[self.topic].result()
        self.source = {"format": "registry", "registry": {"url": self.registry.url}}

    def avro(self, schema, value):
        return AvroSerializer(self.client, json.dumps(schema))(value, self.as_value)

    def protobuf(self, name, fields):
        kind = proto_class(name)
        message = json_format.ParseDict(fields, kind())
        return ProtobufSerializer(kind, self.client)(message, self.as_value)

    def produce(self, *values, key=None):
        producer = Producer({"bootstrap.servers": BROKERS, "enable.idempotence": True})
        for value in values:
            producer.produce(self.topic, value, key)
        self.assertEqual(producer.flush(60), 0)
        self.registry.reads.clear()

    def pipeline(self, body="value", **more):
        source = {"brokers": BROKERS, "topics": self.topic, "group": self.topic} | self.source
        sinks = {"out": {"type": "file", "path": "out.jsonl", "body": body}}
        return write_pipeline(self.folder / "p.yaml", {"source": source, "sinks": sinks} | more)

    def run_to_end(self, **settings):
        command = [PROGRAM, "run", self.pipeline(**settings), "--until-end"]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    def output(self):
        file = self.folder / "out.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        return [json.loads(line, parse_float=Decimal) for line in lines]

    def delivered(self, *values, key=None, **settings):
        self.produce(*values, key=key)
        result = self.run_to_end(**settings)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.log = result.stderr
        return self.output()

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
        self.assertEqual(got[0], {"text": "late"})
        self.assertEqual(got[1], {"size": 9, "part": [{"n": 1}, {"n": None}]})
        self.assertEqual(
            [got[2][name] for name in ("card", "voucher", "placed_at")],
            [None, 2, "1970-01-01T00:00:01.000000005Z"],
        )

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
        for self.registry.outage in (404, 500):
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
