"""The work `restart`: how long partitions stand still while three members restart in turn."""

import itertools
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..services.clients import Load
from ..services.machine import wait_for
from ..services.member import PROTOCOLS, Member, protocols_of, write_pipeline
from ..services.network import Receiver
from ..services.scratch import Services

# Each partition gets a record every 12 ms, so a longer silence than this is a pause.
SHORTEST_PAUSE = 0.15
DOWNTIME = 1
SETTLING = 3


def roll(
    services: Services, penstock: Path, name: str, source: dict[str, Any], is_static: bool
) -> bool:
    topic = f"restart-{name}"
    services.kafka.create_topic(topic, 12)
    receiver = Receiver()

    with ExitStack() as stack:

        def start(number: int) -> Member:
            identity = {"instance_id": f"member-{number}"} if is_static else {}
            pipeline = write_pipeline(
                services.folder / f"{topic}-{number}.yaml",
                {
                    "source": {"brokers": services.kafka.address, "topics": topic, "group": topic}
                    | source
                    | identity,
                    "sinks": {"api": {"type": "http", "url": receiver.url, "format": "ndjson"}},
                },
            )
            member = stack.enter_context(Member(penstock, pipeline))
            member.wait_until_assigned()
            return member

        members = [start(number) for number in range(3)]
        load = Load(services.kafka.address, topic, 1000, lambda number: (str(number), str(number)))
        time.sleep(SETTLING)
        began = time.monotonic()
        for number, member in enumerate(members):
            member.stop()
            time.sleep(DOWNTIME)
            start(number)
            time.sleep(SETTLING)
        load.stop()
        wait_for(
            "the last record",
            lambda: (
                len({line for _, body in receiver.bodies for line in body.split()}) == load.sent
            ),
            60,
        )

    arrivals = defaultdict(list)
    records = [(at, int(line)) for at, body in receiver.bodies for line in body.split()]
    for at, record in records:
        arrivals[load.acknowledged[record]].append(at)
    pauses = [
        after - before
        for times in arrivals.values()
        for before, after in itertools.pairwise(times)
        if after > began and after - before > SHORTEST_PAUSE
    ]
    repeated = len(records) - load.sent
    print(
        f"| {name} | {len(pauses)} | {max(pauses, default=0):.2f} s | {sum(pauses) / 12:.2f} s | {repeated} |",
        flush=True,
    )
    return repeated == 0


def run(services: Services, penstock: Path) -> bool:
    print("| Membership | Pauses | Longest | In all, for the average partition | Repeated |")
    print("| --- | ---: | ---: | ---: | ---: |")
    results = [
        roll(services, penstock, name, PROTOCOLS[name], False)
        for name in protocols_of(penstock, services.folder)
    ]
    return roll(services, penstock, "static", PROTOCOLS["eager"], True) and all(results)
