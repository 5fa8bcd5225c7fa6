"""The command line of the test services."""

import argparse
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from .kafka import LIBRARIES
from .machine import ROOT, is_listening
from .member import without_proxies
from .object_store import ACCESS_KEY, SECRET_KEY
from .postgres import Postgres
from .scratch import Services, running

KEPT = ROOT / "build" / "services.json"


def environment(services: Services) -> dict[str, str]:
    return {
        "PENSTOCK_TEST_BROKERS": services.kafka.address,
        "PENSTOCK_TEST_KAFKA_LIBRARIES": str(LIBRARIES),
        "PENSTOCK_TEST_CERTIFICATES": str(services.folder / "kafka"),
        "PENSTOCK_TEST_S3": services.store.url,
        "PENSTOCK_TEST_S3_CATALOG": services.store.catalog_url,
        "PENSTOCK_TEST_S3_FILER": services.store.filer_url,
        "PENSTOCK_TEST_S3_KEY": ACCESS_KEY,
        "PENSTOCK_TEST_S3_SECRET": SECRET_KEY,
        "PENSTOCK_TEST_OPENSEARCH": services.search_url,
        "PENSTOCK_TEST_POSTGRES": services.postgres.url,
        "PENSTOCK_TEST_POSTGRES_POOLED": services.pooled_url,
        "PENSTOCK_TEST_POSTGRES_FOLDER": str(services.postgres.folder),
    } | {
        f"PENSTOCK_TEST_BROKERS_{name}": address
        for name, address in services.kafka.addresses.items()
    }


def kept_environment() -> dict[str, str] | None:
    kept: dict[str, str] | None = json.loads(KEPT.read_text()) if KEPT.exists() else None
    return kept if kept and is_listening(int(kept["PENSTOCK_TEST_BROKERS"].split(":")[1])) else None


def call(command: list[str], variables: dict[str, str]) -> int:
    return subprocess.call(command, env=without_proxies() | variables)


def run(command: list[str]) -> int:
    if kept := kept_environment():
        return call(command, kept)
    with running(secure=True, has_search=True) as services:
        return call(command, environment(services))


def keep() -> int:
    with running(secure=True, has_search=True) as services:
        KEPT.parent.mkdir(exist_ok=True)
        KEPT.write_text(json.dumps(environment(services)))
        print(f"Kafka is at {services.kafka.address} and Postgres at {services.postgres.url}.")
        print("make test uses them until you press Ctrl-C.", flush=True)
        try:
            signal.pause()
        except KeyboardInterrupt:
            print("Stopping.")
        finally:
            KEPT.unlink(missing_ok=True)
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.services")
    commands = parser.add_subparsers(dest="action", required=True)
    commands.add_parser("run", help="run a command with the services up").add_argument(
        "command", nargs=argparse.REMAINDER
    )
    commands.add_parser("keep", help="keep the services up for later runs")
    commands.add_parser("postgres", help="for a test of an outage").add_argument(
        "change", choices=["crash", "start"]
    )
    arguments = parser.parse_args()
    if arguments.action == "postgres":
        getattr(Postgres(Path(os.environ["PENSTOCK_TEST_POSTGRES_FOLDER"])), arguments.change)()
        return 0
    return run(arguments.command) if arguments.action == "run" else keep()


sys.exit(main())
