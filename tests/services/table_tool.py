"""For the C++ tests: `create NAME` makes a table in SeaweedFS's catalog, and `print NAME` gives its
column `n` in the order of the commits."""

import contextlib
import os
import sys

import pyarrow
from botocore.exceptions import ClientError
from pyarrow.parquet import ParquetFile

from .catalogs import Catalog, seaweed_catalog

action, name = sys.argv[1:]
store, url = os.environ["PENSTOCK_TEST_S3"], os.environ["PENSTOCK_TEST_S3_CATALOG"]
with contextlib.suppress(ClientError):
    seaweed_catalog(store, url, "conformance")
client = Catalog(url, store, "conformance").client()
if action == "create":
    client.create_namespace(name)
    client.create_table(
        f"{name}.t", pyarrow.schema([("n", pyarrow.int64()), ("text", pyarrow.string())])
    )
else:
    table = client.load_table(f"{name}.t")
    for entry in table.inspect.entries().sort_by("sequence_number").to_pylist():
        with table.io.new_input(entry["data_file"]["file_path"]).open() as file:
            print(*ParquetFile(file).read()["n"].to_pylist(), sep="\n")
