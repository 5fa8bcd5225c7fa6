"""Makes the fixtures, with the program of the commit that release.py names. It needs strace.

    PENSTOCK_PROGRAM=that/penstock python3 -m tests.services run \\
        packaging/python.sh -m unittest tests/compatibility/make_fixtures.py

It does not make the three pipelines and fields.c. Never make a release's fixtures again
to mend a test: what it stored does not change.
"""

import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from typing import Any

import yaml
from confluent_kafka import Consumer, TopicPartition

from ..operations.rig import BROKERS, PROGRAM, eventually, numbered
from ..services.machine import ROOT
from .release import COMMIT, FIXTURES, NAME, STORED, TOPICS, TRACED, Release


def copy_from_git() -> None:
    for tree, paths in ((COMMIT, "configs"), (f"{COMMIT}:plugins/plugin", "penstock_plugin.h")):
        archive = subprocess.check_output(["git", "archive", tree, paths], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", FIXTURES], input=archive, check=True)


def paths_in(node: Any) -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        yield key
        yield from (f"{key}.{path}" for path in paths_in(value))


def unused_keys(reference: str, pipelines: list[dict[str, Any]]) -> list[str]:
    sinks = [sink for pipeline in pipelines for sink in pipeline["sinks"].values()]
    unused = []
    for block in re.split(r"^## ", reference, flags=re.M)[1:]:
        section = block.partition("\n")[0].strip("`")
        for part in re.split(r"^### ", block, flags=re.M):
            kind = part.partition("\n")[0].strip("`")
            nodes = {
                "At the top": pipelines,
                "transforms": pipelines[0]["transforms"],
                "sinks": [sink for sink in sinks if kind in (section, sink["type"])],
            }.get(section) or [pipeline.get(section) for pipeline in pipelines]
            used = {path for node in nodes for path in paths_in(node)}
            keys = re.findall(r"^\| `(\S+)`", part, re.M)
            unused += [f"{kind}: {key}" for key in keys if key not in used]
    return unused


class MakeFixtures(Release):
    def setUp(self) -> None:
        copy_from_git()
        shutil.rmtree(STORED, ignore_errors=True)
        super().setUp()

    def test_make(self) -> None:
        self.validate_every_key()
        pipelines = [
            yaml.safe_load((FIXTURES / name).read_text())
            for name in ("every-key.yaml", "oauth-keys.yaml")
        ]
        self.assertEqual(unused_keys(self.end(self.start("reference")), pipelines), [])
        self.fail_some_records()
        self.mend_and_replay_one()
        self.crash_before_a_rename()
        self.save_all()

    def fail_some_records(self) -> None:
        self.sql("CREATE TABLE exact (n int CONSTRAINT picky CHECK (n % 10 <> 3 AND n < 1000))")
        self.sql("CREATE TABLE deduplicated (n int)")
        self.produce([*numbered(0, 20), b"{"], **TRACED)
        self.variables["FAULTY"] = "yes"
        process = self.start("run", self.file)
        self.await_commits()
        eventually(lambda: self.sql("SELECT to_regclass('kafka_consumer_lag_snapshots')") != [""])
        eventually(lambda: self.sql("SELECT 1 FROM kafka_consumer_lag_snapshots"))
        process.terminate()
        self.end(process)

    def mend_and_replay_one(self) -> None:
        self.sql("ALTER TABLE exact DROP CONSTRAINT picky")
        del self.variables["FAULTY"]
        letters = self.report("dlq list")["letters"]
        (five,) = [each["id"] for each in letters if each["value"] == '{"n": 5}']
        self.penstock("dlq replay", "--id", five, "--execute")

    def crash_before_a_rename(self) -> None:
        """The sinks are then ahead of the group."""
        self.produce(numbered(20, 30), **TRACED)
        kills = [
            "strace",
            "-fo/dev/null",
            "--trace=renameat2",
            "--inject=renameat2:error=EIO:signal=KILL",
        ]
        command = [*kills, PROGRAM, "run", self.file]
        crashed = subprocess.run(command, env=os.environ | self.variables, timeout=60, check=False)
        self.assertEqual((crashed.returncode, self.group.committed()), (-signal.SIGKILL, 21))
        self.assertIn(29, self.rows("exact"))
        self.assertIn(29, self.rows("deduplicated"))
        self.assertTrue(list(self.folder.glob("archive/.penstock/*/*/*/.*.part")))

    def save(self, name: str, text: str) -> None:
        text = text.replace(self.name, NAME)
        text = re.sub(r'("dlq\.host": ")[^"]*', r"\1host", text)
        text = re.sub(r'(\\?"by\\?": ?\\?")[^"\\]*', r"\1operator@host", text)
        self.assertNotIn(str(self.folder), text)
        self.assertNotRegex(text, rf"\b{re.escape(os.uname().nodename)}\b")
        STORED.mkdir(exist_ok=True)
        (STORED / name).write_text(text)

    def save_json(self, name: str, value: object) -> None:
        self.save(f"{name}.json", json.dumps(value, indent=1) + "\n")

    def save_all(self) -> None:
        for name, ending in TOPICS.items():
            fields = ("partition", "offset", "ts", "key", "payload", "headers")
            records = sorted(self.consume(self.name + ending), key=lambda each: each["partition"])
            lines = [json.dumps({field: each[field] for field in fields}) for each in records]
            self.save(f"{name}.jsonl", "\n".join(lines) + "\n")
        group = Consumer({"bootstrap.servers": BROKERS, "group.id": self.name})
        commits = group.committed([TopicPartition(self.topic, n) for n in range(2)], 30)
        self.save_json("commits", [[each.offset, each.metadata] for each in commits])

        flags = ["--no-owner", "--no-privileges", "--inserts", f"--schema={self.name}"]
        dump = subprocess.check_output(["pg_dump", *flags, self.url], text=True)
        preamble = r"^(--|SET |SELECT pg_catalog|CREATE SCHEMA|\\|$).*\n"
        self.save("postgres.sql", re.sub(preamble, "", dump, flags=re.M))

        files = sorted(path for path in (self.folder / "archive").rglob("*") if path.is_file())
        self.save_json(
            "files", {str(path.relative_to(self.folder)): path.read_text() for path in files}
        )
        self.save_json("plugin-lines", sorted(self.plugin_lines()))
        self.save_json("dlq-list", self.report("dlq list"))
        self.save_json("dlq-history", self.report("dlq history"))
