"""Parquet files that partitions share in a bucket, with a fault at each step of their commit."""

import itertools
import threading

import pyarrow
from pyarrow.parquet import ParquetFile

from .lake import BUCKET, REFUSES_SEVENS, SHORT_SESSION, LakeRig
from .s3_proxy import LOST

STEPS = [
    "part",
    "prepare",
    "transaction decide",
    "complete",
    "transaction state",
    "state",
    "remove",
]


class SharedFiles(LakeRig):
    def setUp(self):
        super().setUp()
        self.sink = {"dir": self.dir + "/{{ value.n % 3 }}", "format": "parquet"}

    def archived(self):
        files = (pyarrow.py_buffer(BUCKET.read(key)) for key in self.files())
        return sorted(n for file in files for n in ParquetFile(file).read()["n"].to_pylist())

    def step_of(self, request):
        if request.method == "PUT" and b'"transaction"' in request.body:
            return "prepare"
        if "/.transactions/" in request.target and request.method != "GET":
            return "remove" if request.method == "DELETE" else f"transaction {request.kind}"
        return request.kind

    def lose_first(self, matches):
        """Returns an event that is set when the request has come."""
        arrived = threading.Event()
        seen = itertools.count()

        def lose(request):
            is_first = matches(request) and next(seen) == 0
            reply = self.proxy.forward(request)
            if not is_first:
                return reply
            arrived.set()
            return LOST

        self.proxy.intercept = lose
        return arrived

    def test_every_answer_can_be_lost_and_a_replay_knows_the_gaps(self):
        self.lake_pipeline(self.sink, script=REFUSES_SEVENS)
        member = self.member()
        for turn, step in enumerate(STEPS):
            arrived = self.lose_first(self.at_step(step))
            self.fill(turn * 10, turn * 10 + 10)
            self.await_commits()
            self.assertTrue(arrived.is_set(), step)
        self.assertEqual(self.archived(), [n for n in range(70) if n % 10 != 7])
        self.assertNotIn("fenced", member.log)
        self.assertEqual(BUCKET.keys(f"{self.name}/.penstock/{self.name}/out/.transactions"), [])
        self.lake_pipeline(self.sink)
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 7})
        self.assertEqual(self.archived(), list(range(70)))

    def test_a_crash_at_any_step_leaves_no_half_object_and_no_upload(self):
        self.lake_pipeline(self.sink, source={"instance_id": "a"})
        self.check_crashes(STEPS)

    def test_a_frozen_member_replaces_no_object_and_adds_no_row(self):
        self.lake_pipeline(self.sink, source={"properties": SHORT_SESSION})
        self.check_freezes(STEPS[:4])
