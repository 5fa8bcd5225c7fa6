"""Kafka clients that are not Penstock's: a steady producer, and a view of a group."""

import threading
import time
from collections.abc import Callable
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition


class Load:
    """Produces numbered records at a steady rate. `acknowledged` has the partition of each that Kafka took."""

    def __init__(
        self,
        brokers: str,
        topic: str,
        rate: int,
        make: Callable[[int], tuple[str, str]],
        every: float = 0.005,
    ) -> None:
        self.acknowledged: dict[int, int] = {}
        self.sent = 0
        self._producer = Producer(
            {
                "bootstrap.servers": brokers,
                "enable.idempotence": True,
                "log_level": 0,
                "topic.metadata.refresh.interval.ms": 500,
                "queue.buffering.max.messages": 2_000_000,
            }
        )
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(topic, rate, make, every), daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._producer.flush(120)

    def _run(
        self, topic: str, rate: int, make: Callable[[int], tuple[str, str]], every: float
    ) -> None:
        started = time.monotonic()
        while not self._stopping.wait(every):
            while self.sent < (time.monotonic() - started) * rate:
                key, value = make(self.sent)
                self._producer.produce(topic, value, key, on_delivery=self._noter(self.sent))
                self.sent += 1
            self._producer.poll(0)

    def _noter(self, number: int) -> Callable[[Any, Any], None]:
        def note(error: Any, message: Any) -> None:
            if error is None:
                self.acknowledged[number] = message.partition()

        return note


class Group:
    def __init__(self, brokers: str, group: str, topic: str, partitions: int) -> None:
        self._client = Consumer(
            {
                "bootstrap.servers": brokers,
                "group.id": group,
                "enable.auto.commit": False,
                "log_level": 0,
            }
        )
        self._topic = topic
        self.partitions = partitions

    def ends(self) -> list[TopicPartition]:
        return self._client.offsets_for_times(
            [TopicPartition(self._topic, n, -1) for n in range(self.partitions)], 30
        )

    def commits(self, patience: float = 30) -> list[int]:
        """Of the partitions that have one."""
        commits = self._client.committed(
            [TopicPartition(self._topic, n) for n in range(self.partitions)], patience
        )
        return [commit.offset for commit in commits if commit.offset >= 0]

    def committed(self, patience: float = 30) -> int:
        return sum(self.commits(patience))

    def lag(self) -> int:
        committed = self.committed()
        return sum(end.offset for end in self.ends()) - committed

    def commit_ends(self) -> None:
        self._client.commit(offsets=self.ends(), asynchronous=False)
