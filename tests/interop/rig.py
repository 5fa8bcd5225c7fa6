"""A topic, a registry and Confluent's own serializers for each test."""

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
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from ..services.member import write_pipeline
from .registry import Registry

PROGRAM = Path(os.environ["PENSTOCK_PROGRAM"])
BROKERS = os.environ["PENSTOCK_TEST_BROKERS"]
CERTIFICATES = Path(os.environ["PENSTOCK_TEST_CERTIFICATES"])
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


class FormatsRig(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.registry = Registry()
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
        """A value may come in a pair with its headers."""
        producer = Producer({"bootstrap.servers": BROKERS, "enable.idempotence": True})
        for each in values:
            value, headers = each if isinstance(each, tuple) else (each, None)
            producer.produce(self.topic, value, key, headers=headers)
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
