"""A rig whose pipelines are the files of one folder."""

import json
import re
import signal

from ..services.clients import Group
from ..services.member import QUICK, Member, write_pipeline
from .rig import BROKERS, PROGRAM, Rig, eventually, fetch


class FolderRig(Rig):
    """Each pipeline reads the rig's topic in a group of its own, and writes NAME.jsonl."""

    def setUp(self):
        super().setUp()
        self.team = self.file = self.folder / "team"
        self.team.mkdir()
        source = {"brokers": BROKERS, "topics": self.topic, "commit_interval": "100ms"}
        write_pipeline(
            self.team / "common.yaml",
            {"source": source | {"properties": QUICK}},
        )

    def add(self, name, script=None, source=None, **more):
        pipeline = {
            "include": "common.yaml",
            "source": {"group": f"{self.name}-{name}"} | (source or {}),
            "sinks": {"out": {"type": "file", "path": f"../{name}.jsonl"}},
        }
        if script:
            text = f"return function(record) local value = record.value {script} end"
            pipeline["transforms"] = [{"script": text}]
        return write_pipeline(self.team / f"{name}.yaml", pipeline | more)

    def run_folder(self, *flags):
        self.host = self.enterContext(Member(PROGRAM, self.team, "--admin", "127.0.0.1:0", *flags))
        self.addCleanup(lambda: self.assertNotRegex(self.host.log, "Sanitizer|runtime error:"))
        eventually(lambda: "pipelines: " in self.host.log)
        self.admin = re.search(r"the admin port is at (http://[\d.:]+)/", self.host.log)[1]

    def send_hup(self):
        """Returns the summary of what it has changed."""
        before = len(self.host.log)
        self.host.process.send_signal(signal.SIGHUP)
        pattern = re.compile(r"(?:pipelines: |error   not reloaded: )(.*)\n")
        eventually(lambda: pattern.search(self.host.log, before))
        return pattern.search(self.host.log, before)[1]

    def overview(self):
        pipelines = json.loads(fetch(self.admin + "/status")[1])["pipelines"]
        return {each["pipeline"]: each for each in pipelines}

    def await_conditions(self, **conditions):
        """Those that are not named must be running."""
        eventually(
            lambda: (
                conditions.keys() <= (found := self.overview()).keys()
                and all(
                    each["condition"] == conditions.get(name, "running")
                    for name, each in found.items()
                )
            )
        )

    def lines_of(self, name):
        return re.findall(rf"^\S+ \S+ +\[{name}\] (.*)", self.host.log, re.M)

    def group_of(self, name):
        return Group(BROKERS, f"{self.name}-{name}", self.topic, self.partitions)

    def await_written(self, name, count):
        eventually(lambda: len(self.written(f"{name}.jsonl")) >= count)
        self.assertEqual(self.written(f"{name}.jsonl"), list(range(count)))
