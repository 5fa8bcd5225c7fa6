"""Parquet files that partitions share in a bucket, with a fault at each step of their commit."""

import itertools
import signal
import threading

import pyarrow
from pyarrow.parquet import ParquetFile

from .lake import BUCKET, LakeRig
from .rig import eventually
from .s3_proxy import LOST

REFUSES_SEVENS = "if value.n % 10 == 7 then reject('seven') end"


def step_of(request):
    if request.method == "PUT" and b'"transaction"' in request.body:
        return "prepare"
    if "/.transactions/" in request.target and request.method != "GET":
        return "remove" if request.method == "DELETE" else f"transaction {request.kind}"
    return request.kind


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

    def at_first(self, step, answer):
        """Of a publish. Returns an event that is set when the request has come."""
        begun, arrived = threading.Event(), threading.Event()
        first = itertools.count()

        def intercept(request):
            if request.kind == "begin":
                begun.set()
            if step_of(request) != step or not begun.is_set() or next(first) > 0:
                return self.proxy.forward(request)
            return answer(request, arrived)

        self.proxy.intercept = intercept
        return arrived

    def hold_first(self, step, is_forwarded):
        released = threading.Event()
        self.addCleanup(released.set)

        def hold(request, arrived):
            reply = self.proxy.forward(request) if is_forwarded else None
            arrived.set()
            released.wait()
            return reply or self.proxy.forward(request)

        return self.at_first(step, hold), released

    def test_every_answer_can_be_lost_and_a_replay_knows_the_gaps(self):
        def lose(request, arrived):
            self.proxy.forward(request)
            arrived.set()
            return LOST

        self.lake_pipeline(self.sink, script=REFUSES_SEVENS)
        member = self.member()
        for turn, step in enumerate(STEPS):
            arrived = self.at_first(step, lose)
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
        self.check_crashes(STEPS, self.hold_first)

    def test_a_frozen_member_replaces_no_object_and_adds_no_row(self):
        quick = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200}
        self.lake_pipeline(self.sink, source={"properties": quick})
        for turn, step in enumerate(STEPS[:4]):
            with self.subTest(step):
                self.fill(turn * 20, turn * 20 + 10)
                arrived, released = self.hold_first(step, False)
                frozen = self.member()
                self.assertTrue(arrived.wait(60))
                frozen.process.send_signal(signal.SIGSTOP)
                self.fill(turn * 20 + 10, turn * 20 + 20)
                self.catch_up()
                before = {key: BUCKET.read(key) for key in self.files()}
                released.set()
                frozen.process.send_signal(signal.SIGCONT)
                eventually(lambda member=frozen: " lost " in member.log)
                frozen.stop()
                self.assertEqual({key: BUCKET.read(key) for key in self.files()}, before)
                self.assertEqual(self.archived(), list(range(turn * 20 + 20)))
