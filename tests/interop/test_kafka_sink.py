"""Faithful copies of a topic, and Avro that Confluent's deserializer reads."""

import datetime
import json
import random
import uuid
from decimal import Decimal

from confluent_kafka.admin import NewPartitions
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from ..operations.rig import ADMIN, Rig, eventually, numbered, producer
from .registry import Registry
from .rig import logical, record

UTC = datetime.UTC


def random_type(chance, depth):
    """A schema, and a function that makes a value of it."""
    name = f"N{chance.getrandbits(60)}"

    def moment(unit):
        return datetime.datetime(1970, 1, 1, tzinfo=UTC) + chance.randint(
            -(10**12), 10**12
        ) * datetime.timedelta(**{unit: 1})

    def decimal(digits, scale):
        return Decimal(
            f"{chance.randint(1 - 10**digits, 10**digits - 1) // 10 ** chance.randrange(digits)}e-{scale}"
        )

    scalars = [
        ("boolean", lambda: chance.random() < 0.5),
        ("int", lambda: chance.randint(-(2**31), 2**31 - 1)),
        ("long", lambda: chance.choice([-(2**63), 2**63 - 1, chance.getrandbits(40)])),
        ("float", lambda: chance.choice([0.1, -3.0, 1e30, float("inf"), chance.random()])),
        ("double", lambda: chance.choice([1e300, 5.0, 1e17, float("-inf"), chance.random()])),
        ("string", lambda: chance.choice(["", 'é"\n😀', "12", "NaN"])),
        ("bytes", lambda: chance.randbytes(chance.randrange(5))),
        ({"type": "fixed", "name": name, "size": 3}, lambda: chance.randbytes(3)),
        ({"type": "enum", "name": name, "symbols": ["A", "B"]}, lambda: chance.choice("AB")),
        (logical("bytes", "decimal", precision=60, scale=5), lambda: decimal(25, 5)),
        (
            logical("fixed", "decimal", name=name, size=8, precision=18, scale=2),
            lambda: decimal(17, 2),
        ),
        (logical("string", "uuid"), lambda: uuid.UUID(int=chance.getrandbits(128))),
        (logical("int", "date"), lambda: moment("milliseconds").date()),
        (logical("long", "time-micros"), lambda: moment("microseconds").time()),
        (logical("int", "time-millis"), lambda: moment("milliseconds").time()),
        (logical("long", "timestamp-millis"), lambda: moment("milliseconds")),
        (logical("long", "timestamp-micros"), lambda: moment("microseconds")),
        (
            logical("long", "local-timestamp-micros"),
            lambda: moment("microseconds").replace(tzinfo=None),
        ),
        (
            ["string", "long", logical("int", "date")],
            lambda: chance.choice([5, "x", datetime.date(2026, 1, 1)]),
        ),
        (["double", "long", "bytes", "string"], lambda: chance.choice([1, 1.0, 2.5, b"1", "1"])),
    ]
    if depth == 0 or chance.random() < 0.4:
        return chance.choice(scalars)
    inner, make = random_type(chance, depth - 1)
    other, make_other = random_type(chance, depth - 1)
    return chance.choice(
        [
            (
                {"type": "array", "items": inner},
                lambda: [make() for _ in range(chance.randrange(3))],
            ),
            (
                {"type": "map", "values": inner},
                lambda: {f"k{i}": make() for i in range(chance.randrange(3))},
            ),
            (record(name, a=inner, b=other), lambda: {"a": make(), "b": make_other()}),
            (["null", record(name, a=inner)], lambda: chance.choice([None, {"a": make()}])),
        ]
    )


