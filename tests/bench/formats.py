"""The work `formats`: the same orders as JSON, Avro and Protobuf, copied to a file as JSON."""

import json
import subprocess
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory

from ..interop.registry import Registry
from . import orders
from .measure import Figures, measure
from .runners import Runners

PROTO = Path(__file__).with_name("order.proto")


def avro_type(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        fields = [{"name": key, "type": avro_type(key, each)} for key, each in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": avro_type(name, value[0])}
    return "string" if isinstance(value, str) else "long"


def run(runners: Runners, rounds: int) -> bool:
    texts = [order.value for order in orders.orders(20_000)]
    objects = [json.loads(text) for text in texts]
    registry = Registry()
    client = SchemaRegistryClient({"url": registry.url})
    compiled = subprocess.check_output(
        ["/usr/bin/protoc", f"-I{PROTO.parent}", "-o/dev/stdout", PROTO.name]
    )
    message = message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString(compiled).file
    )["bench.Order"]
    avro = AvroSerializer(client, json.dumps(avro_type("order", objects[0])))
    protobuf = ProtobufSerializer(message, client)
    values = {
        "JSON": texts,
        "Avro": [avro(each, SerializationContext("Avro", MessageField.VALUE)) for each in objects],
        "Protobuf": [
            protobuf(message(**each), SerializationContext("Protobuf", MessageField.VALUE))
            for each in objects
        ],
    }
    expected = orders.Digest()
    for number in range(runners.count):
        expected.add(texts[number % len(texts)] + b"\n")

    def copy(name: str) -> Figures:
        framed = {} if name == "JSON" else {"format": "registry", "registry": {"url": registry.url}}
        command = runners.penstock(runners.file_sink(), {"topics": name} | framed)
        figures = measure(command, runners.count, runners.out, expected.size)
        if orders.Digest.of_file(runners.out) != expected:
            raise RuntimeError(f"the output from {name} is wrong")
        return figures

    print(
        "| `copy` from | Records a second | CPU µs a record | Peak MiB |\n| --- | ---: | ---: | ---: |"
    )
    for name, each in values.items():
        orders.fill(runners.services.kafka, name, 12, each, runners.count)
        figures = Figures.median(copy(name) for _ in range(rounds))
        print(
            f"| {name} | {round(figures.rate, -3):,.0f} | {figures.cpu_micros:.2f} | {figures.peak_mib:.0f} |"
        )
    registry.close()
    return True
