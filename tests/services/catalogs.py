"""Two real Iceberg REST catalogs, and Apache's Java library as an engine that uses them."""

import json
import os
import subprocess
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from pyiceberg.catalog.rest import RestCatalog

from .kafka import SMALL_JVM, fetch_libraries
from .machine import CACHE, free_port, is_listening, wait_for
from .member import without_proxies
from .object_store import ACCESS_KEY, SECRET_KEY, variables_for

HERE = Path(__file__).parent
LIBRARIES = CACHE / "iceberg-1.10.1"


@dataclass
class Catalog:
    url: str
    store_url: str
    # A table bucket, if the catalog is SeaweedFS's.
    bucket: str = ""

    def settings(self, url: str = "") -> dict[str, Any]:
        """For a pipeline file."""
        own = {
            "warehouse": f"s3://{self.bucket}/",
            "prefix": self.bucket,
            "sigv4": {"service": "s3"},
        }
        return {"url": url or self.url} | (own if self.bucket else {})

    def properties(self) -> dict[str, str]:
        """For pyiceberg and for Java."""
        signing = {
            "warehouse": f"s3://{self.bucket}/",
            "prefix": self.bucket,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3",
            "rest.signing-region": "us-east-1",
            "client.access-key-id": ACCESS_KEY,
            "client.secret-access-key": SECRET_KEY,
        }
        return (signing if self.bucket else {}) | {
            "uri": self.url,
            "client.region": "us-east-1",
            "s3.region": "us-east-1",
            "s3.endpoint": self.store_url,
            "s3.path-style-access": "true",
            "s3.access-key-id": ACCESS_KEY,
            "s3.secret-access-key": SECRET_KEY,
        }

    def client(self) -> RestCatalog:
        return RestCatalog("test", **self.properties())


def seaweed_catalog(store_url: str, catalog_url: str, bucket: str) -> Catalog:
    tables = boto3.client(
        "s3tables",
        endpoint_url=store_url,
        region_name="us-east-1",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        config=Config(proxies={}),
    )
    tables.create_table_bucket(name=bucket)
    return Catalog(catalog_url, store_url, bucket)


class Reference:
    """Apache's reference catalog, which keeps its tables in `folder`."""

    def __init__(self, folder: Path, store_url: str) -> None:
        fetch_libraries(HERE / "iceberg.xml", LIBRARIES)
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.catalog = Catalog(f"http://127.0.0.1:{self.port}", store_url)
        quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
        source = HERE / "IcebergReference.java"
        with (folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [
                    "java",
                    *SMALL_JVM,
                    quiet,
                    "-cp",
                    f"{LIBRARIES}/*",
                    source,
                    str(self.port),
                    folder,
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=without_proxies() | variables_for(store_url) | {"HOME": os.fspath(folder)},
            )
        wait_for(
            "the catalog", lambda: is_listening(self.port) or self._process.poll() is not None, 180
        )
        if self._process.poll() is not None:
            raise RuntimeError("the catalog did not start:\n" + (folder / "log").read_text())

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def engine(self, action: str, catalog: Catalog, table: str, **arguments: Any) -> Any:
        """`action` is scan, append, compact or expire; see IcebergReference.java."""
        body = json.dumps({"catalog": catalog.properties(), "table": table} | arguments).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"{self.catalog.url}/engine/{action}", body, 300) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode()[:3000]) from None