class Copies(Rig):
    partitions = 3

    def test_the_recipe_keeps_partitions_timestamps_and_bytes(self):
        client = producer()
        for n in range(30):
            value = None if n % 7 == 0 else bytes([255, n])
            client.produce(
                self.topic,
                value,
                b"\xfe",
                n % 3,
                timestamp=1767225600000 + n,
                headers={"h": b"\xff"},
            )
        client.flush(60)
        copy = self.create_topic(self.topic + "-copy", 3)
        self.run_example("sinks/kafka-copy", COPY_TOPIC=copy)
        original, copied = (
            [
                (m.partition(), m.timestamp(), m.key(), m.value(), m.headers())
                for m in self.messages(topic)
            ]
            for topic in (self.topic, copy)
        )
        self.assertEqual((len(copied), copied), (30, original))

    def test_a_missing_partition_is_a_dead_letter_until_it_is_added(self):
        copy = self.create_topic(self.topic + "-copy", 1)
        self.pipeline({"out": {"type": "kafka", "topic": copy, "partition": "value.p"}})
        self.produce([{"p": 0}, {"p": 1}, {"p": "x"}, {}])
        self.catch_up()
        self.assertEqual([kind for kind, _ in self.letters()], ["invalid_partition"] * 2)
        member = self.member()
        self.produce([{"p": 0}])
        self.await_commits()
        ADMIN.create_partitions([NewPartitions(copy, 2)])[copy].result()

        def arrives():
            self.produce([{"p": 1}])
            self.await_commits()
            return any(each.partition() == 1 for each in self.messages(copy))

        eventually(arrives)
        self.assertEqual(member.stop(), 0)


