"""What the manual tells its reader to type."""

import json
import os
import re
import subprocess

from ..services.kafka import connect_standalone
from ..services.machine import ROOT
from .manual import blocks
from .rig import BROKERS, PROGRAM, Rig, eventually, numbered

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


class Manual(Rig):
    def test_the_five_minute_path(self):
        self.produce({"n": n, "status": "paid" if n % 5 else "test"} for n in range(50))
        _, *steps = blocks("docs/quickstart.md", "sh")
        places = {"BROKERS": BROKERS, "TOPIC": self.topic, "DATABASE_URL": self.url}
        said = subprocess.check_output(
            ["sh", "-ec", "".join(steps)],
            cwd=self.folder,
            env=os.environ | places | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            text=True,
        )
        self.assertIn("dropped by a step", said)
        self.assertEqual(self.rows("orders"), [n for n in range(50) if n % 5])

    def test_each_whole_pipeline_is_valid(self):
        pipelines = [
            text
            for page in PAGES
            for text in blocks(page, "yaml")
            if re.search("^source:.*^sinks:", text, re.M | re.S) and "include:" not in text
        ]
        self.assertGreater(len(pipelines), 4)
        for text in pipelines:
            self.file.write_text(text)
            self.penstock("validate")

    def test_the_shared_settings_make_one_pipeline(self):
        (self.folder / "pipelines/shared").mkdir(parents=True)
        for text in blocks("docs/many-pipelines.md", "yaml"):
            (self.folder / text.split()[1]).write_text(text)
        self.variables = {"KAFKA_PASSWORD": "secret", "DATABASE_URL": self.url}
        said = self.end(self.start("validate", "pipelines"))
        self.assertIn("pipelines/orders.yaml: valid, with 0 steps and 1 sink", said)

    def test_each_link_leads_somewhere(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_it_goes_on_where_kafka_connect_stopped(self):
        self.produce(numbered(0, 20))
        text = "org.apache.kafka.connect.storage.StringConverter"
        sink = {"name": self.name, "connector.class": "FileStreamSink", "topics": self.topic}
        command = connect_standalone(
            BROKERS,
            self.folder,
            {"key.converter": text, "value.converter": text},
            sink | {"file": self.folder / "out.jsonl"},
        )
        self.pipeline(source={"group": f"connect-{self.name}"})
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as connect:
            try:
                eventually(lambda: len(self.written()) == 20)
            finally:
                connect.terminate()
        self.produce(numbered(20, 30))
        self.penstock("preview", "--from", "committed", "--json")
        self.assertEqual(len([json.loads(line) for line in self.out.splitlines()]), 10)
        self.catch_up()
        self.assertEqual(self.written(), list(range(30)))
