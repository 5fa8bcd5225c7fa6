"""The work `elasticsearch`: the sink beside curl, which posts ready bodies to the same OpenSearch."""

import itertools
import json
from pathlib import Path
from typing import Any

from ..services.search import OpenSearch, ask
from . import orders
from .measure import Figures, measure
from .runners import Runners

COUNT = 200_000
# The sink's defaults.
BATCH, CONNECTIONS = 1000, 4


def curl_command(folder: Path, url: str) -> list[Any]:
    """The same actions as the sink sends, with ids of the same form."""
    requests = []
    values = (order.value for order in orders.orders(COUNT))
    for number in range(COUNT // BATCH):
        body = folder / f"bulk-{number}"
        with body.open("wb") as out:
            for place, value in enumerate(itertools.islice(values, BATCH)):
                action = {
                    "_index": "orders",
                    "_id": f"search-{number % 12}-{number // 12 * BATCH + place}",
                }
                out.write(json.dumps({"index": action}).encode() + b"\n" + value + b"\n")
        target = f"{url}/_bulk?filter_path=items.*.status,items.*.error"
        requests += [
            "--next",
            "--noproxy",
            "*",
            "-H",
            "Content-Type: application/x-ndjson",
            "-H",
            "Expect:",
            "--data-binary",
            f"@{body}",
            target,
        ]
    return [
        "curl",
        "-s",
        "--parallel",
        "--parallel-immediate",
        "--parallel-max",
        str(CONNECTIONS),
        *requests[1:],
    ]


def run(runners: Runners, rounds: int) -> bool:
    services = runners.services
    services.kafka.create_topic("search", 12)
    orders.produce(services.kafka.address, "search", COUNT, Path("/dev/null"))
    search = OpenSearch(services.folder / "search", ["-Xms2g", "-Xmx2g"])
    index = f"{search.url}/orders"

    def fill(command: list[Any]) -> Figures:
        ask(index, "PUT", {"settings": {"number_of_replicas": 0}})
        figures = measure(command, COUNT)
        ask(f"{index}/_refresh", "POST")
        if ask(f"{index}/_count")["count"] != COUNT:
            raise RuntimeError(f"the documents of {command[0]} are wrong")
        ask(index, "DELETE")
        return figures

    try:
        search.wait_until_up()
        curl = curl_command(services.folder, search.url)
        sink = {"type": "elasticsearch", "url": search.url, "index": "orders"}
        # The first round only warms the server up.
        runs = [
            (fill(curl), fill(runners.penstock(sink, {"topics": "search"})))
            for _ in range(rounds + 1)
        ][1:]
    finally:
        search.stop()
    theirs, ours = (Figures.median(each) for each in zip(*runs, strict=True))
    print(
        f"Into OpenSearch: curl {theirs.rate:,.0f} documents a second, Penstock {ours.rate:,.0f} "
        f"({ours.rate / theirs.rate:.2f}), with {ours.cpu_micros:.1f} µs a record and {ours.peak_mib:.0f} MiB."
    )
    return ours.rate >= 0.9 * theirs.rate
