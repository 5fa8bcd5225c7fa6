"""What an earlier release left in Kafka, Postgres and a folder when it crashed.

It had read the numbers below 30, of which 7, 17 and 27 each split off a thousand more. Its step had
rejected 5 and 15, and its sink "db" 3, 13, 1007 and 1017. Then 5 was replayed. The tables have the
twenties and the group's commit does not, and a file with some of them waits for its rename.
"""

import json

from confluent_kafka import Consumer, TopicPartition

from ..operations.rig import BROKERS, eventually, numbered, producer
from .release import NAME, STORED, TOPICS, TRACED, Release


def numbers(end, without=()):
    return sorted({*range(end), *range(1007, 1000 + end, 10)} - set(without))


def cut_to(old, new):
    """Reports may gain fields."""
    if isinstance(old, dict):
        return {key: cut_to(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [cut_to(*pair) for pair in zip(old, new, strict=True)]
    return new


class StoredFormats(Release):
    def setUp(self):
        super().setUp()
        for name, ending in TOPICS.items():
            self.load_topic(name, self.create_topic(self.name + ending) if ending else self.topic)
        commits = [
            TopicPartition(self.topic, partition, offset, metadata or "")
            for partition, (offset, metadata) in enumerate(self.fixture("commits"))
        ]
        group = Consumer({"bootstrap.servers": BROKERS, "group.id": self.name})
        group.commit(offsets=commits, asynchronous=False)
        group.close()
        self.sql(self.text_of("postgres.sql"))
        for name, content in self.fixture("files").items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(content)

    def text_of(self, name):
        return (STORED / name).read_text().replace(NAME, self.name)

    def fixture(self, name):
        return json.loads(self.text_of(f"{name}.json"))

    def load_topic(self, name, topic):
        client = producer()
        for each in map(json.loads, self.text_of(f"{name}.jsonl").splitlines()):
            fields = {field: each[field] for field in ("key", "partition", "headers")}
            client.produce(topic, each["payload"], timestamp=each["ts"], **fields)
        self.assertEqual(client.flush(60), 0)

    def replay(self, *flags):
        report = self.report("dlq replay", "--stage=transform,sink", "--execute", *flags)
        return report["results"]

    def assert_sinks_have(self, expected):
        for found in (self.rows("exact"), self.rows("deduplicated"), self.archived()):
            self.assertEqual(found, expected)

    def test_the_pipeline_goes_on_with_no_loss_and_no_repeat(self):
        self.produce(numbered(30, 40), **TRACED)
        self.catch_up()
        self.assertEqual(self.rows("exact"), numbers(40, without=[3, 13, 15, 1007, 1017]))
        self.assertEqual(self.rows("deduplicated"), numbers(40, without=[15]))
        self.assertEqual(self.archived(), numbers(40, without=[15]))
        self.assertEqual((self.group.lag(), len(self.consume(self.dlq))), (0, 7))

    def test_the_letters_and_the_history_are_shown_as_they_were(self):
        for words in ("dlq list", "dlq history"):
            old = self.fixture(words.replace(" ", "-"))
            self.assertEqual(cut_to(old, self.report(words)), old)

    def test_the_pending_letters_are_replayed_once(self):
        self.catch_up()
        self.assertEqual(self.replay(), {"delivered": 5})
        self.assert_sinks_have(numbers(30))
        self.assertEqual(self.report("dlq list")["pending"], 1)
        self.assertEqual(len(self.report("dlq history")["runs"]), 2)

    def test_a_replay_may_come_first_and_the_sinks_know_what_was_replayed(self):
        self.assertEqual(sum(self.replay("--again").values()), 6)
        self.catch_up()
        self.assert_sinks_have(numbers(30))

    def test_lag_snapshots_join_the_old_ones(self):
        query = "SELECT * FROM kafka_consumer_lag_snapshots"
        old = set(self.sql(query))
        self.start("run", self.file)
        eventually(lambda: set(self.sql(query)) > old)

    def test_a_plugin_gets_the_same_fields_and_its_verdict_is_understood(self):
        self.produce(numbered(30, 31))
        self.catch_up()
        twenties = [line for line in self.fixture("plugin-lines") if int(line.split("|")[3]) >= 10]
        self.assertEqual((sorted(self.plugin_lines()), len(twenties)), (twenties, 11))
        headers = self.consume(self.dlq)[-1]["headers"]
        self.assertEqual(
            (headers["dlq.error.type"], headers["dlq.error.message"]), ("no_headers", "it has none")
        )
