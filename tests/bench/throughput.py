"""The works, beside their yardsticks and peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import chart, mirror
from .measure import Figures
from .runners import Runners
from .tables import apache_sink

WORKS = [
    *("copy", "shape", "steps", "partition", "insert", "upsert", "update", "refused", "mirror"),
    *("http", "slow", "parquet", "iceberg"),
]


@dataclass
class Entry:
    name: str
    works: str
    run: Callable[[Runners], Figures]
    yardstick: str = ""
    # The least rate, of the yardstick's.
    rate: float | None = None
    # In MiB.
    memory: int = 100
    # For a peer that takes minutes.
    runs_once: bool = False

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("Penstock")


def refusals(title: str, targets: dict[int, float], **settings: str) -> Iterator[Entry]:
    def run_with(percent: int, on: Runners) -> Figures:
        return on.on_a_quarter.refused(percent, **settings)

    clean = f"Penstock {title}, none refused"
    yield Entry(clean, "refused", partial(run_with, 0))
    for percent, rate in targets.items():
        name = f"Penstock {title}, {percent}% refused"
        yield Entry(name, "refused", partial(run_with, percent), clean, rate)


COPY, SHAPE = "Penstock `copy`", "Penstock `shape`"
ENTRIES = [
    Entry("kcat", "copy shape steps partition http", Runners.kcat),
    Entry("dd", "copy shape steps partition", Runners.dd),
    Entry("Kafka Connect `copy`", "copy", Runners.connect, "kcat"),
    Entry(COPY, "copy steps", Runners.copy, "kcat", 1.3),
    *(
        Entry(f"Penstock `{name}`", "steps", partial(Runners.step, name=name), COPY, rate)
        for name, rate in {"keep": 0.75, "parse_time": 0.75, "hash": 0.75, "flatten": 0.6}.items()
    ),
    Entry("Python `shape`", "shape", Runners.python_loop, "kcat"),
    Entry(SHAPE, "shape partition", Runners.shape, "kcat", 0.8),
    Entry(
        f"{SHAPE}, one partition", "partition", lambda on: on.on_one_partition.shape(), SHAPE, 0.9
    ),
    Entry("Penstock `http`", "http", Runners.http, "kcat", 1.3),
    Entry("psql", "insert", Runners.psql),
    Entry("Penstock `insert`", "insert", Runners.insert, "psql", 0.9),
    Entry(
        "Penstock `insert`, exactly once",
        "insert",
        lambda on: on.insert(delivery="exactly_once"),
        "Penstock `insert`",
        0.9,
    ),
    Entry("psql, with a key", "upsert", lambda on: on.psql(has_key=True)),
    Entry("Penstock `upsert`", "upsert", Runners.upsert, "psql, with a key", 0.9),
    Entry("psql, merging", "update", lambda on: on.on_a_quarter.merge()),
    Entry(
        "Penstock `update`",
        "update",
        lambda on: on.on_a_quarter.upsert(is_full=True),
        "psql, merging",
        0.9,
    ),
    *refusals("`insert`", {1: 0.5, 10: 0.2}),
    *refusals("`upsert`", {1: 0.5, 10: 0.2}, mode="upsert"),
    *refusals("exactly once", {1: 0.5, 10: 0.2}, delivery="exactly_once"),
    Entry("Penstock, bare rows", "mirror", mirror.bare_rows),
    Entry("Penstock `mirror`", "mirror", mirror.change_events, "Penstock, bare rows", 0.7),
    Entry("Penstock `slow`", "slow", lambda on: on.on_few.slow("auto"), "5,120", 0.95),
    Entry("DuckDB", "parquet iceberg", Runners.duckdb),
    Entry("Penstock `parquet`", "parquet", Runners.parquet, "DuckDB", 0.8, memory=160),
    Entry("Penstock `iceberg`", "iceberg", Runners.iceberg, "DuckDB", 0.6, memory=160),
    Entry("Apache's sink `iceberg`", "iceberg", apache_sink, "DuckDB", runs_once=True),
]


def is_fast_enough(entry: Entry, rates: dict[str, float]) -> bool:
    needed = (entry.rate or 0) * rates.get(entry.yardstick, 0)
    # The disk may be the limit of a work that syncs a file, which kcat does not.
    if entry.name in (COPY, SHAPE):
        needed = min(needed, 0.9 * rates["dd"])
    return rates[entry.name] >= needed


def report(entries: list[Entry], medians: dict[str, Figures]) -> bool:
    rates = {name: figures.rate for name, figures in medians.items()} | {"5,120": 5120}
    print("| Runner | Records a second | Of its yardstick | Target | CPU µs a record | Peak MiB |")
    print("| --- | ---: | --- | --- | ---: | ---: |")
    meets_all = True
    for entry in entries:
        figures = medians[entry.name]
        against = target = ""
        if entry.yardstick:
            yardstick = entry.yardstick.removeprefix("Penstock").strip(", ")
            against = f"{figures.rate / rates[entry.yardstick]:.2f} of {yardstick}"
        is_fast = is_fast_enough(entry, rates)
        is_small = not entry.is_ours or figures.peak_mib <= entry.memory
        if entry.rate:
            target = f"{entry.rate}, {'met' if is_fast else 'missed'}"
        print(
            f"| {entry.name} | {float(f'{figures.rate:.3g}'):,.0f} | {against} | {target} "
            f"| {figures.cpu_micros:.2f} | {figures.peak_mib:.0f}{'' if is_small else ', missed'} |"
        )
        meets_all &= is_fast and is_small
    first = max(medians[entry.name].first_output for entry in entries if entry.is_ours)
    print(f"\nPenstock's first output took at most {first:.2f} s.")
    return meets_all and first <= 0.5


def run(runners: Runners, works: list[str], rounds: int, chart_file: Path, ours_only: bool) -> bool:
    entries = [each for each in ENTRIES if set(each.works.split()) & set(works)]
    entries = [each for each in entries if each.is_ours or not (ours_only and each.yardstick)]
    results: dict[str, list[Figures]] = {entry.name: [] for entry in entries}
    for entry in entries * rounds:
        if not (entry.runs_once and results[entry.name]):
            results[entry.name].append(entry.run(runners))
    medians = {name: Figures.median(runs) for name, runs in results.items()}
    meets_all = report(entries, medians)
    if set(works) >= set(WORKS) and not ours_only:
        chart.draw(medians, chart_file)
        print(f"The chart is in {chart_file}.")
    return meets_all
