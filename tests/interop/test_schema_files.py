"""Avro and Protobuf without a registry, as their own libraries write them, and Java's keys."""

import codecs
import io
import json
import struct
import subprocess
import uuid

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form
from google.protobuf import json_format

from ..operations.rig import BROKERS, Rig, producer
from ..services.kafka import LIBRARIES
from .rig import PROTOS, logical, proto_class, record

POINT = record("Point", n="long", tag={"type": "enum", "name": "Tag", "symbols": ["A", "B"]})
SHAPE = record(
    "geo.Shape",
    n=logical("int", "unknown"),
    corners={"type": "array", "items": POINT},
    by_name={
        "type": "map",
        "values": ["null", "Point", {"type": "fixed", "name": "x.F", "size": 2}],
    },
) | {"doc": "is not in the canonical form"}
JAVA_KEYS = """import org.apache.kafka.common.serialization.*;
public class Keys { public static void main(String[] a) { for (byte[] key : new byte[][] {
  new IntegerSerializer().serialize("t", -2), new LongSerializer().serialize("t", 1L << 62),
  new UUIDSerializer().serialize("t", new java.util.UUID(1, 2))})
  System.out.println(java.util.HexFormat.of().formatHex(key)); } }"""


def plain(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def single_object(schema, value):
    mark = bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    return b"\xc3\x01" + mark + plain(schema, value)


def container(values, codec="null", schema=POINT):
    out = io.BytesIO()
    fastavro.writer(out, schema, values, codec, sync_interval=1000)
    return out.getvalue()


def points(first, end):
    return [{"n": n, "tag": "B"} for n in range(first, end)]


class FilesRig(Rig):
    partitions = 1

    def save(self, name, schema):
        """As an editor on Windows would."""
        text = json.dumps(schema, indent=2).replace("\n", "\r\n")
        (self.folder / name).write_bytes(codecs.BOM_UTF8 + text.encode())
        return name

    def send_bytes(self, records):
        client = producer()
        for key, value in records:
            client.produce(self.topic, value, key)
        self.assertEqual(client.flush(60), 0)

    def output(self):
        return [json.loads(line) for line in (self.folder / "out.jsonl").read_text().splitlines()]

    def init(self, *flags, status=0):
        self.file.unlink(missing_ok=True)
        self.file.with_suffix(".test.yaml").unlink(missing_ok=True)
        brokers = ["--brokers", BROKERS, "--topic", self.topic, "--group", self.name]
        return self.penstock("init", *brokers, "--sink", "stdout", *flags, status=status)


class Avro(FilesRig):
    def test_plain_values_and_single_objects_of_several_schemas(self):
        shape = {"n": 1, "corners": points(0, 2), "by_name": {"a": None, "b": points(5, 6)[0]}}
        # This plain value starts with the two bytes of a single object.
        lookalike = shape | {"n": -98}
        self.produce(
            [
                plain(SHAPE, lookalike),
                single_object(SHAPE, shape),
                single_object(POINT, points(7, 8)[0]),
                single_object(record("Other", n="long"), {"n": 1}),
                plain(SHAPE, shape)[:-3],
                b"\0\0\0\0\x07" + plain(SHAPE, shape),
            ]
        )
        files = [self.save("point.avsc", POINT), self.save("shape.avsc", SHAPE)]
        self.pipeline(source={"format": "avro", "schema": files})
        self.catch_up()
        self.assertEqual(self.output(), [lookalike, shape, *points(7, 8)])
        other, short, framed = self.letters()
        self.assertEqual((other[0], short[0]), ("unknown_schema", "invalid_avro"))
        self.assertIn("no schema file has its fingerprint", other[1])
        self.assertIn("set source.format: registry", framed[1])

    def test_the_records_of_a_container_are_parts(self):
        codecs_ = ("null", "deflate", "snappy", "zstandard")
        self.produce(
            container(points(1000 * i, 1000 * i + 1000), codec) for i, codec in enumerate(codecs_)
        )
        self.produce(
            [
                container([]),
                container(points(4000, 4001)),
                container(points(4001, 40_000), "deflate"),
            ]
        )
        bomb = container(["x" * 20_000_000], "deflate", "string")
        self.produce(
            [container(points(0, 9))[:-1], container(points(0, 9), "bzip2"), bomb, b"\x02\x00"]
        )
        self.sql("CREATE TABLE t (n int CHECK (n <> 1500), tag text)")
        self.pipeline({"db": self.table(delivery="exactly_once")}, source={"format": "avro"})
        self.catch_up()
        expected = [
            "1500",
            "ends too early",
            'codec is "bzip2"',
            "more than 16MiB",
            "needs a schema file",
        ]
        messages = [message for _, message in self.letters()]
        self.assertEqual(
            [sum(words in each for each in messages) for words in expected], [1] * 5, messages
        )
        self.sql("ALTER TABLE t DROP CONSTRAINT t_n_check")
        self.penstock("dlq replay", "--sink", "db", "--execute")
        self.assertEqual(self.rows(), list(range(40_000)))

    def test_a_reload_takes_up_a_changed_file(self):
        self.pipeline(
            source={"format": "avro", "schema": self.save("s.avsc", record("R", a="int"))}
        )
        member = self.member()
        self.produce([b"\x02"])
        self.await_commits()
        self.save("s.avsc", {"type": "nothing"})
        self.reload(member, "is no Avro schema")
        self.save("s.avsc", record("R", b="int"))
        self.reload(member)
        self.produce([b"\x04"])
        self.await_commits()
        self.assertEqual(self.output(), [{"a": 1}, {"b": 2}])

    def test_the_recipe_deletes_by_a_key_of_java(self):
        self.sql("CREATE TABLE customers (id bigint PRIMARY KEY, name text)")
        one, two = struct.pack(">q", 1), struct.pack(">q", 2**40)
        self.send_bytes([(one, b"\x02a"), (two, b"\x02b"), (one, None)])
        self.run_example("avro-file", DATABASE_URL=self.url)
        self.assertEqual(self.sql("SELECT * FROM customers"), [f"{2**40}|b"])


class Protobuf(FilesRig):
    def test_from_a_source_file_and_from_a_descriptor_set(self):
        fields = {
            "id": 7,
            "lines": [{"sku": "a", "price": {"cents": 5}}],
            "placed_at": "2026-01-01T00:00:00Z",
        }
        order = json_format.ParseDict(fields, proto_class("shop.Order")()).SerializeToString()
        self.send_bytes([(b"\x08\x09", order), (b"", b"\0\0\0\0\x07\0" + order)])
        subprocess.check_call(
            ["/usr/bin/protoc", f"-I{PROTOS}", "--include_imports", "-oall.pb", "order.proto"],
            cwd=self.folder,
        )
        body = "{key.cents, value.id, value.lines, value.placed_at}"
        sinks = {"out": {"type": "file", "path": "out.jsonl", "body": body}}
        for number, (schema, message) in enumerate(
            [(str(PROTOS / "order.proto"), "Order"), ("all.pb", "shop.Order")], 1
        ):
            keys = {"key_format": "protobuf", "key_schema": str(PROTOS / "money.proto")}
            self.pipeline(
                sinks,
                source={
                    "format": "protobuf",
                    "schema": schema,
                    "message": message,
                    "group": f"{self.name}{number}",
                }
                | keys,
            )
            self.assertIn("set source.format: registry", self.catch_up())
            self.assertEqual(
                self.output(), [[9, 7, fields["lines"], "2026-01-01T00:00:00.000Z"]] * number
            )

    def test_imports_are_found_from_a_folder_above(self):
        (self.folder / "api/v1").mkdir(parents=True)
        (self.folder / "api/v1/b.proto").write_bytes(
            codecs.BOM_UTF8 + b'syntax = "proto3";\r\nmessage B { int32 n = 1; }'
        )
        (self.folder / "api/v1/a.proto").write_text(
            'syntax = "proto3"; import "api/v1/b.proto"; message A { B b = 1; }'
        )
        self.produce([b"\n\x02\x08\x05"])
        self.assertIn("name no schema", self.init())
        self.assertIn("check the file", self.init("--schema", self.save("p.avsc", POINT), status=1))
        self.init("--schema", "api/v1/a.proto")
        self.penstock("test")
        self.catch_up()
        self.assertEqual(json.loads(self.out), {"b": {"n": 5}})


class Keys(FilesRig):
    def test_javas_keys_are_read_recognised_copied_and_restored(self):
        (self.folder / "Keys.java").write_text(JAVA_KEYS)
        lines = subprocess.check_output(
            ["java", "-cp", f"{LIBRARIES}/*", self.folder / "Keys.java"], text=True
        )
        expected = {"int32": -2, "int64": 2**62, "uuid": str(uuid.UUID(int=2**64 + 2))}
        for (name, value), line in zip(expected.items(), lines.split(), strict=True):
            with self.subTest(name):
                self.setUp()
                key = bytes.fromhex(line)
                self.send_bytes([(key, b"1"), (key, None)])
                self.init()
                self.assertIn(f"key_format: {name}\n", self.file.read_text())
                self.penstock("test")
                self.send_bytes([(b"odd", b"2")])
                copy = {
                    "type": "kafka",
                    "topic": self.create_topic(self.topic + "-copy"),
                    "tombstones": "write",
                }
                out = {"type": "file", "path": "out.jsonl", "body": "key", "tombstones": "write"}
                archive = {
                    "type": "file",
                    "dir": "archive",
                    "body": "record",
                    "tombstones": "write",
                }
                self.pipeline(
                    {"out": out, "copy": copy, "archive": archive}, source={"key_format": name}
                )
                self.catch_up()
                self.assertEqual(self.output(), [value] * 2)
                self.assertEqual([kind for kind, _ in self.letters()], ["invalid_key"])
                self.pipeline({"copy": copy}, source={"key_format": name})
                self.penstock("restore", "--from", "archive", "--execute")
                self.assertEqual([each.key() for each in self.messages(copy["topic"])], [key] * 4)

    def test_init_says_what_it_cannot_tell(self):
        self.send_bytes([(b"\x01\x02\x03", single_object(POINT, points(0, 1)[0]))])
        said = self.init()
        self.assertIn("single-object encoding", said)
        self.assertIn("keys are binary", said)
        self.init("--schema", self.save("p.avsc", POINT))
        self.penstock("test")
        self.produce([container(points(0, 1))] * 3)
        self.init()
        self.assertIn("format: avro\n", self.file.read_text())
