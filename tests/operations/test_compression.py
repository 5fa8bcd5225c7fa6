"""Topics whose records unpack to far more than was fetched."""

import random
import re
import signal
from pathlib import Path

from ..services.member import QUICK, usage_of
from .rig import WATCHED, Rig, eventually, producer

RATIO = r"compression ratio of about ([\d,]+) to 1.* fetch\.max\.bytes: \d+"


class Compression(Rig):
    partitions = 1

    def pack(self, megabytes, codec="zstd"):
        client = producer(**{"compression.type": codec, "message.max.bytes": 2_000_000})
        value = b'{"n": 1, "pad": "%s"}' % (b"x" * 1_000_000)
        for _ in range(megabytes):
            client.produce(self.topic, value)
            client.poll(0)
        self.assertEqual(client.flush(120), 0)

    def discard(self, **more):
        self.pipeline(script="return false", **more)

    def ratio_in(self, text):
        self.assertRegex(text, RATIO)
        return int(re.search(RATIO, text)[1].replace(",", ""))

    def test_a_backlog_is_fetched_in_small_steps(self):
        self.pack(500)
        self.discard(admin=WATCHED)
        self.assertGreater(self.ratio_in(self.penstock("check")), 2000)
        member = self.member()
        self.await_commits()
        self.assertGreater(self.ratio_in(member.log), 2000)
        if "asan" not in Path(f"/proc/{member.process.pid}/maps").read_text():
            self.assertLess(usage_of(member.process.pid)[1], 256)

    def test_each_codec_is_measured_and_the_named_setting_ends_the_warning(self):
        self.pack(10, "gzip")
        self.discard()
        said = self.penstock("check")
        self.assertGreater(self.ratio_in(said), 500)
        size = re.search(r"fetch\.max\.bytes: (\d+)", said)[1]
        self.discard(source={"properties": QUICK | {"fetch.max.bytes": size}})
        self.assertNotIn("compression ratio", self.penstock("check") + self.catch_up())
        self.assertEqual(self.group.lag(), 0)

    def test_what_comes_after_the_start_is_named_in_the_log(self):
        self.discard(source={"properties": {}})
        member = self.member()
        self.await_commits()
        member.process.send_signal(signal.SIGSTOP)
        self.pack(200)
        member.process.send_signal(signal.SIGCONT)
        eventually(lambda: "compression ratio" in member.log)
        self.assertGreater(self.ratio_in(member.log), 2000)

    def test_ordinary_records_are_left_alone(self):
        client = producer(**{"compression.type": "zstd"})
        for n in range(20_000):
            client.produce(self.topic, f'{{"n": {n}, "status": "paid", "currency": "EUR"}}')
        self.assertEqual(client.flush(60), 0)
        self.discard()
        self.assertNotIn("compression ratio", self.penstock("check") + self.catch_up())


class ManyPartitions(Rig):
    partitions = 12

    def test_the_sample_reaches_a_partition_behind_the_backlogs_of_the_others(self):
        client = producer(**{"compression.type": "zstd", "message.max.bytes": 2_000_000})
        noise = random.Random(1)
        for n in range(11 * 2000):
            client.produce(self.topic, f'"{noise.randbytes(250).hex()}"', partition=n % 11)
        client.produce(self.topic, b'"%s"' % (b"x" * 1_500_000), partition=11)
        self.assertEqual(client.flush(60), 0)
        self.pipeline(script="return false")
        self.assertRegex(self.penstock("check"), RATIO)
