"""A view of a bucket through AWS's own SDK."""

from typing import Any

import boto3
from botocore.config import Config

from .object_store import ACCESS_KEY, SECRET_KEY


class Bucket:
    def __init__(self, endpoint: str, name: str) -> None:
        self.name = name
        self.client: Any = boto3.client(
            "s3",
            endpoint_url=endpoint,
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(proxies={}, request_checksum_calculation="when_required"),
        )

    def create(self) -> "Bucket":
        self.client.create_bucket(Bucket=self.name)
        return self

    def keys(self, prefix: str = "") -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=prefix
        )
        return sorted(each["Key"] for page in pages for each in page.get("Contents", []))

    def files(self, prefix: str = "") -> list[str]:
        """The keys that a reader sees."""
        return [key for key in self.keys(prefix) if "/." not in "/" + key]

    def read(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=self.name, Key=key)["Body"].read())

    def begin_upload(self, key: str) -> None:
        """With one part."""
        place = {"Bucket": self.name, "Key": key}
        upload = self.client.create_multipart_upload(**place)["UploadId"]
        self.client.upload_part(**place, UploadId=upload, PartNumber=1, Body=b"data")

    def uploads(self, prefix: str = "") -> list[dict[str, str]]:
        found = self.client.list_multipart_uploads(Bucket=self.name, Prefix=prefix)
        return [
            {"Key": each["Key"], "UploadId": each["UploadId"]} for each in found.get("Uploads", [])
        ]
