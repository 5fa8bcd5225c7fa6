"""The members of one workload's group, kept running as a supervisor would."""

import contextlib
import signal
from pathlib import Path

from confluent_kafka import KafkaException

from ..services.clients import Group
from ..services.machine import wait_for
from ..services.member import PROTOCOLS, Member, write_pipeline
from ..services.scratch import Services
from .workloads import Workload

PARTITIONS = 12


class Crew:
    def __init__(
        self,
        services: Services,
        penstock: Path,
        topic: str,
        protocol: str,
        workload: Workload,
        timeout: str,
    ) -> None:
        self.workload = workload
        self.unclean_exits: list[str] = []
        self.group = Group(services.kafka.address, workload.group, topic, PARTITIONS)
        self.members: list[Member] = []
        self._penstock = penstock
        source = {"brokers": services.kafka.address, "topics": topic, "group": workload.group}
        self._pipeline = write_pipeline(
            services.folder / f"{workload.group}.yaml",
            {
                "source": source | PROTOCOLS[protocol],
                "transforms": [{"filter": "value.keep == true"}],
                "retry": {"max_backoff": "1s"},
                "admin": {"listen": "127.0.0.1:0", "lag_interval": "1s"},
                "sinks": {
                    name: sink | {"timeout": timeout} for name, sink in workload.set_up().items()
                },
            },
        )

    def add(self) -> None:
        self.members.append(Member(self._penstock, self._pipeline))

    def stop(self, index: int) -> None:
        member = self.members.pop(index)
        wait_for("the member to start", lambda: member.log, 30)
        if member.stop() != 0:
            self.unclean_exits.append(member.log[-1500:])

    def kill(self) -> None:
        while self.members:
            self.members.pop().kill()

    def replace_the_dead(self) -> None:
        for member in list(self.members):
            status = member.process.poll()
            if status is None:
                continue
            if status not in (0, 1, -signal.SIGKILL, -signal.SIGTERM):
                raise RuntimeError(f"a member crashed with {status}:\n{member.log[-3000:]}")
            if status == 1:
                self.unclean_exits.append(member.log[-1500:])
            self.members.remove(member)
            self.add()

    def warnings(self) -> list[str]:
        """Of all members, past and present, but for those about dead letters."""
        logs = self._pipeline.parent.glob(f"{self._pipeline.stem}.*.log")
        lines = sorted(line for log in logs for line in log.read_text().splitlines())
        return [line for line in lines if " warning " in line and "dead letter:" not in line]

    def progress(self) -> int:
        """The sum of the commits, or 0 while Kafka does not say."""
        with contextlib.suppress(KafkaException):
            return self.group.committed(patience=1)
        return 0

    def has_caught_up(self) -> bool:
        with contextlib.suppress(KafkaException):
            return self.group.lag() == 0
        return False
