"""One workload's group: its pipeline file, its replays and its progress."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from confluent_kafka import KafkaException

from ..services.clients import Group
from ..services.machine import ROOT
from ..services.member import PROTOCOLS, without_proxies, write_pipeline
from ..services.scratch import Services
from .supervisor import Supervisor
from .workloads import Workload

FIRST_PARTITIONS = 6


class Crew:
    def __init__(
        self,
        services: Services,
        penstock: Path,
        topic: str,
        protocol: str,
        workload: Workload,
        timeout: str,
        shared: Supervisor | None,
    ) -> None:
        """With `shared`, its file is one of that supervisor's folder."""
        self.workload = workload
        self.group = Group(services.kafka.address, workload.group, topic, FIRST_PARTITIONS)
        self.replay: subprocess.Popen[bytes] | None = None
        self._penstock = penstock
        self._timeout = timeout
        self._version = 0
        self._pipeline = (shared.path if shared else services.folder) / f"{workload.group}.yaml"
        self.supervisor = shared or Supervisor(penstock, self._pipeline)
        self._reports = services.folder / f"{workload.group}.replays"
        self._replay_log = services.folder / f"{workload.group}.replays.log"
        self._source = PROTOCOLS[protocol] | {
            "brokers": services.kafka.address,
            "topics": topic,
            "group": workload.group,
            # The partitions that are added must still be read from their beginnings.
            "start_from": "latest",
            "commit_interval": "500ms",
            "properties": PROTOCOLS[protocol].get("properties", {})
            | {"topic.metadata.refresh.interval.ms": 2000},
        }
        workload.set_up()
        self._write(self._pipeline, mended=False)

    def _write(self, path: Path, mended: bool) -> Path:
        sinks = self.workload.sinks(self._version)
        pipeline = {
            "source": self._source,
            "transforms": self.workload.steps(self._version, mended),
            "retry": {"max_backoff": "1s"},
            "admin": {"listen": "127.0.0.1:0", "lag_interval": "5s"},
            "sinks": {name: sink | {"timeout": self._timeout} for name, sink in sinks.items()},
        }
        # A member that is starting must not find half a file.
        return write_pipeline(path.with_suffix(".new"), pipeline).replace(path)

    def change_file(self) -> None:
        self._version += 1
        self._write(self._pipeline, mended=False)

    def begin_replay(self) -> bool:
        """Of the records that a step has held back. False while the last one runs."""
        if self.replay is not None and self.replay.poll() is None:
            return False
        if self.replay is not None and self.replay.returncode not in (0, 1, -signal.SIGKILL):
            raise RuntimeError(f"a replay crashed with {self.replay.returncode}")
        mended = self._write(self._reports.with_suffix(".mended.yaml"), mended=True)
        command = ["dlq", "replay", str(mended), "--stage", "transform", "--execute", "--json"]
        with (
            self._reports.open("ab") as reports,
            self._replay_log.open("ab") as log,
        ):
            self.replay = subprocess.Popen(
                [self._penstock, *command], stdout=reports, stderr=log, env=without_proxies()
            )
        return True

    def kill_replay(self) -> None:
        if self.replay is not None:
            self.replay.kill()
            self.replay.wait()

    def has_only_letters_of_renamed_sinks(self) -> bool:
        """Whether the last replay has left nothing else. A fault and a reload can duplicate a dead
        letter for single sinks, and a later rename makes that copy impossible to replay. The
        checker still demands that every sink has the record."""
        reports = self._reports.read_text().splitlines()
        last = json.loads(reports[-1]) if reports else {}
        if last.get("planned") != 0 or last["error"] is not None:
            return False
        reasons = last["left_pending"]
        return bool(reasons) and all("the pipeline no longer has" in each for each in reasons)

    def replay_results(self) -> Counter[str]:
        """Of the replays that got as far as their report."""
        reports = self._reports.read_text().splitlines()
        return sum((Counter(json.loads(each)["results"]) for each in reports), Counter())

    def logs(self) -> list[Path]:
        """Of all members and replays, past and present."""
        return self.supervisor.logs() + [self._replay_log] * self._replay_log.exists()

    def keep_logs(self) -> Path:
        """The scratch folder goes with the campaign, and a rare failure is hard to meet again."""
        folder = ROOT / "build" / "fault-logs" / self._reports.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        for log in self.logs():
            shutil.copy(log, folder)
        return folder

    def log_lines(self) -> list[str]:
        """Without those that name another pipeline."""
        others = re.compile(rf"\S+ \S+ +\[(?!{self.workload.group}\])")
        lines = (line for log in self.logs() for line in log.read_text().splitlines())
        return sorted(line for line in lines if not others.match(line))

    def has_started(self) -> bool:
        """Whether the group has committed where each of the first partitions starts."""
        with contextlib.suppress(KafkaException):
            return len(self.group.commits()) == FIRST_PARTITIONS
        return False

    def progress(self) -> int:
        """The sum of the commits, or 0 while Kafka does not say."""
        with contextlib.suppress(KafkaException):
            return self.group.committed(patience=1)
        return 0

    def has_caught_up(self) -> bool:
        with contextlib.suppress(KafkaException):
            return self.group.lag() == 0
        return False
