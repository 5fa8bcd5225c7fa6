"""What SeaweedFS's S3 interface does not show or set."""

import json
import random
import urllib.error
import urllib.request
import uuid
from urllib.parse import quote

from .buckets import Bucket
from .machine import wait_for


class Filer:
    def __init__(self, url: str) -> None:
        self._url = url
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def keep_empty_folders(self, bucket: str) -> None:
        """After some minutes SeaweedFS 4.18 removes them, and can take a new upload or object with
        one (seaweedfs#10270 and #10779). A long run meets that."""
        request = urllib.request.Request(
            f"{self._url}/buckets/{bucket}?tagging",
            headers={"Seaweed-X-Amz-Allow-Empty-Folders": "true"},
            method="PUT",
        )
        self._opener.open(request, None, 30).close()

    def without_data(self, bucket: Bucket, keys: list[str]) -> list[str]:
        """The keys whose data the store has deleted. It goes on serving them through S3 until it
        compacts their volume."""
        self._await_deletions(bucket)
        return [key for key in keys if not all(map(self._has, self._chunks_of(bucket, key)))]

    def _await_deletions(self, bucket: Bucket) -> None:
        """They wait in a queue, so this adds one at its end."""
        place = {"Bucket": bucket.name, "Key": f".deleted-{uuid.uuid4().hex}"}
        bucket.client.put_object(**place, Body=random.randbytes(600_000))
        (chunk,) = self._chunks_of(bucket, place["Key"])
        bucket.client.delete_object(**place)
        wait_for("the store to delete data", lambda: not self._has(chunk), 120)

    def _chunks_of(self, bucket: Bucket, key: str) -> list[str]:
        url = f"{self._url}/buckets/{bucket.name}/{quote(key)}?metadata=true"
        with self._opener.open(url, None, 30) as reply:
            return [chunk["file_id"] for chunk in json.load(reply)["chunks"]]

    def _has(self, chunk: str) -> bool:
        try:
            self._opener.open(f"{self._url}/?proxyChunkId={chunk}", None, 30).close()
        except urllib.error.HTTPError as refusal:
            if refusal.code != 404:
                raise
            return False
        return True
