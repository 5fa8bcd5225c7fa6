"""What a slow or stuck sink does to a member: the works `cliff` and `backlog`."""

import time
from pathlib import Path

from ..services.clients import Group, Load
from ..services.machine import wait_for
from ..services.member import Member, usage_of, write_pipeline
from ..services.network import Receiver
from ..services.scratch import Services
from . import orders


def cliff(services: Services, penstock: Path, poll_interval: int) -> bool:
    """A call of 8 ms slows to 800 ms for longer than max.poll.interval.ms, at 2,000 records a second."""
    services.kafka.create_topic("cliff", 12)
    receiver = Receiver(delay=0.008)
    properties = {
        "max.poll.interval.ms": poll_interval * 1000,
        "session.timeout.ms": min(poll_interval, 45) * 1000,
    }
    pipeline = write_pipeline(
        services.folder / "cliff.yaml",
        {
            "source": {
                "brokers": services.kafka.address,
                "topics": "cliff",
                "group": "cliff",
                "properties": properties,
            },
            "sinks": {
                "api": {"type": "http", "url": receiver.url, "order": "key", "concurrency": 128}
            },
        },
    )
    with Member(penstock, pipeline) as member:
        member.wait_until_assigned()
        load = Load(
            services.kafka.address,
            "cliff",
            2000,
            lambda number: (str(number % 100_000), str(number)),
        )

        def behind() -> int:
            return load.sent - len(receiver.bodies)

        time.sleep(15)
        print(f"At 8 ms a call, one member is {behind():,} records behind after 15 s.", flush=True)
        keeps_up = behind() < 2000
        receiver.delay = 0.8
        time.sleep(poll_interval * 1.1)
        print(f"After {poll_interval * 1.1:.0f} s at 800 ms it is {behind():,} behind.", flush=True)
        receiver.delay = 0.008
        recovering = time.monotonic()
        wait_for("the member to catch up", lambda: behind() < 500, 3 * poll_interval + 60)
        print(f"Back at 8 ms it catches up in {time.monotonic() - recovering:.0f} s.")
        load.stop()
        group = Group(services.kafka.address, "cliff", "cliff", 12)
        wait_for("the last commit", lambda: group.lag() == 0, 60, every=0.5)
        peak = usage_of(member.process.pid)[1]
        log = member.log
    received = {int(body) for _, body in receiver.bodies}
    counts = {
        "rebalances": log.count(" assigned ")
        - 1
        + log.count(" revoked ")
        + log.count(" lost cliff"),
        "repeated": len(receiver.bodies) - len(received),
        "lost": len(load.acknowledged.keys() - received),
        "dead letters": log.count("dead letter:"),
    }
    print(
        f"{load.sent:,} records in {peak:.0f} MiB: "
        + ", ".join(f"{count} {name}" for name, count in counts.items())
    )
    return keeps_up and not any(counts.values())


def backlog(services: Services, penstock: Path, count: int) -> bool:
    """The memory of a member whose sink never answers, with the default limits.memory of 64 MiB."""
    holds = True
    distinct = [order.value for order in orders.orders(min(count, 200_000))]
    for partitions in (12, 1000):
        topic = f"backlog-{partitions}"
        orders.fill(services.kafka, topic, partitions, distinct, count)
        pipeline = write_pipeline(
            services.folder / "backlog.yaml",
            {
                "source": {"brokers": services.kafka.address, "topics": topic, "group": topic},
                "sinks": {
                    "api": {
                        "type": "http",
                        "url": Receiver(delay=3600).url,
                        "format": "ndjson",
                        "timeout": "5s",
                    }
                },
            },
        )
        with Member(penstock, pipeline) as member:
            member.wait_until_assigned()
            peaks = []
            for _ in range(3):
                time.sleep(15)
                peaks.append(usage_of(member.process.pid)[1])
        print(
            f"{count:,} orders in {partitions:,} partitions: a peak of "
            + ", ".join(f"{peak:.0f}" for peak in peaks)
            + " MiB after 15, 30 and 45 s.",
            flush=True,
        )
        holds = holds and peaks[-1] < 64 + 100
    return holds
