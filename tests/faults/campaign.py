"""Groups under load, and the things that can be done to them. A fault strikes every group."""

import contextlib
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewPartitions

from ..services.clients import Load
from ..services.cpu_limit import CpuLimit
from ..services.machine import wait_for
from ..services.member import Member
from ..services.scratch import Services
from . import checker
from .crew import FIRST_PARTITIONS, Crew
from .supervisor import Supervisor, answers_in
from .workloads import Workload

Process = subprocess.Popen[bytes]

MOST_PARTITIONS = 24


def has_replayed_all(crew: Crew) -> bool:
    """Begins another replay if the last has left something."""
    status = None if crew.replay is None else crew.replay.poll()
    if status == 0 or (status == 1 and crew.has_only_letters_of_renamed_sinks()):
        return True
    crew.begin_replay()
    return False


class Campaign:
    def __init__(
        self,
        services: Services,
        penstock: Path,
        topic: str,
        protocol: str,
        workloads: list[type[Workload]],
        seed: int,
        rate: int,
        timeout: str = "2s",
        together: bool = False,
    ) -> None:
        """`together` runs all the pipelines in each process."""
        self.done: Counter[str] = Counter()
        self._services = services
        self._random = random.Random(seed)
        # What is broken, and when and how it is mended.
        self._broken: dict[object, tuple[float, Callable[[], object]]] = {}
        self._topic = topic
        self._admin = AdminClient({"bootstrap.servers": services.kafka.address, "log_level": 0})
        services.kafka.create_topic(topic, FIRST_PARTITIONS)
        shared = Supervisor(penstock, services.folder / f"{topic}_all") if together else None
        if shared:
            shared.path.mkdir()
        self.crews = [
            Crew(services, penstock, topic, protocol, make(services, topic), timeout, shared)
            for make in workloads
        ]
        self.supervisors = [shared] if shared else [crew.supervisor for crew in self.crews]
        for supervisor in self.supervisors * 3:
            supervisor.add()
        self._wait_for("the groups to start", Crew.has_started)
        self._load = Load(services.kafka.address, topic, rate, checker.make_record, every=0.15)

    def close(self) -> None:
        self._load.stop()
        for crew in self.crews:
            crew.kill_replay()
            crew.supervisor.kill()
            crew.workload.close()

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
            self._lose_commit_answers,
            self._limit_cpu,
            self._reload,
            self._reload,
            self._replay,
            self._kill_replay,
            self._add_partition,
        ]
        self._wait_for_commits()
        waiting: list[Callable[[], bool]] = []
        while self.done.total() < count:
            waiting = waiting or self._random.sample(faults, len(faults))
            fault = waiting.pop()
            if fault():
                self._count(fault)
                self._pause(self._random.uniform(0.3, 1.5))
                # Faults that fall on a group that has come to a halt prove little.
                if self.done.total() % 3 == 0:
                    self._wait_for_commits()

    def reshuffle(self, count: int) -> None:
        """What operators do on purpose, with nothing broken."""
        changes = {
            self._restart: 6,
            self._join: 4,
            self._leave: 4,
            self._reload_and_wait: 9,
            self._reload_under_cpu_limit: 1,
            self._reload_and_restart: 3,
            self._replay: 3,
            self._add_partition: 1,
        }
        self._wait_for_commits()
        while self.done.total() < count:
            (change,) = self._random.choices(list(changes), list(changes.values()))
            if change():
                self._count(change)
                self._pause(self._random.uniform(0.02, 0.3))
                self._wait_for_commits()

    def commit_early(self) -> None:
        """Commits what the sinks lack, as a faulty connector would before a crash."""
        (crew,) = self.crews
        self._wait_for_commits()
        crew.workload.database.hang(3)
        self._pause(1)
        crew.supervisor.kill()

        def commits() -> bool:
            with contextlib.suppress(KafkaException):
                crew.group.commit_ends()
                return True
            return False

        wait_for("the group to be empty", commits, 60, every=0.5)
        crew.supervisor.add()

    def finish(self) -> list[checker.Findings]:
        """One for each crew."""
        while self._broken:
            self._pause(0.1)
        self._wait_for("the other writer", lambda crew: crew.workload.is_exercised())
        self._load.stop()
        self._count_partitions()
        self._wait_for("the groups to catch up", Crew.has_caught_up)
        self._wait_for("a last replay", Crew.begin_replay)
        self._wait_for("a whole replay", has_replayed_all)
        for supervisor in self.supervisors:
            while supervisor.members:
                supervisor.note_exit(supervisor.begin_stop(0))
        return [crew.workload.check(self._load.acknowledged) for crew in self.crews]

    def _count(self, action: Callable[[], bool]) -> None:
        self.done[action.__name__.strip("_").replace("_", " ")] += 1

    def _wait_for_commits(self) -> None:
        before = {crew: crew.progress() for crew in self.crews}
        self._wait_for("a commit", lambda crew: crew.progress() > before[crew])

    def _wait_for(self, what: str, holds: Callable[[Crew], bool]) -> None:
        behind = list(self.crews)
        end = time.monotonic() + 300
        while behind := [crew for crew in behind if not holds(crew)]:
            if time.monotonic() > end:
                crew = behind[0]
                raise TimeoutError(
                    f"waited for {what}, {crew.workload.title}. The logs are in {crew.keep_logs()}."
                    + "".join(
                        f"\n{each.log[-3000:]}{each.threads()}" for each in crew.supervisor.members
                    )
                )
            self._pause(0.1)

    def _pause(self, seconds: float) -> None:
        """Meanwhile mends what is due."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(0.02)
            for thing, (due, mend) in list(self._broken.items()):
                if time.monotonic() >= due:
                    del self._broken[thing]
                    mend()
        for supervisor in self.supervisors:
            supervisor.replace_the_dead()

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

    def _stop_one(self) -> None:
        place = self._random.randrange(len(self.supervisors[0].members))
        for supervisor, member in [(each, each.begin_stop(place)) for each in self.supervisors]:
            supervisor.note_exit(member)

    def _restart(self) -> bool:
        self._stop_one()
        return self._join()

    def _join(self) -> bool:
        if len(self.supervisors[0].members) > 3:
            return False
        for supervisor in self.supervisors:
            supervisor.add()
        return True

    def _leave(self) -> bool:
        if len(self.supervisors[0].members) < 3:
            return False
        self._stop_one()
        return True

    def _change_files(self) -> dict[Supervisor, dict[Member, int]]:
        for crew in self.crews:
            crew.change_file()
        return {supervisor: supervisor.reload() for supervisor in self.supervisors}

    def _reload(self) -> bool:
        self._change_files()
        return True

    def _reload_and_wait(self) -> bool:
        told = self._change_files()
        self._wait_for(
            "a reload",
            lambda crew: all(
                answers_in(each.log) >= due for each, due in told[crew.supervisor].items()
            ),
        )
        return True

    def _reload_under_cpu_limit(self) -> bool:
        limit = CpuLimit(self._victims())
        self._pause(0.5)
        self._reload_and_wait()
        limit.lift()
        return True

    def _reload_and_restart(self) -> bool:
        return self._reload() and self._restart()

    def _replay(self) -> bool:
        begun = [crew.begin_replay() for crew in self.crews]
        return any(begun)

    def _kill_replay(self) -> bool:
        self._replay()
        self._pause(self._random.uniform(0.2, 1))
        for crew in self.crews:
            crew.kill_replay()
        return True

    def _add_partition(self) -> bool:
        count = self.crews[0].group.partitions + 1
        if count > MOST_PARTITIONS or "broker" in self._broken:
            return False
        with contextlib.suppress(KafkaException):
            asked = self._admin.create_partitions(
                [NewPartitions(self._topic, count)], request_timeout=5
            )
            asked[self._topic].result()
        self._count_partitions()
        return True

    def _count_partitions(self) -> None:
        with contextlib.suppress(KafkaException):
            count = len(self._admin.list_topics(self._topic, 10).topics[self._topic].partitions)
            for crew in self.crews:
                crew.group.partitions = max(crew.group.partitions, count)

    def _limit_cpu(self) -> bool:
        # Its signals would wake a frozen member.
        if "member" in self._broken:
            return False
        limit = CpuLimit(self._victims())
        return self._break("member", 5, self._reload, limit.lift)

    def _victims(self) -> list[Process]:
        return [self._random.choice(each.members).process for each in self.supervisors]

    def _kill_member(self) -> bool:
        for process in self._victims():
            process.kill()
        return True

    def _stop_member(self) -> bool:
        for process in self._victims():
            process.terminate()
        return True

    def _add_member(self) -> bool:
        for supervisor in self.supervisors:
            if len(supervisor.members) > 3:
                supervisor.kill_oldest()
            supervisor.add()
        return True

    def _freeze(self, thing: str, processes: list[Process], seconds: float) -> bool:
        return self._break(
            thing,
            seconds,
            lambda: [process.send_signal(signal.SIGSTOP) for process in processes],
            lambda: [process.send_signal(signal.SIGCONT) for process in processes],
        )

    def _freeze_member(self) -> bool:
        # Longer than its session, about half of the time.
        return self._freeze("member", self._victims(), 9)

    def _fill_disk(self) -> bool:
        # The limit is for a whole process. Its first pipeline is the one that appends to a file.
        victims = list(zip(self._victims(), self.crews, strict=False))

        def limit(is_full: bool) -> None:
            for process, crew in victims:
                size = crew.workload.full_disk_size() if is_full else resource.RLIM_INFINITY
                if process.poll() is None:
                    limits = (size, resource.RLIM_INFINITY)
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)

        return self._break("disk", 3, lambda: limit(True), lambda: limit(False))

    def _kill_broker(self) -> bool:
        broker = self._random.choice(self._services.kafka.brokers)

        def restart() -> None:
            # No other broker fails until this one has had time to rejoin.
            self._break("broker", 12, broker.start, broker.wait_until_up)

        return self._break("broker", 4, broker.kill, restart)

    def _freeze_broker(self) -> bool:
        process = self._random.choice(self._services.kafka.brokers).process
        return process is not None and self._freeze("broker", [process], 5)

    def _crash_postgres(self) -> bool:
        return self._break(
            "postgres", 2, self._services.postgres.crash, self._services.postgres.start
        )

    def _cut_connections(self) -> bool:
        for crew in self.crews:
            self._random.choice(crew.workload.proxies).cut()
        return True

    def _hang_connections(self) -> bool:
        for crew in self.crews:
            self._random.choice(crew.workload.proxies).hang(self._random.uniform(0.5, 4))
        return True

    def _lose_commit_answers(self) -> bool:
        for crew in self.crews:
            crew.workload.database.lose_commit_answers(5)
        return True
