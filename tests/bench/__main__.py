"""make bench"""

import argparse
import functools
import sys
from pathlib import Path

from ..services.machine import ROOT
from ..services.scratch import running
from . import (
    children,
    concurrency,
    formats,
    light_load,
    many,
    restart,
    search,
    shaping,
    slow_sinks,
    strain,
    tables,
    throughput,
)
from .runners import Runners

# Each gets the services, the options and a function that makes the input and gives its runners.
OTHER_WORKS = {
    "latency": lambda services, options, _: light_load.latency(services, options.penstock),
    "idle": lambda services, options, _: light_load.idle(services, options.penstock),
    "many": lambda _, options, runners: many.run(runners(), options.rounds),
    "children": lambda _, options, runners: children.run(runners(), options.rounds),
    "concurrency": lambda _, __, runners: concurrency.run(runners()),
    "elasticsearch": lambda _, options, runners: search.run(runners(), options.rounds),
    "growth": lambda _, options, runners: strain.growth(runners(), options.rounds),
    "drift": lambda _, options, runners: strain.drift(runners(), options.minutes),
    "workers": lambda _, options, runners: strain.workers(runners(), options.rounds),
    "formats": lambda _, options, runners: formats.run(runners(), options.rounds),
    "replay": lambda _, options, runners: strain.replay(runners()),
    "commits": lambda services, options, _: tables.commits(services, options.penstock),
    "restart": lambda services, options, _: restart.run(services, options.penstock),
    "look_up": lambda services, options, _: shaping.look_up(services, options.penstock),
    "fields": lambda services, options, _: shaping.fields(services.folder, options.penstock),
    "cliff": lambda services, options, _: slow_sinks.cliff(
        services, options.penstock, options.poll_interval
    ),
    "backlog": lambda services, options, _: slow_sinks.backlog(
        services, options.penstock, options.records or 10_000_000
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...")
    parser.add_argument(
        "works",
        nargs="*",
        help=f"by default {', '.join(throughput.WORKS)}; also {', '.join(OTHER_WORKS)}",
    )
    parser.add_argument("--penstock", type=Path, required=True)
    parser.add_argument(
        "--records", type=int, help="by default 2 million, or for backlog 10 million"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--no-peers", action="store_true", help="without Kafka Connect, its sinks and Python"
    )
    parser.add_argument(
        "--chart",
        type=Path,
        default=ROOT / "docs/images/throughput.svg",
        help="drawn after all the default works",
    )
    parser.add_argument("--minutes", type=int, default=10, help="for drift")
    parser.add_argument("--poll-interval", type=int, default=300, help="for cliff, in seconds")
    options = parser.parse_args()
    works = options.works or throughput.WORKS
    if unknown := set(works) - {*throughput.WORKS, *OTHER_WORKS}:
        parser.error(f"no such work: {', '.join(unknown)}")

    results = []
    with running(jvm=["-Xmx1g"], has_store=bool({"iceberg", "commits"} & set(works))) as services:
        runners = functools.cache(
            lambda: Runners(services, options.penstock, options.records or 2_000_000)
        )
        if set(works) & set(throughput.WORKS):
            results.append(
                throughput.run(runners(), works, options.rounds, options.chart, options.no_peers)
            )
        results += [
            OTHER_WORKS[work](services, options, runners) for work in works if work in OTHER_WORKS
        ]
    if not all(results):
        print("A target is missed.")
    return 0 if all(results) else 1


sys.exit(main())
