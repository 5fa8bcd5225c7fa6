"""The processes that run one pipeline file or one folder, kept running as systemd would."""

import re
import signal
from collections import Counter
from pathlib import Path

from ..services.machine import wait_for
from ..services.member import Member
from . import exits


class Supervisor:
    def __init__(self, penstock: Path, path: Path) -> None:
        self.path = path
        self.members: list[Member] = []
        self.exit_causes: Counter[str] = Counter()
        self._penstock = penstock

    def add(self) -> None:
        self.members.append(Member(self._penstock, self.path, logs_through_pipe=True))

    def begin_stop(self, index: int) -> Member:
        member = self.members.pop(index)
        wait_for("the member to start", lambda: member.log, 30)
        member.process.terminate()
        return member

    def note_exit(self, member: Member) -> None:
        """In a folder, a pipeline that fails is restarted, and the exit status does not show it."""
        status = member.wait()
        if status not in (0, 1, -signal.SIGKILL, -signal.SIGTERM):
            raise RuntimeError(f"a member crashed with {status}:\n{member.log[-3000:]}")
        if status == 1 or (self.path.is_dir() and exits.errors_in(member.log)):
            self.exit_causes[" and ".join(sorted(set(exits.causes_in(member.log))))] += 1

    def kill_oldest(self) -> None:
        member = self.members.pop(0)
        member.kill()
        self.note_exit(member)

    def kill(self) -> None:
        while self.members:
            self.members.pop().kill()

    def replace_the_dead(self) -> None:
        for member in list(self.members):
            if member.process.poll() is not None:
                self.note_exit(member)
                self.members.remove(member)
                self.add()

    def reload(self) -> dict[Member, int]:
        """Returns the members that were told, and how many answers each will have given."""
        pipelines = len(list(self.path.glob("*.yaml"))) if self.path.is_dir() else 1
        # Until it has a log, a process may not have got as far as Penstock's own code.
        told = {member: answers_in(member.log) + pipelines for member in self.members if member.log}
        for member in told:
            member.process.send_signal(signal.SIGHUP)
        return told

    def logs(self) -> list[Path]:
        """Of all members, past and present."""
        return list(self.path.parent.glob(f"{self.path.stem}.[0-9]*.log"))


def answers_in(log: str) -> int:
    """To SIGHUP, one for each pipeline. In a folder, some need no reload."""
    summaries = " ".join(re.findall(r" pipelines: (.*)", log)[1:])
    without_reload = sum(map(int, re.findall(r"(\d+) (?:unchanged|to start)", summaries)))
    return log.count(" reloaded, with ") + log.count(" not reloaded: ") + without_reload
