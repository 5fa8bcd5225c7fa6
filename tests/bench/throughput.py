"""The works, beside their yardsticks and peers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import chart
from .measure import Figures
from .runners import Runners
from .tables import apache_sink

WORKS = ["copy", "shape", "insert", "upsert", "http", "slow", "parquet", "iceberg"]


@dataclass
class Entry:
    name: str
    works: str
    run: Callable[[Runners], Figures]
    yardstick: str = ""
    # The least rate, of the yardstick's, and the most processor time, of kcat's.
    rate: float | None = None
    cpu: float | None = None
    # In MiB.
    memory: int = 100
    # For a peer that takes minutes.
    runs_once: bool = False

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("Penstock")


ENTRIES = [
    Entry("kcat", " ".join(WORKS), Runners.kcat),
    Entry("dd", "copy shape", Runners.dd),
    Entry("Kafka Connect `copy`", "copy", Runners.connect, "file"),
    Entry("Penstock `copy`", "copy", Runners.copy, "file", 1.0, 1.0),
    Entry("Python `shape`", "shape", Runners.python_loop, "file"),
    Entry("Penstock `shape`", "shape", Runners.shape, "file", 0.7, 1.8),
    Entry("psql", "insert", Runners.psql),
    Entry("Penstock `insert`", "insert", Runners.insert, "psql", 0.85, 1.2),
    Entry(
        "Penstock `insert`, exactly once",
        "insert",
        lambda on: on.insert(delivery="exactly_once"),
        "Penstock `insert`",
        0.9,
        1.2,
    ),
    Entry("psql, with a key", "upsert", lambda on: on.psql(has_key=True)),
    Entry("Penstock `upsert`", "upsert", Runners.upsert, "psql, with a key", 0.65, 1.2),
    Entry(
        "Penstock `upsert`, every key exists",
        "upsert",
        lambda on: on.upsert(is_full=True),
        "psql, with a key",
    ),
    Entry("Penstock `http`", "http", Runners.http, "kcat", 1.3, 0.8),
    Entry("Penstock `slow`", "slow", Runners.slow, "5,120", 4600 / 5120),
    Entry("Penstock `slow`, with `auto`", "slow", lambda on: on.slow("auto"), "5,120", 0.9),
    Entry("DuckDB", "parquet iceberg", Runners.duckdb),
    Entry("Penstock `parquet`", "parquet", Runners.parquet, "DuckDB", 0.8, memory=160),
    Entry("Penstock `iceberg`", "iceberg", Runners.iceberg, "DuckDB", 0.6, memory=160),
    Entry("Apache's sink `iceberg`", "iceberg", apache_sink, "DuckDB", runs_once=True),
]


def misses(entry: Entry, figures: Figures, ratio: float, cpu: float) -> list[str]:
    checks = {
        f"a rate of {entry.rate or 0:.2f}": ratio >= (entry.rate or 0),
        f"{entry.cpu} of kcat's processor time": entry.cpu is None or cpu <= entry.cpu,
        f"{entry.memory} MiB": figures.peak_mib <= entry.memory,
        "output within 0.5 s": figures.first_output <= 0.5,
    }
    return [f"{entry.name} misses {name}." for name, holds in checks.items() if not holds]


def run(runners: Runners, works: list[str], rounds: int, chart_file: Path, ours_only: bool) -> bool:
    entries = [each for each in ENTRIES if set(each.works.split()) & set(works)]
    entries = [each for each in entries if each.is_ours or not (ours_only and each.yardstick)]
    results: dict[str, list[Figures]] = {entry.name: [] for entry in entries}
    for entry in entries * rounds:
        if not (entry.runs_once and results[entry.name]):
            results[entry.name].append(entry.run(runners))
    medians = {name: Figures.median(runs) for name, runs in results.items()}
    rates = {name: figures.rate for name, figures in medians.items()} | {"5,120": 5120}
    to_file = min({"kcat", "dd"} & set(rates), key=rates.__getitem__)
    missed = []
    print(
        "| Runner | Records a second | Of its yardstick | CPU µs a record | Of kcat's | Peak MiB | First output |"
    )
    print("| --- | ---: | --- | ---: | ---: | ---: | ---: |")
    for entry in entries:
        figures = medians[entry.name]
        yardstick = to_file if entry.yardstick == "file" else entry.yardstick or entry.name
        ratio = figures.rate / rates[yardstick]
        cpu = figures.cpu_micros / medians["kcat"].cpu_micros
        against = f"{ratio:.2f} of {yardstick.removeprefix('Penstock ')}" if entry.yardstick else ""
        first = f"{figures.first_output:.2f} s" if figures.first_output else ""
        print(
            f"| {entry.name} | {float(f'{figures.rate:.3g}'):,.0f} | {against} | {figures.cpu_micros:.2f} "
            f"| {cpu:.2f} | {figures.peak_mib:.0f} | {first} |"
        )
        missed += misses(entry, figures, ratio, cpu) if entry.is_ours else []
    if set(works) >= set(WORKS) and not ours_only:
        chart.draw(medians, chart_file)
        print(f"\nThe chart is in {chart_file}.")
    print("", *missed, sep="\n")
    return not missed
