"""A worker needs at most ten times the size of a large record, whatever its shape."""

import json
import subprocess

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from ..services.clients import Group
from ..services.machine import wait_for
from ..services.member import Member, usage_of
from .rig import BROKERS, PROGRAM, FormatsRig, record

MIB = 2**20
SIZE = int(15.9 * MIB)
ROOMY = 2 * SIZE


def repeated(element):
    return (element + b",") * (SIZE // (len(element) + 1)) + element


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


class LargeRecords(FormatsRig):
    def setUp(self):
        super().setUp()
        self.topic += "-large"
        admin = AdminClient({"bootstrap.servers": BROKERS})
        topic = NewTopic(self.topic, 1, config={"max.message.bytes": str(ROOMY)})
        admin.create_topics([topic])[self.topic].result()
        self.addCleanup(lambda: admin.delete_topics([self.topic])[self.topic].result())

    def check_peak(self, values, **settings):
        producer = Producer({"bootstrap.servers": BROKERS, "message.max.bytes": ROOMY})
        for value in values:
            producer.produce(self.topic, value)
        self.assertEqual(producer.flush(120), 0)
        limit = 16
        pipeline = self.pipeline(
            workers=1, limits={"memory": f"{limit}MiB", "script_time": "1m"}, **settings
        )
        group = Group(BROKERS, self.topic, self.topic, 1)
        with Member(PROGRAM, pipeline) as member:
            wait_for("the commit", lambda: member.process.poll() or group.lag() == 0, 300, 0.2)
            self.assertIsNone(member.process.poll(), member.log)
            _, peak = usage_of(member.process.pid)
            self.assertEqual(member.stop(), 0)
            self.assertIn("dead-lettered 0", member.log)
        # A sanitizer keeps freed memory.
        if b"libasan" not in subprocess.check_output(["ldd", PROGRAM]):
            self.assertLess(peak, 2 * limit + 10 * SIZE / MIB)

    def test_json_that_no_step_reads(self):
        self.source = {}
        value = b'{"a":[%s]}' % repeated(b"1")
        self.check_peak([value] * 8)
        with (self.folder / "out.jsonl").open("rb") as file:
            self.assertEqual([line == value + b"\n" for line in file], [True] * 8)

    def test_json_of_which_a_step_reads_or_sets_one_field(self):
        self.source = {}
        values = [
            b'{"id":1,"a":[%s]}' % repeated(b"1"),
            b'{"id":2,"a":[%s]}' % repeated(b"[" * 250 + b"]" * 250),
            b'{"id":3,"a":[3],"b":%s}' % (b"[" * 250 + repeated(b"1") + b"]" * 250),
            b'{"id":4,"a":[4],"b":{%s,"c":4}}' % repeated(b'"k":1'),
            b'{"id":5,\n"a":[%s]}' % repeated(b"\n5"),
        ]
        script = "return function(r) r.value.got = {#r.value.a > 0, r.value.a[1] ~= nil} end"
        steps = [{"script": script}, {"set": {"value.c": "value.b.c"}}]
        self.check_peak(values, transforms=steps, body="{value.id, value.got, value.c}")
        self.assertEqual(
            [row[:2] for row in self.output()], [[n, [True, True]] for n in range(1, 6)]
        )
        self.assertEqual(self.output()[3][2], 4)

    def test_avro_and_protobuf(self):
        count = SIZE // 2 - 10
        avro = json.dumps(record("R", id="int", a={"type": "array", "items": "int"}))
        protobuf = 'syntax = "proto3"; message M { int32 id = 1; repeated int32 a = 2; }'
        self.registry.register("avro", {"schema": avro})
        self.registry.register("protobuf", {"schema": protobuf, "schemaType": "PROTOBUF"})
        values = [
            b"\0\0\0\0\1\2" + varint(2 * count) + b"\x0e" * count + b"\0",
            b"\0\0\0\0\2\0\x08\2\x12" + varint(count) + b"\7" * count,
            b"\0\0\0\0\2\0\x08\3" + b"\x10\7" * count,
        ]
        self.check_peak(values, body="{value.id, #value.a, value.a[5000000]}")
        self.assertEqual(self.output(), [[n, count, 7] for n in (1, 2, 3)])
