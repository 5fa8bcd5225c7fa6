"""A rig whose topics grow, appear and are made anew."""

import json

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic

from ..services.member import QUICK
from .rig import ADMIN, BROKERS, Rig, eventually, numbered, producer

# How soon a member hears of new partitions.
ALERT = QUICK | {"topic.metadata.refresh.interval.ms": 500}


def has_leaders(topic, count):
    asked = [TopicPartition(topic, number, -1) for number in range(count)]
    client = Consumer({"bootstrap.servers": BROKERS, "group.id": "none", "log_level": 0})
    try:
        return all(each.error is None for each in client.offsets_for_times(asked, 2))
    except KafkaException:
        return False
    finally:
        client.close()


class TopicRig(Rig):
    def fill(self, first, end, topic=None, partitions=None, **settings):
        """The records take turns among the partitions."""
        client = producer()
        places = partitions or range(self.partitions)
        for value in numbered(first, end):
            place = places[value["n"] % len(places)]
            client.produce(topic or self.topic, json.dumps(value), partition=place, **settings)
        self.assertEqual(client.flush(60), 0)

    def grow(self, count):
        ADMIN.create_partitions([NewPartitions(self.topic, count)])[self.topic].result()
        eventually(lambda: has_leaders(self.topic, count))
        self.partitions = count

    def delete(self):
        ADMIN.delete_topics([self.topic])[self.topic].result()

    def recreate(self, partitions=None):
        self.delete()
        self.partitions = partitions or self.partitions
        ADMIN.create_topics([NewTopic(self.topic, self.partitions)])[self.topic].result()
        eventually(lambda: has_leaders(self.topic, self.partitions))

    def group_client(self):
        client = Consumer({"bootstrap.servers": BROKERS, "group.id": self.name, "log_level": 0})
        self.addCleanup(client.close)
        return client

    def commits(self):
        """Those that exist, with their metadata."""
        asked = [TopicPartition(self.topic, number) for number in range(self.partitions)]
        return [each for each in self.group_client().committed(asked, 30) if each.offset >= 0]

    def commit(self, commits):
        self.group_client().commit(offsets=commits, asynchronous=False)
