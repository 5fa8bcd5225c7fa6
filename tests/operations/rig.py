"""A topic, a group, a schema and a folder for each test, and the program to use on them."""

import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from ..services.clients import Group
from ..services.machine import ROOT, wait_for
from ..services.member import QUICK, Member, write_pipeline

PROGRAM = Path(os.environ["PENSTOCK_PROGRAM"])
BROKERS = os.environ["PENSTOCK_TEST_BROKERS"]
POSTGRES = os.environ["PENSTOCK_TEST_POSTGRES"]
ADMIN = AdminClient({"bootstrap.servers": BROKERS, "log_level": 3})
FILE = {"out": {"type": "file", "path": "out.jsonl"}}
WATCHED = {"listen": "127.0.0.1:0", "lag_interval": "200ms"}


def producer(**settings):
    return Producer(
        {"bootstrap.servers": BROKERS, "enable.idempotence": True, "log_level": 3} | settings
    )


def numbered(first, end):
    return [{"n": n} for n in range(first, end)]


def eventually(condition):
    wait_for("a condition", condition, 90, every=0.1)


def fetch(url):
    try:
        with urllib.request.urlopen(url, timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Rig(unittest.TestCase):
    maxDiff = None
    partitions = 2

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "orders.yaml"
        self.topic = self.name = f"t{uuid.uuid4().hex[:12]}"
        self.dlq = f"{self.name}.dlq"
        self.url = f"{POSTGRES}?options=-csearch_path%3D{self.name}"
        self.variables = {}
        self.create_topic(self.topic, self.partitions)
        self.sql(f"CREATE SCHEMA {self.name}")
        self.group = Group(BROKERS, self.name, self.topic, self.partitions)

    def create_topic(self, name, partitions=1, **config):
        config = {key.replace("_", "."): value for key, value in config.items()}
        ADMIN.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        eventually(lambda: name in ADMIN.list_topics(timeout=30).topics)
        return name

    def sql(self, text):
        command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url, "-c", text]
        return subprocess.check_output(command, text=True).splitlines()

    def rows(self, table="t"):
        return [int(n) for n in self.sql(f"SELECT n FROM {table} ORDER BY n")]

    def table(self, name="t", **settings):
        return {"type": "postgres", "url": self.url, "table": name} | settings

    def produce(self, values, topic=None, **settings):
        """What is not bytes goes as JSON. The values take turns among the partitions."""
        client = producer()
        for place, value in enumerate(values):
            data = value if isinstance(value, bytes) else json.dumps(value)
            turn = {"partition": place % self.partitions if topic is None else 0}
            client.produce(topic or self.topic, data, f"k{place}", **turn | settings)
        self.assertEqual(client.flush(60), 0)

    def send(self, records, topic=None, partition=0):
        """Each is a key and a value, as JSON or None."""
        client = producer()
        for record in records:
            key, value = (None if each is None else json.dumps(each) for each in record)
            client.produce(topic or self.topic, value, key, partition)
        self.assertEqual(client.flush(60), 0)

    def letters(self):
        """The type and the message of each."""
        return [
            (each["headers"]["dlq.error.type"], each["headers"]["dlq.error.message"])
            for each in sorted(self.consume(self.dlq), key=lambda each: each["offset"])
        ]

    def consume(self, topic):
        command = ["kcat", "-C", "-e", "-q", "-J", "-X", "isolation.level=read_committed"]
        output = subprocess.check_output([*command, "-b", BROKERS, "-t", topic], timeout=120)
        records = [json.loads(line.decode(errors="replace")) for line in output.splitlines()]
        for record in records:
            flat = record.get("headers", [])
            record["headers"] = dict(zip(flat[::2], flat[1::2], strict=True))
        return records

    def messages(self, topic):
        """With their bytes, by partition and offset."""
        client = Consumer(
            {
                "bootstrap.servers": BROKERS,
                "group.id": "none",
                "enable.partition.eof": True,
                "enable.auto.commit": False,
            }
        )
        self.addCleanup(client.close)
        partitions = ADMIN.list_topics(topic, 30).topics[topic].partitions
        client.assign([TopicPartition(topic, number, 0) for number in partitions])
        found, ends = [], 0
        while ends < len(partitions):
            message = client.poll(60)
            if message.error():
                ends += 1
            else:
                found.append(message)
        return sorted(found, key=lambda each: (each.partition(), each.offset()))

    def written(self, pattern="out.jsonl"):
        texts = [file.read_text() for file in self.folder.glob(pattern)]
        return sorted(json.loads(line)["n"] for text in texts for line in text.split("\n")[:-1])

    def pipeline(self, sinks=FILE, script=None, source=None, **more):
        """`script` is the body of a step, which has `record` and `value`."""
        own = {"brokers": BROKERS, "topics": self.topic, "group": self.name}
        own |= {"commit_interval": "100ms", "properties": QUICK}
        if script:
            text = f"return function(record) local value = record.value {script} end"
            more["transforms"] = [{"script": text}]
        write_pipeline(self.file, {"source": own | (source or {}), "sinks": sinks} | more)

    def start(self, *arguments, **settings):
        process = subprocess.Popen(
            [PROGRAM, *arguments],
            **{"stdin": subprocess.DEVNULL} | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=os.environ | self.variables,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def end(self, process, status=0):
        """All that it has printed."""
        out, log = process.communicate(timeout=300)
        self.assertNotRegex(log, "Sanitizer|runtime error:")
        self.assertEqual(process.returncode, status, out + log)
        self.out = out
        return out + log

    def penstock(self, words, *flags, status=0):
        """Runs a command on the pipeline file."""
        return self.end(self.start(*words.split(), self.file.name, *flags), status)

    def report(self, words, *flags, status=0):
        self.penstock(words, *flags, "--json", status=status)
        return json.loads(self.out)

    def run_example(self, name, **variables):
        """Runs a file of configs/ to the end of the topic."""
        self.variables |= {"BROKERS": BROKERS, "TOPIC": self.topic, "GROUP": self.name} | variables
        return self.end(self.start("run", ROOT / f"configs/{name}.yaml", "--until-end"))

    def catch_up(self):
        return self.penstock("run", "--until-end")

    def member(self):
        member = self.enterContext(Member(PROGRAM, self.file))
        self.addCleanup(lambda: self.assertNotRegex(member.log, "Sanitizer|runtime error:"))
        eventually(lambda: re.search(" assigned | joined the group| error ", member.log))
        self.assertNotIn(" error ", member.log)
        found = re.search(r"the admin port is at (http://\S+)/", member.log)
        member.url = found and found[1]
        return member

    def reload(self, member, answer="reloaded, with"):
        before = len(member.log)
        member.process.send_signal(signal.SIGHUP)
        eventually(lambda: re.search(f"reloaded[,:].*\n|{answer}", member.log[before:]))
        self.assertIn(answer, member.log[before:])

    def await_commits(self):
        eventually(lambda: self.group.lag() == 0)
