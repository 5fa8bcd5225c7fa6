"""A rig with a folder in a bucket, behind a proxy that can misbehave."""

import contextlib
import itertools
import json
import os
from unittest import mock

from botocore.exceptions import ClientError

from ..services.buckets import Bucket
from ..services.object_store import keep_empty_folders, variables_for
from .s3_proxy import S3Proxy
from .topics import TopicRig

STORE = os.environ["PENSTOCK_TEST_S3"]
# The store sets room aside for each bucket, so the tests share one.
BUCKET = Bucket(STORE, "lake")
with contextlib.suppress(ClientError):
    BUCKET.create()
keep_empty_folders(os.environ["PENSTOCK_TEST_S3_FILER"], BUCKET.name)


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

    def check_crashes(self, steps, hold_first):
        """Kills a member at each step, before and after the store has the request."""
        for turn, (step, is_forwarded) in enumerate(itertools.product(steps, (False, True))):
            with self.subTest(step=step, is_forwarded=is_forwarded):
                self.fill(turn * 10, turn * 10 + 10)
                arrived, _ = hold_first(step, is_forwarded)
                member = self.member()
                self.assertTrue(arrived.wait(60))
                member.kill()
                self.assertEqual(len(found := self.archived()), len(set(found)))
                self.catch_up()
                self.assertEqual(self.archived(), list(range(turn * 10 + 10)))
                self.assertEqual(self.uploads(), [])

    def archived(self):
        return sorted(
            json.loads(line)["n"] for key in self.files() for line in BUCKET.read(key).splitlines()
        )
