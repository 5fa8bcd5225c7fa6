"""The clock, and what a runner has used."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from ..services.member import usage_of


@dataclass
class Figures:
    rate: float
    cpu_micros: float
    peak_mib: float
    first_output: float
    # Of the processor time, the main thread's.
    main_share: float

    @staticmethod
    def median(runs: Iterable["Figures"]) -> "Figures":
        return Figures(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


def measure(
    command: list[Any],
    records: int,
    watched: Path | None = None,
    size: int = 0,
    runs_to_exit: bool = False,
    stdout: Any = subprocess.DEVNULL,
    is_done: Callable[[], bool] | None = None,
) -> Figures:
    """The clock runs from the first tenth of `size` to all of it, or to the runner's exit.

    With nothing to watch, it runs from the runner's start to its exit, or until `is_done`.
    """
    os.sync()
    runs_to_exit = runs_to_exit or watched is None
    started = time.monotonic()
    first = None
    tenth = None if watched else (started, 0.0)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=stdout, stderr=log) as process,
    ):

        def failure() -> RuntimeError:
            log.seek(0)
            return RuntimeError(f"{command[0]} did not finish:\n{log.read()[-3000:]}")

        def progress() -> float:
            return watched.stat().st_size / size if watched and watched.exists() else 0

        try:
            while True:
                now, reached = time.monotonic(), progress()
                first = first or (now if reached else None)
                tenth = tenth or ((now, reached) if reached >= 0.1 else None)
                try:
                    cpu, peak = usage_of(process.pid)
                    main = usage_of(f"{process.pid}/task/{process.pid}")[0]
                except IndexError:  # It has exited, and has no memory left to report.
                    if process.wait() != 0 or (not runs_to_exit and progress() < 1):
                        raise failure() from None
                    break
                if reached >= 1 and not runs_to_exit:
                    break
                if is_done is not None and is_done():
                    break
                if now - started > 900:
                    raise failure()
                time.sleep(0.01 if is_done is None else 0.5)
        finally:
            process.kill()
    if tenth is None or now == tenth[0]:
        raise RuntimeError("too few records to measure")
    rate = records * (1 - tenth[1]) / (now - tenth[0])
    return Figures(
        rate, cpu / records * 1e6, peak, (first or started) - started, main / max(cpu, 0.01)
    )
