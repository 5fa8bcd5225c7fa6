"""Starts the services in a scratch folder, and leaves nothing behind."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .kafka import Kafka
from .object_store import SeaweedFS
from .postgres import PgBouncer, Postgres
from .search import OpenSearch


@dataclass(eq=False)
class Services:
    folder: Path
    kafka: Kafka
    postgres: Postgres
    store: SeaweedFS
    pooled_url: str = ""
    search_url: str = ""


@contextmanager
def running(
    brokers: int = 1,
    secure: bool = False,
    jvm: list[str] | None = None,
    has_store: bool = True,
    has_search: bool = False,
) -> Iterator[Services]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="penstock-")))
        folder.chmod(0o755)
        services = Services(
            folder,
            Kafka(folder / "kafka", brokers, secure, jvm),
            Postgres(folder / "postgres"),
            SeaweedFS(folder / "store"),
        )
        stack.callback(services.kafka.stop)
        stack.callback(services.postgres.crash)
        stack.callback(services.store.stop)
        if has_store:
            services.store.start()
        if has_search:
            search = OpenSearch(folder / "search")
            stack.callback(search.stop)
            services.search_url = search.url
        services.postgres.create()
        if secure:
            services.postgres.offer_tls()
            pooler = PgBouncer(services.postgres)
            stack.callback(pooler.stop)
            services.pooled_url = pooler.url
        services.postgres.start()
        services.kafka.start()
        if has_store:
            services.store.wait_until_up()
        if has_search:
            search.wait_until_up()
        yield services
