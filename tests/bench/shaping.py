"""The works `look_up` and `fields`."""

import itertools
import json
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..services.clients import Group, Load
from ..services.machine import wait_for
from ..services.member import Member, usage_of, write_pipeline
from ..services.network import Receiver
from ..services.scratch import Services


def look_up(services: Services, penstock: Path) -> bool:
    """At 2,000 records a second, a call of 8 ms slows to 800 ms for three max.poll.interval.ms."""
    services.kafka.create_topic("look_up", 12)
    service = Receiver(delay=0.008, answer=b'{"cents":500}')
    out = services.folder / "enriched.jsonl"
    out.touch()
    source = {"brokers": services.kafka.address, "topics": "look_up", "group": "look_up"}
    pipeline = {
        "source": source
        | {"properties": {"max.poll.interval.ms": 10000, "session.timeout.ms": 10000}},
        "transforms": [{"http": {"url": service.url + "{{ value.n }}", "into": "value.price"}}],
        "sinks": {"out": {"type": "file", "path": str(out)}},
    }
    with Member(penstock, write_pipeline(services.folder / "look_up.yaml", pipeline)) as member:
        member.wait_until_assigned()
        load = Load(services.kafka.address, "look_up", 2000, lambda n: (str(n), f'{{"n":{n}}}'))
        behind = []
        for service.delay in (0.008, 0.8):
            time.sleep(30)
            behind.append(load.sent - out.read_bytes().count(b"\n"))
            print(
                f"After 30 s at {service.delay * 1000:.0f} ms a call, one member is {behind[-1]:,} behind."
            )
        load.stop()
        service.delay = 0.008
        started = time.monotonic()
        group = Group(services.kafka.address, "look_up", "look_up", 12)
        wait_for("the member to catch up", lambda: group.lag() == 0, 300, every=0.2)
        rate = behind[-1] / (time.monotonic() - started)
        peak = usage_of(member.process.pid)[1]
        rebalances = member.log.count(" assigned ") - 1
    records = [json.loads(line) for line in out.read_bytes().splitlines()]
    is_whole = sorted(each["n"] for each in records if "price" in each) == list(range(load.sent))
    print(
        f"Back at 8 ms it does {rate:,.0f} a second. It peaks at {peak:.0f} MiB, with {rebalances} rebalances."
    )
    print("Each record is there once." if is_whole else "The output is wrong.")
    return behind[0] < 2000 and rebalances == 0 and is_whole


def wide(size: int) -> Any:
    return {f"field_{n}": {"n": n} for n in range(size)}


def long(size: int) -> Any:
    return {"id": 1, "items": [{"sku": f"SKU-{n}", "qty": str(n)} for n in range(size)]}


EDIT_ALL = "return function(r) for k, v in pairs(r.value) do r.value[k] = v.n + 1 end end"

# In each run. With fewer, the noise in the program's start outweighs the fastest steps.
FIELDS = 2_000_000

# The steps, and a record of a given size for them.
GROWING: dict[str, tuple[list[Any], Callable[[int], Any]]] = {
    "no step": ([], wide),
    "a script that sets every field": ([{"script": EDIT_ALL}], wide),
    "flatten": ([{"use": "flatten"}], wide),
    "keep": ([{"use": "keep", "params": {"fields": "value.field_1"}}], wide),
    "cast": ([{"use": "cast", "params": {"fields": {"value.items[*].qty": "integer"}}}], long),
    "split": ([{"use": "split", "params": {"field": "value.items", "into": "value.item"}}], long),
    "parse_kv": (
        [{"use": "parse_kv"}],
        lambda size: " ".join(f'k{n}="v {n}"' for n in range(size)),
    ),
}


def fields(folder: Path, penstock: Path) -> bool:
    """The processor time of a record in `preview`, less the program's start."""

    def seconds(steps: list[Any], record: Any, count: int) -> float:
        source = {"brokers": "b", "topics": "t", "group": "g"}
        pipeline = {"source": source, "transforms": steps, "sinks": {"out": {"type": "stdout"}}}
        command = [penstock, "preview", write_pipeline(folder / "growth.yaml", pipeline), "--json"]
        lines = (json.dumps(record) + "\n").encode() * count
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        shown = subprocess.check_output([*command, "--input", "-"], input=lines)
        if shown.count(b'"dead_letters":[]') != count:
            raise RuntimeError(shown[-1000:])
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    print("| Steps | 20 to 200 | 200 to 2,000 | 2,000 to 20,000 |\n| --- | ---: | ---: | ---: |")
    ratios = []
    for name, (steps, make) in GROWING.items():
        start = min(seconds(steps, None, 0) for _ in range(5))
        costs = [
            (min(seconds(steps, make(size), FIELDS // size) for _ in range(3)) - start) * size
            for size in (20, 200, 2000, 20000)
        ]
        row = [larger / smaller for smaller, larger in itertools.pairwise(costs)]
        print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in row)} |", flush=True)
        ratios += row
    return max(ratios) < 15
