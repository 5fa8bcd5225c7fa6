"""make bench"""

import argparse
import sys
from pathlib import Path

from ..services.scratch import running
from . import restart, shaping, slow_sinks, throughput

OTHER_WORKS = ["cliff", "backlog", "restart", "look_up", "growth"]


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
    parser.add_argument("--poll-interval", type=int, default=300, help="for cliff, in seconds")
    options = parser.parse_args()
    works = options.works or throughput.WORKS
    if unknown := set(works) - {*throughput.WORKS, *OTHER_WORKS}:
        parser.error(f"no such work: {', '.join(unknown)}")

    results = []
    with running(jvm=["-Xmx1g"]) as services:
        if set(works) & set(throughput.WORKS):
            results.append(
                throughput.run(
                    services, options.penstock, works, options.records or 2_000_000, options.rounds
                )
            )
        if "restart" in works:
            results.append(restart.run(services, options.penstock))
        if "look_up" in works:
            results.append(shaping.look_up(services, options.penstock))
        if "growth" in works:
            results.append(shaping.growth(services.folder, options.penstock))
        if "cliff" in works:
            results.append(slow_sinks.cliff(services, options.penstock, options.poll_interval))
        if "backlog" in works:
            results.append(
                slow_sinks.backlog(services, options.penstock, options.records or 10_000_000)
            )
    if not all(results):
        print("A target is missed.")
    return 0 if all(results) else 1


sys.exit(main())
