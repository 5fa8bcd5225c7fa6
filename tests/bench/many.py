"""The work `many`: fifty idle pipelines in one process, and one busy one among them."""

import signal
import statistics
import time
from pathlib import Path

from ..services.machine import wait_for
from ..services.member import Member, usage_of, write_pipeline
from . import orders
from .runners import Runners

PIPELINES = 50
ADMIN = ("--admin", "127.0.0.1:0")


def write_idle(runners: Runners, folder: Path, properties: dict[str, int]) -> None:
    kafka = runners.services.kafka
    for number in range(PIPELINES):
        name = f"idle-{number}"
        write_pipeline(
            folder / f"{name}.yaml",
            {
                "source": {
                    "brokers": kafka.address,
                    "topics": name,
                    "group": name,
                    "properties": properties,
                },
                "transforms": [{"set": {"value.seen": "timestamp"}}],
                "sinks": {"out": {"type": "file", "path": f"{name}.jsonl"}},
            },
        )


def start(runners: Runners, folder: Path, *flags: str) -> Member:
    member = Member(runners.program, folder, *flags)
    count = len(list(folder.glob("*.yaml")))
    wait_for("the assignments", lambda: member.log.count(" assigned ") >= count, 300)
    return member


def idle_usage(runners: Runners, folder: Path, *flags: str) -> tuple[float, float]:
    """The percentage of a core, and the peak MiB. It covers one refresh of the metadata."""
    seconds = 30
    with start(runners, folder, *flags) as member:
        time.sleep(8)
        before = usage_of(member.process.pid)[0]
        time.sleep(seconds)
        after, peak = usage_of(member.process.pid)
        member.stop()
    return (after - before) / seconds * 100, peak


def busy_rate(runners: Runners, member: Member, folder: Path, size: int) -> float:
    """Adds a copy of the orders to the folder, and times it from its first tenth on."""
    _, _, file, *_ = runners.penstock(runners.file_sink())
    busy = file.rename(folder / "busy.yaml")

    def written() -> int:
        return runners.out.stat().st_size if runners.out.exists() else 0

    member.process.send_signal(signal.SIGHUP)
    wait_for("a tenth of the output", lambda: written() >= size / 10, 300, every=0.01)
    began, first = time.monotonic(), written()
    wait_for("the output", lambda: written() >= size, 300, every=0.01)
    rate = runners.count * (1 - first / size) / (time.monotonic() - began)
    stops = member.log.count("[busy] stopped")
    busy.unlink()
    member.process.send_signal(signal.SIGHUP)
    wait_for("its stop", lambda: member.log.count("[busy] stopped") > stops, 60)
    if written() != size:
        raise RuntimeError("the output is wrong")
    return rate


def run(runners: Runners, rounds: int) -> bool:
    crowd, single = (runners.services.folder / name for name in ("crowd", "single"))
    crowd.mkdir()
    single.mkdir()
    for number in range(PIPELINES):
        orders.fill(runners.services.kafka, f"idle-{number}", 3, [b"{}"], 30)
    write_idle(runners, crowd, {"fetch.wait.max.ms": 1000})
    cpu, peak = idle_usage(runners, crowd)
    print(f"With fetch.wait.max.ms: 1000 and no admin port: {cpu:.1f}% of a core, {peak:.0f} MiB.")
    write_idle(runners, crowd, {})
    usage = {
        "without an admin port": idle_usage(runners, crowd),
        "with `--admin`": idle_usage(runners, crowd, *ADMIN),
    }
    for name, (cpu, peak) in usage.items():
        print(f"{PIPELINES} idle pipelines, {name}: {cpu:.1f}% of a core, {peak:.0f} MiB.")

    runners.copy()
    size = runners.out.stat().st_size
    # A process needs one pipeline to start with.
    (crowd / "idle-0.yaml").rename(single / "idle-0.yaml")
    rates: dict[Path, list[float]] = {single: [], crowd: []}
    for _ in range(rounds):
        for folder, own in rates.items():
            with start(runners, folder, *ADMIN) as member:
                time.sleep(3)
                own.append(busy_rate(runners, member, folder, size))
                member.stop()
    alone, among = (statistics.median(own) for own in rates.values())
    print(
        f"A copy runs at {alone:,.0f} records a second beside one idle pipeline, and at "
        f"{among:,.0f} beside {PIPELINES - 1}, which is {among / alone:.2f} of that."
    )
    return among >= 0.9 * alone and all(cpu < 5 and peak < 200 for cpu, peak in usage.values())
