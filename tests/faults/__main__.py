"""make faults"""

import argparse
import contextlib
import random
import sys
from collections import Counter
from pathlib import Path

from ..services.kafka import SMALL_JVM
from ..services.member import protocols_of
from ..services.scratch import Services, running
from .campaign import Campaign
from .checker import Findings
from .crew import Crew
from .workloads import WORKLOADS, Once, Plain


def is_in_order(crew: Crew, findings: Findings, had_faults: bool) -> bool:
    workload = crew.workload
    return (
        findings.keeps_promise()
        and (not findings.repeated or (had_faults and workload.repeats_records))
        and (not findings.repeated_dead_letters or (had_faults and workload.repeats_dead_letters))
        and (not crew.unclean_exits or had_faults)
    )


def run(
    services: Services,
    penstock: Path,
    protocols: list[str],
    kind: str,
    count: int,
    seed: int,
    rate: int,
) -> bool:
    passed = True
    totals = {workload.title: Findings() for workload in WORKLOADS}
    done: Counter[str] = Counter()
    lost_commits = 0
    # A write that times out may be repeated, and a busy machine must not be a fault of its own.
    timeout = "2s" if kind == "faults" else "30s"
    for index, protocol in enumerate(protocols):
        topic = f"{kind}_{protocol.replace('-', '')}"
        with contextlib.closing(
            Campaign(services, penstock, topic, protocol, WORKLOADS, seed + index, rate, timeout)
        ) as campaign:
            disturb = campaign.inject if kind == "faults" else campaign.reshuffle
            disturb(-(-count // len(protocols)))
            results = campaign.finish()
        for crew, findings in zip(campaign.crews, results, strict=True):
            exits = f"{len(crew.unclean_exits)} exits with status 1"
            print(f"  {protocol}, {crew.workload.title}: {findings}; {exits}", flush=True)
            if not is_in_order(crew, findings, kind == "faults"):
                print("  That is wrong.", *crew.unclean_exits, *crew.warnings()[-50:], sep="\n")
                passed = False
            totals[crew.workload.title] += findings
            lost_commits += crew.workload.database.lost_commits * isinstance(crew.workload, Once)
        done += campaign.done
    print(f"{done.total()} {kind} ({', '.join(f'{n} {name}' for name, n in sorted(done.items()))})")
    for title, findings in totals.items():
        print(f"  {title}: {findings}", flush=True)
    if done["lose commit answers"]:
        print(f"  The exactly-once sinks went without {lost_commits} answers to a COMMIT.")
        passed = passed and lost_commits > 0
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="make faults ARGS=...")
    parser.add_argument("--penstock", type=Path, required=True)
    parser.add_argument(
        "--faults", type=int, default=300, help="in all, shared among the protocols"
    )
    parser.add_argument(
        "--changes", type=int, default=100, help="clean restarts, joins and leaves, likewise"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="chooses the faults, not their timing",
    )
    parser.add_argument("--rate", type=int, default=500, help="records a second")
    options = parser.parse_args()
    with running(brokers=3, jvm=SMALL_JVM) as services:
        protocols = protocols_of(options.penstock, services.folder)
        print(f"Seed {options.seed}, with {', '.join(protocols)}.", flush=True)
        results = [
            run(services, options.penstock, protocols, kind, count, options.seed, options.rate)
            for kind, count in (("changes", options.changes), ("faults", options.faults))
            if count
        ]
        with contextlib.closing(
            Campaign(
                services,
                options.penstock,
                "early",
                protocols[0],
                [Plain],
                options.seed,
                options.rate,
            )
        ) as campaign:
            campaign.commit_early()
            (findings,) = campaign.finish()
    print(f"With a commit made early on purpose, the checker finds {findings.lost:,} lost.")
    passed = all(results) and findings.lost > 0
    print("The promise holds." if passed else "FAILED")
    return 0 if passed else 1


sys.exit(main())
