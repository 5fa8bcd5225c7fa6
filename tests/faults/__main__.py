"""make faults"""

import argparse
import contextlib
import random
import sys
from collections import Counter
from pathlib import Path

from ..services.kafka import SMALL_JVM
from ..services.member import protocols_of
from ..services.scratch import running
from .campaign import Campaign
from .checker import Findings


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
    options = parser.parse_args()
    passed = True
    with running(brokers=3, jvm=SMALL_JVM) as services:
        protocols = protocols_of(options.penstock, services.folder)
        print(f"Seed {options.seed}, with {', '.join(protocols)}.", flush=True)

        def start(name: str, protocol: str) -> contextlib.closing[Campaign]:
            seed = options.seed + protocols.index(protocol)
            return contextlib.closing(
                Campaign(
                    services,
                    options.penstock,
                    f"{name}_{protocol.replace('-', '')}",
                    protocol,
                    seed,
                )
            )

        for kind, count in (("changes", options.changes), ("faults", options.faults)):
            total = Findings()
            done: Counter[str] = Counter()
            for protocol in protocols if count else []:
                with start(kind, protocol) as campaign:
                    (campaign.inject if kind == "faults" else campaign.reshuffle)(
                        -(-count // len(protocols))
                    )
                    findings = campaign.finish()
                print(
                    f"  {protocol}: {campaign.done.total()} {kind}, {findings}; {len(campaign.unclean_exits)} exits with status 1",
                    flush=True,
                )
                is_clean = findings.repeated == 0 and not campaign.unclean_exits
                if not findings.keeps_promise() or (kind == "changes" and not is_clean):
                    print(*campaign.unclean_exits, sep="\n")
                    passed = False
                total += findings
                done += campaign.done
            print(
                f"{done.total()} {kind} ({', '.join(f'{n} {name}' for name, n in sorted(done.items()))}): {total}",
                flush=True,
            )

        with start("early", protocols[0]) as campaign:
            campaign.commit_early()
            findings = campaign.finish()
        print(f"With a commit made early on purpose, the checker finds {findings.lost:,} lost.")
        passed = passed and findings.lost > 0
    print("The promise holds." if passed else "FAILED")
    return 0 if passed else 1


sys.exit(main())
