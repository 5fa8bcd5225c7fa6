"""A group under load, and the things that can be done to it."""

import contextlib
import json
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import KafkaException

from ..services.clients import Group, Load
from ..services.machine import wait_for
from ..services.member import PROTOCOLS, Member, write_pipeline
from ..services.network import Proxy, Receiver
from ..services.scratch import Services
from . import checker

PARTITIONS = 12
RATE = 500


class Campaign:
    def __init__(
        self, services: Services, penstock: Path, name: str, protocol: str, seed: int
    ) -> None:
        self.done: Counter[str] = Counter()
        self.unclean_exits: list[str] = []
        self._services = services
        self._penstock = penstock
        self._name = name
        self._random = random.Random(seed)
        self._file = services.folder / f"{name}.jsonl"
        self._receiver = Receiver()
        self._proxies = [Proxy(services.postgres.port), Proxy(self._receiver.port)]
        # What is broken, and when and how it is mended.
        self._broken: dict[object, tuple[float, Callable[[], object]]] = {}

        services.kafka.create_topic(name, PARTITIONS)
        services.postgres.query(
            f"CREATE TABLE {name} (arrival bigserial, n int, ok bool CHECK (ok))"
        )
        database = f"postgresql://app@127.0.0.1:{self._proxies[0].port}/postgres"
        self._pipeline = write_pipeline(
            services.folder / f"{name}.yaml",
            {
                "source": {"brokers": services.kafka.address, "topics": name, "group": name}
                | PROTOCOLS[protocol],
                "transforms": [{"filter": "value.keep == true"}],
                "retry": {"max_backoff": "1s"},
                "sinks": {
                    "table": {"type": "postgres", "url": database, "table": name, "timeout": "2s"},
                    "service": {
                        "type": "http",
                        "url": f"http://127.0.0.1:{self._proxies[1].port}/",
                        "format": "ndjson",
                        "batch": {"records": 20},
                        "order": "key",
                        "concurrency": 4,
                        "timeout": "2s",
                    },
                    "file": {"type": "file", "path": str(self._file), "timeout": "2s"},
                },
            },
        )
        self._group = Group(services.kafka.address, name, name, PARTITIONS)
        self._members = [self._new_member() for _ in range(3)]
        self._load = Load(services.kafka.address, name, RATE, checker.make_record)

    def close(self) -> None:
        for member in self._members:
            member.kill()

    def inject(self, count: int) -> None:
        faults = [
            self._kill_member,
            self._freeze_member,
            self._stop_member,
            self._add_member,
            self._fill_disk,
            self._kill_broker,
            self._freeze_broker,
            self._crash_postgres,
            self._cut_connections,
            self._hang_connections,
        ]
        self._members[0].wait_until_assigned()
        waiting: list[Callable[[], bool]] = []
        while self.done.total() < count:
            waiting = waiting or self._random.sample(faults, len(faults))
            fault = waiting.pop()
            if fault():
                self.done[fault.__name__.strip("_").replace("_", " ")] += 1
                self._pause(self._random.uniform(0.3, 1.5))
                # Faults that fall on a group that has come to a halt prove little.
                if self.done.total() % 3 == 0:
                    self._wait_for_deliveries()

    def reshuffle(self, count: int) -> None:
        """Clean restarts, joins and leaves."""
        while self.done.total() < count:
            change = self._random.choice(
                [
                    "restart",
                    "join" if len(self._members) < 4 else "leave",
                    "leave" if len(self._members) > 2 else "join",
                ]
            )
            if change != "join":
                self._stop(self._members.pop(self._random.randrange(len(self._members))))
            if change != "leave":
                self._members.append(self._new_member())
            self.done[change] += 1
            self._pause(self._random.uniform(0, 1))
            self._wait_for_deliveries()

    def commit_early(self) -> None:
        """Commits what the sinks lack, as a faulty connector would before a crash."""
        self._members[0].wait_until_assigned()
        self._proxies[0].hang(3)
        self._pause(1)
        self.close()

        def commits() -> bool:
            with contextlib.suppress(KafkaException):
                self._group.commit_ends()
                return True
            return False

        wait_for("the group to be empty", commits, 60, every=0.5)
        self._members = [self._new_member()]

    def finish(self) -> checker.Findings:
        while self._broken:
            self._pause(0.1)
        self._load.stop()

        def has_caught_up() -> bool:
            self._pause(0.5)
            with contextlib.suppress(KafkaException):
                return self._group.lag() == 0
            return False

        wait_for("the group to catch up", has_caught_up, 300)
        for member in self._members:
            self._stop(member)
        table = self._services.postgres.query(f"SELECT n FROM {self._name} ORDER BY arrival")
        sinks = {
            "table": [int(row) for row in table.split()],
            "service": [
                json.loads(line)["n"]
                for _, body in self._receiver.bodies
                for line in body.splitlines()
            ],
            "file": [json.loads(line)["n"] for line in self._file.read_text().splitlines()],
        }
        return checker.check(self._load.acknowledged, sinks, self._letters())

    def _letters(self) -> list[tuple[int, str]]:
        command = [
            "kcat",
            "-C",
            "-e",
            "-q",
            "-J",
            "-b",
            self._services.kafka.address,
            "-t",
            f"{self._name}.dlq",
        ]
        letters = map(json.loads, subprocess.check_output(command, timeout=120).splitlines())
        return [
            (
                checker.number_in(each["payload"]),
                each["headers"][each["headers"].index("dlq.component") + 1],
            )
            for each in letters
        ]

    def _new_member(self) -> Member:
        return Member(self._penstock, self._pipeline)

    def _stop(self, member: Member) -> None:
        wait_for("the member to start", lambda: member.log, 30)
        if member.stop() != 0:
            self.unclean_exits.append(member.log[-1500:])

    def _wait_for_deliveries(self) -> None:
        before = len(self._receiver.bodies)
        wait_for(
            "a delivery",
            lambda: self._pause(0.05) or len(self._receiver.bodies) > before,
            120,
            every=0,
        )

    def _pause(self, seconds: float) -> None:
        """Meanwhile mends what is due, and restarts members as a supervisor would."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.02)
            for thing, (due, mend) in list(self._broken.items()):
                if time.monotonic() >= due:
                    del self._broken[thing]
                    mend()
        for index, member in enumerate(self._members):
            status = member.process.poll()
            if status is None:
                continue
            if status not in (0, 1, -signal.SIGKILL, -signal.SIGTERM):
                raise RuntimeError(f"a member crashed with {status}:\n{member.log[-3000:]}")
            if status == 1:
                self.unclean_exits.append(member.log[-1500:])
            self._members[index] = self._new_member()

    def _break(
        self,
        thing: object,
        seconds: float,
        damage: Callable[[], object],
        mend: Callable[[], object],
    ) -> bool:
        if thing in self._broken:
            return False
        damage()
        self._broken[thing] = (time.monotonic() + self._random.uniform(seconds / 3, seconds), mend)
        return True

    def _any_member(self) -> Member:
        return self._random.choice(self._members)

    def _kill_member(self) -> bool:
        self._any_member().kill()
        return True

    def _stop_member(self) -> bool:
        self._any_member().process.terminate()
        return True

    def _add_member(self) -> bool:
        if len(self._members) > 3:
            self._members.pop(0).kill()
        self._members.append(self._new_member())
        return True

    def _freeze(self, thing: str, process: subprocess.Popen[bytes] | None, seconds: float) -> bool:
        return process is not None and self._break(
            thing,
            seconds,
            lambda: process.send_signal(signal.SIGSTOP),
            lambda: process.send_signal(signal.SIGCONT),
        )

    def _freeze_member(self) -> bool:
        # Longer than its session, about half of the time.
        return self._freeze("member", self._any_member().process, 9)

    def _fill_disk(self) -> bool:
        process = self._any_member().process

        def limit(size: int) -> None:
            if process.poll() is None:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        size = self._file.stat().st_size if self._file.exists() else 0
        return self._break(
            "disk", 3, lambda: limit(size + 50), lambda: limit(resource.RLIM_INFINITY)
        )

    def _kill_broker(self) -> bool:
        broker = self._random.choice(self._services.kafka.brokers)

        def restart() -> None:
            # No other broker fails until this one has had time to rejoin.
            self._break("broker", 12, broker.start, broker.wait_until_up)

        return self._break("broker", 4, broker.kill, restart)

    def _freeze_broker(self) -> bool:
        return self._freeze("broker", self._random.choice(self._services.kafka.brokers).process, 5)

    def _crash_postgres(self) -> bool:
        return self._break(
            "postgres", 2, self._services.postgres.crash, self._services.postgres.start
        )

    def _cut_connections(self) -> bool:
        self._random.choice(self._proxies).cut()
        return True

    def _hang_connections(self) -> bool:
        self._random.choice(self._proxies).hang(self._random.uniform(0.5, 4))
        return True
