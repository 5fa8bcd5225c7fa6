"""A rig with an Iceberg table in a real catalog, behind a proxy that can misbehave."""

import atexit
import functools
import http.client
import json
import os
import tempfile
import uuid
from pathlib import Path

from ..services.buckets import Bucket
from ..services.catalogs import Reference, seaweed_catalog
from .lake import BUCKET, FILER, STORE, LakeRig
from .s3_proxy import S3Proxy


@functools.cache
def reference():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    started = Reference(Path(folder.name), STORE)
    atexit.register(started.stop)
    return started


@functools.cache
def seaweed():
    bucket = f"w{uuid.uuid4().hex[:8]}"
    catalog = seaweed_catalog(STORE, os.environ["PENSTOCK_TEST_S3_CATALOG"], bucket)
    FILER.keep_empty_folders(bucket)
    return catalog


def refusal(status, kind="RESTException"):
    error = {"message": "As asked.", "type": kind, "code": status}
    return status, {}, json.dumps({"error": error}).encode()


def is_commit(request):
    return b'"add-snapshot"' in request.body


def adds_rows(request):
    return is_commit(request) and b'"added-records"' in request.body


class CatalogProxy(S3Proxy):
    def answer(self, request):
        self.requests.append(request)
        return self.intercept(request)

    def forward(self, request):
        connection = http.client.HTTPConnection(self.store, timeout=60)
        try:
            connection.request(request.method, request.target, request.body, request.headers)
            reply = connection.getresponse()
            return reply.status, {}, reply.read()
        finally:
            connection.close()


class TableRig(LakeRig):
    """With Apache's catalog, whose tables lie on a disk."""

    is_seaweed = False

    def setUp(self):
        super().setUp()
        self.catalog = seaweed() if self.is_seaweed else reference().catalog
        self.gate = self.enterContext(CatalogProxy(self.catalog.url))
        self.client = self.catalog.client()
        self.table_name = f"{self.name}.orders"

    def lake(self, **settings):
        sink = {
            "type": "iceberg",
            "catalog": self.catalog.settings(self.gate.url),
            "table": self.table_name,
            "create": True,
            "commit_every": "200ms",
        }
        return {"out": sink | settings}

    def lake_pipeline(self, sink=None, **more):
        retry = {"backoff": "20ms", "max_backoff": "100ms"}
        self.pipeline(self.lake(**sink or {}), retry=retry, **more)

    def create(self, schema, name=None, **more):
        self.client.create_namespace_if_not_exists(self.name)
        return self.client.create_table(name or self.table_name, schema, **more)

    def load(self, name=None):
        return self.client.load_table(name or self.table_name)

    def read(self, name=None):
        """As pyiceberg reads it."""
        return sorted(self.load(name).scan().to_arrow().to_pylist(), key=lambda row: row["n"])

    def numbers(self, name=None):
        return [row["n"] for row in self.read(name)]

    def java(self, action, **arguments):
        return reference().engine(action, self.catalog, self.table_name, **arguments)

    def stored(self, ending):
        """The names of the files under the table's location."""
        location = self.load().location()
        if location.startswith("file:"):
            paths = map(str, Path(location.removeprefix("file:")).glob("**/*"))
        else:
            bucket, prefix = location.removeprefix("s3://").split("/", 1)
            paths = Bucket(STORE, bucket).keys(prefix + "/")
        return {Path(path).name for path in paths if path.endswith(ending)}

    def strays(self):
        """Data files that the table does not have, and unfinished uploads."""
        listed = {Path(task.file.file_path).name for task in self.load().scan().plan_files()}
        bucket = Bucket(STORE, self.catalog.bucket) if self.is_seaweed else BUCKET
        return [*(self.stored(".parquet") - listed), *bucket.uploads(f"{self.name}/")]
