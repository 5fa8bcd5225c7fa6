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
from . import exits
from .campaign import Campaign
from .checker import Findings
from .crew import Crew
from .workloads import WORKLOADS, Iceberg, Lake, Once, Plain, Workload


def is_expected(cause: str) -> bool:
    return all(each in exits.EXPECTED for each in cause.split(" and "))


def refusals_of(crew: Crew) -> list[str]:
    return [line for line in crew.log_lines() if " not reloaded: " in line]


def troubles_of(crew: Crew) -> list[str]:
    return [
        line for line in crew.log_lines() if " info " not in line and "dead letter:" not in line
    ]


def describe(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "none"


def is_in_order(crew: Crew, findings: Findings, had_faults: bool) -> bool:
    workload = crew.workload
    return (
        findings.keeps_promise()
        and (not findings.repeated or (had_faults and workload.repeats_records))
        and (not findings.repeated_dead_letters or (had_faults and workload.repeats_dead_letters))
        and all(had_faults and is_expected(cause) for cause in crew.supervisor.exit_causes)
        and (had_faults or not refusals_of(crew))
    )


def run(
    services: Services,
    penstock: Path,
    protocols: list[str],
    kind: str,
    count: int,
    seed: int,
    rate: int,
    workloads: list[type[Workload]],
    together: bool,
) -> bool:
    passed = True
    totals = {workload.title: Findings() for workload in workloads}
    done: Counter[str] = Counter()
    replayed: Counter[str] = Counter()
    reloads: Counter[str] = Counter()
    lost_answers: Counter[str] = Counter()
    # A write that times out may be repeated, and a busy machine must not be a fault of its own.
    timeout = "2s" if kind == "faults" else "30s"
    for index, protocol in enumerate(protocols):
        topic = f"{kind}_{protocol.replace('-', '')}"
        with contextlib.closing(
            Campaign(
                services,
                penstock,
                topic,
                protocol,
                workloads,
                seed + index,
                rate,
                timeout,
                together,
            )
        ) as campaign:
            share = -(-count // len(protocols))
            if kind == "faults":
                campaign.inject(share)
            else:
                campaign.reshuffle(share)
            results = campaign.finish()
        if repeats := campaign.crews[0].workload.input_repeats:
            print(f"  {protocol}: the input itself repeats the records {sorted(repeats)}.")
        for crew, findings in zip(campaign.crews, results, strict=True):
            print(f"  {protocol}, {crew.workload.title}: {findings}", flush=True)
            if not is_in_order(crew, findings, kind == "faults"):
                verdict = f"  That is wrong. The logs are in {crew.keep_logs()}."
                print(verdict, *troubles_of(crew)[-50:], sep="\n", flush=True)
                passed = False
            totals[crew.workload.title] += findings
            replayed += crew.replay_results()
            reloads["applied"] += sum(" reloaded, with " in line for line in crew.log_lines())
            reloads["refused"] += len(refusals_of(crew))
            if isinstance(crew.workload, Once | Lake | Iceberg):
                lost_answers[crew.workload.title] += crew.workload.database.lost_commits
        for supervisor in campaign.supervisors:
            for cause, times in supervisor.exit_causes.items():
                verdict = "" if is_expected(cause) else ", UNEXPECTED"
                print(f"    {supervisor.path.stem}, {times} x failed{verdict}: {cause}")
        done += campaign.done
    print(f"{done.total()} {kind} ({describe(done)})")
    print(f"  Reloads of members: {describe(reloads)}. Replayed letters: {describe(replayed)}.")
    for title, findings in totals.items():
        print(f"  {title}: {findings}", flush=True)
    if done["lose commit answers"]:
        print(f"  Answers to a commit or an upload that were lost: {describe(lost_answers)}.")
        passed = passed and all(lost_answers.values())
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(prog="make faults ARGS=...")
    parser.add_argument("--penstock", type=Path, required=True)
    parser.add_argument(
        "--faults", type=int, default=1000, help="in all, shared among the protocols"
    )
    parser.add_argument(
        "--changes", type=int, default=1000, help="clean restarts, reloads and the like"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=random.randrange(10**6),
        help="chooses the faults, not their timing",
    )
    parser.add_argument("--rate", type=int, default=50, help="records a second")
    parser.add_argument("--protocol", help="only this one: eager, cooperative or kip-848")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[each.__name__.lower() for each in WORKLOADS],
        help="only these pipelines",
    )
    parser.add_argument(
        "--together", action="store_true", help="each process runs all the pipelines, as a folder"
    )
    options = parser.parse_args()
    with running(brokers=3, jvm=SMALL_JVM) as services:
        protocols = protocols_of(options.penstock, services.folder)
        if options.protocol and options.protocol not in protocols:
            parser.error(f"this build has only the protocols {', '.join(protocols)}")
        protocols = [options.protocol] if options.protocol else protocols
        print(f"Seed {options.seed}, with {', '.join(protocols)}.", flush=True)
        results = [
            run(
                services,
                options.penstock,
                protocols,
                kind,
                count,
                options.seed,
                options.rate,
                [
                    each
                    for each in WORKLOADS
                    if not options.only or each.__name__.lower() in options.only
                ],
                options.together,
            )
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
