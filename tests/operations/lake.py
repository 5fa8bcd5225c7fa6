"""A rig with a folder in a bucket, behind a proxy that can misbehave."""

import contextlib
import itertools
import json
import os
import signal
import threading
from unittest import mock

from botocore.exceptions import ClientError

from ..services.buckets import Bucket
from ..services.filer import Filer
from ..services.object_store import variables_for
from .rig import eventually
from .s3_proxy import S3Proxy
from .topics import TopicRig

STORE = os.environ["PENSTOCK_TEST_S3"]
FILER = Filer(os.environ["PENSTOCK_TEST_S3_FILER"])
# The store sets room aside for each bucket, so the tests share one.
BUCKET = Bucket(STORE, "lake")
with contextlib.suppress(ClientError):
    BUCKET.create()
FILER.keep_empty_folders(BUCKET.name)
REFUSES_SEVENS = "if value.n % 10 == 7 then reject('seven') end"
SHORT_SESSION = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200}


def without_sevens(end):
    return [n for n in range(end) if n % 10 != 7]


def in_publish(matches):
    """Passes over the requests of a claim, which come before the first upload."""
    begun = threading.Event()

    def matches_later(request):
        if request.kind == "begin":
            begun.set()
        return begun.is_set() and matches(request)

    return matches_later


class LakeRig(TopicRig):
    def setUp(self):
        super().setUp()
        self.proxy = self.enterContext(S3Proxy(STORE))
        own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        own |= variables_for(self.proxy.url) | {"HOME": str(self.folder)}
        self.enterContext(mock.patch.dict(os.environ, own, clear=True))
        self.dir = f"s3://lake/{self.name}"

    def archive(self, **settings):
        sink = {
            "type": "file",
            "dir": self.dir,
            "delivery": "exactly_once",
            "roll": {"age": "200ms"},
        }
        return {"out": sink | settings}

    def lake_pipeline(self, sink=None, **more):
        retry = {"backoff": "20ms", "max_backoff": "100ms"}
        self.pipeline(self.archive(**sink or {}), retry=retry, **more)

    def files(self):
        return BUCKET.files(f"{self.name}/")

    def uploads(self):
        return BUCKET.uploads(f"{self.name}/")

    def step_of(self, request):
        return request.kind

    def at_step(self, step):
        return in_publish(lambda request: self.step_of(request) == step)

    def hold_first(self, proxy, matches, is_forwarded=False):
        """Holds the first such request. Returns the events for its arrival and its release."""
        arrived, released = threading.Event(), threading.Event()
        self.addCleanup(released.set)
        seen = itertools.count()

        def hold(request):
            if not matches(request) or next(seen) > 0:
                return proxy.forward(request)
            reply = proxy.forward(request) if is_forwarded else None
            arrived.set()
            released.wait()
            return reply or proxy.forward(request)

        proxy.intercept = hold
        return arrived, released

    def check_crashes(self, steps):
        """Kills a member at each step, before and after the store has the request."""
        for turn, (step, is_forwarded) in enumerate(itertools.product(steps, (False, True))):
            with self.subTest(step=step, is_forwarded=is_forwarded):
                self.fill(turn * 10, turn * 10 + 10)
                arrived, _ = self.hold_first(self.proxy, self.at_step(step), is_forwarded)
                member = self.member()
                self.assertTrue(arrived.wait(60))
                member.kill()
                self.assertEqual(len(found := self.archived()), len(set(found)))
                self.catch_up()
                self.assertEqual(self.archived(), list(range(turn * 10 + 10)))
                self.assertEqual(self.uploads(), [])

    def check_freezes(self, steps):
        """Freezes a member with the request of each step in hand, until another has taken over."""
        for turn, step in enumerate(steps):
            with self.subTest(step):
                self.fill(turn * 20, turn * 20 + 10)
                arrived, released = self.hold_first(self.proxy, self.at_step(step))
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

    def check_replays_resets_and_reloads(self, never_publishes, delivered):
        self.fill(0, 20)
        self.lake_pipeline(script=REFUSES_SEVENS)
        member = self.member()
        self.await_commits()
        self.lake_pipeline(never_publishes, script=REFUSES_SEVENS)
        self.reload(member)
        self.fill(20, 30)
        eventually(lambda: len(self.consume(self.dlq)) == 3)
        self.lake_pipeline()
        self.reload(member)
        self.await_commits()
        self.assertEqual(delivered(), without_sevens(30))
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 3})
        self.report("dlq replay", "--again", "--execute")
        self.assertEqual(delivered(), list(range(30)))
        self.assertEqual(member.stop(), 0)
        self.penstock("offsets reset", "--to", "10", "--execute")
        self.catch_up()
        self.assertEqual(delivered(), sorted([*range(30), *range(20, 30)]))

    def archived(self):
        return sorted(
            json.loads(line)["n"] for key in self.files() for line in BUCKET.read(key).splitlines()
        )