class Avro(Rig):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.registry = Registry()
        self.addCleanup(self.registry.close)
        self.client = SchemaRegistryClient({"url": self.registry.url})
        self.out_topic = self.create_topic(self.topic + "-out")

    def register(self, schema, side="value"):
        self.registry.register(f"{self.out_topic}-{side}", {"schema": json.dumps(schema)})

    def avro_pipeline(self, source=None, **settings):
        sink = {"type": "kafka", "topic": self.out_topic, "format": "registry"} | settings
        source = {"registry": {"url": self.registry.url}} | (source or {})
        self.pipeline(
            {"avro": sink}, source=source, retry={"backoff": "10ms", "max_backoff": "100ms"}
        )

    def read_back(self, topic=None, field=MessageField.VALUE):
        read = AvroDeserializer(self.client)
        topic = topic or self.out_topic
        return [
            read(
                each.value() if field == MessageField.VALUE else each.key(),
                SerializationContext(topic, field, each.headers()),
            )
            for each in self.messages(topic)
        ]

    def test_random_schemas_come_back_as_confluents_serializer_wrote_them(self):
        chance = random.Random(17)
        fields = {f"f{i}": random_type(chance, 3) for i in range(80)}
        schema = record("All", **{name: kind for name, (kind, _) in fields.items()})
        write = AvroSerializer(self.client, json.dumps(schema))
        context = SerializationContext(self.topic, MessageField.VALUE)
        self.produce(
            write({name: make() for name, (_, make) in fields.items()}, context) for _ in range(100)
        )
        self.register(schema)
        self.avro_pipeline({"format": "registry"})
        self.assertIn("dead-lettered 0", self.catch_up())
        self.assertTrue(self.read_back() == self.read_back(self.topic))
        theirs, ours = (
            [each.value()[5:] for each in self.messages(topic)]
            for topic in (self.topic, self.out_topic)
        )
        self.assertTrue(ours == theirs)

    def test_json_gets_defaults_and_what_does_not_fit_names_its_field(self):
        line = record("Line", price=logical("bytes", "decimal", precision=4, scale=2))
        schema = record(
            "Order",
            id="int",
            at=logical("long", "timestamp-millis"),
            note=["null", "string"],
            lines={"type": "array", "items": line},
        )
        schema["fields"].append({"name": "raw", "type": "bytes", "default": "\u00ffa"})
        self.register(schema)
        good = {
            "id": 1,
            "at": "2026-01-01T01:00:00+01:00",
            "lines": [{"price": -1.5}, {"price": "12.34"}],
        }
        faults = [
            ({"id": 2**31}, "wrong_type", 'field "id" is 2147483648, but the schema has int'),
            ({"at": "2026-01-01T00:00:00.0001Z"}, "wrong_type", "has timestamp-millis (long)"),
            (
                {"lines": [{"price": 1}, {"price": 1.001}]},
                "wrong_type",
                '"lines[2].price" is 1.001, but the schema has decimal(4, 2)',
            ),
            ({"lines": [{"price": 100}]}, "wrong_type", "decimal(4, 2)"),
            ({"note": 5}, "wrong_type", "has null or string"),
            ({"lines": [{}]}, "missing_field", '"lines[1].price" is missing'),
            ({"extra": 1}, "unknown_field", '"extra" is not in the schema'),
        ]
        self.produce(
            [good, *(good | change for change, _, _ in faults), good | {"at": 1767225600000}],
            headers={"__value_schema_id": b"\0\0\0\0\x63"},
        )
        self.run_example(
            "sinks/kafka-avro", AVRO_TOPIC=self.out_topic, REGISTRY_URL=self.registry.url
        )
        for (kind, message), (_, expected_kind, words) in zip(self.letters(), faults, strict=True):
            self.assertEqual(kind, expected_kind)
            self.assertIn(words, message)
        self.avro_pipeline(unknown_fields="ignore")
        self.penstock("dlq replay", "--error-type", "unknown_field", "--execute")
        lines = [{"price": Decimal("-1.50")}, {"price": Decimal("12.34")}]
        expected = {
            "id": 1,
            "at": datetime.datetime(2026, 1, 1, tzinfo=UTC),
            "note": None,
            "lines": lines,
            "raw": b"\xffa",
        }
        self.assertEqual(self.read_back(), [expected] * 3)

    def test_a_union_keeps_what_a_value_is(self):
        stamp, cents = (
            logical("long", "timestamp-millis"),
            logical("bytes", "decimal", precision=9, scale=2),
        )
        self.register(
            record(
                "R",
                a=[logical("int", "date"), "long"],
                b=[stamp, "string"],
                c=[cents, "long"],
                d=["float", "double"],
            )
        )
        value = {"a": 42, "b": "2026-03-15", "c": 42, "d": 0.1}
        self.produce([value])
        self.avro_pipeline()
        self.catch_up()
        self.assertEqual(repr(self.read_back()), repr([value]))

    def test_keys_tombstones_and_unions_of_records(self):
        self.register("long", "key")
        self.register([record("A", a=["null", "int"]), record("B", b="int")])
        self.send([(1, {"b": 2}), (2, None), (None, {"a": 3})])
        self.avro_pipeline(
            {"key_format": "json"},
            key_format="registry",
            tombstones="write",
            unknown_fields="ignore",
        )
        self.assertNotIn("warning", self.catch_up())
        self.assertEqual(self.read_back(), [{"b": 2}, None, {"a": 3}])
        self.assertEqual(self.read_back(field=MessageField.KEY), [1, 2, None])

    def test_exactly_once_through_a_missing_subject_an_outage_and_a_new_version(self):
        self.avro_pipeline(delivery="exactly_once")
        self.assertIn("register the schema", self.penstock("check", status=1))
        self.produce(numbered(0, 5))
        member = self.member()
        eventually(lambda: "is unavailable" in member.log)
        self.registry.outage = 503
        self.register(record("R", n="int"))
        eventually(lambda: "HTTP 503" in member.log)
        self.registry.outage = None
        eventually(lambda: len(self.read_back()) == 5)
        self.assertNotIn("dead letter:", member.log)
        self.register(record("R", n="int", more="int"))
        eventually(lambda: self.produce([{"n": 5, "more": 1}]) or len(self.read_back()) > 5)
        self.assertEqual(self.read_back()[:6], [*numbered(0, 5), {"n": 5, "more": 1}])

    def test_a_schema_that_never_ends_is_refused(self):
        schema = {
            "type": "record",
            "name": "R",
            "fields": [{"name": "r", "type": "R", "default": {}}],
        }
        self.register(schema)
        self.produce([{}])
        self.avro_pipeline()
        self.catch_up()
        self.assertEqual([kind for kind, _ in self.letters()], ["record_too_large"])
