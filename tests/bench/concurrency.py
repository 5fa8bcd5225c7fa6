"""The work `concurrency`: `auto` beside fixed settings, on a service whose capacity changes."""

import subprocess
import time
from typing import Any

from ..services.machine import wait_for
from ..services.network import LimitedService
from .runners import Runners

CAPACITIES = (200, 20, 200)
PHASE_SECONDS = 20


def phases(
    runners: Runners, queues: bool, setting: Any, is_look_up: bool = False
) -> list[tuple[float, float]]:
    """For each: the requests accepted in a second, and the share that was refused."""
    service = LimitedService(CAPACITIES[0], 0.05, queues)
    if is_look_up:
        step = {"url": service.url + "{{ id }}", "into": "value.p", "concurrency": setting}
        command = runners.penstock(runners.file_sink(), transforms=[{"http": step}])
    else:
        command = runners.penstock(
            {"type": "http", "url": service.url, "order": "key", "concurrency": setting}
        )
    results = []
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for("the first request", lambda: service.accepted, 60, every=0.005)
            for capacity in CAPACITIES:
                service.capacity, service.accepted, service.refused = capacity, 0, 0
                time.sleep(PHASE_SECONDS)
                results.append(
                    (
                        service.accepted / PHASE_SECONDS,
                        service.refused / (service.accepted + service.refused),
                    )
                )
        finally:
            process.kill()
    return results


def run(runners: Runners) -> bool:
    holds = True
    print(f"| Service | `concurrency` | {' | '.join(f'Capacity {each}' for each in CAPACITIES)} |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name, queues, fixed in (("refuses", False, (20, 200)), ("queues", True, (200,))):
        rows = {str(setting): phases(runners, queues, setting) for setting in (*fixed, "auto")}
        if not queues:
            rows["auto, in a look-up"] = phases(runners, queues, "auto", is_look_up=True)
        best = [
            max(rows[str(setting)][phase][0] for setting in fixed)
            for phase in range(len(CAPACITIES))
        ]
        for setting, results in rows.items():
            cells = []
            for (rate, refused), most in zip(results, best, strict=True):
                cells.append(
                    f"{rate:,.0f} ({rate / most:.2f})"
                    + ("" if queues else f", {refused:.1%} refused")
                )
                holds = holds and (setting.isdigit() or (rate >= 0.9 * most and refused < 0.02))
            print(f"| {name} | {setting} | {' | '.join(cells)} |", flush=True)
    return holds
