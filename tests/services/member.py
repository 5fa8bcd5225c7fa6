"""One process of the program under test."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from .machine import wait_for

# What `source` needs for each way of sharing out partitions.
QUICK = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 200}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "eager": {"assignor": "range", "properties": QUICK},
    "cooperative": {"properties": QUICK},
    "kip-848": {"protocol": "consumer"},
}


def write_pipeline(path: Path, pipeline: dict[str, Any]) -> Path:
    """JSON is YAML too."""
    path.write_text(json.dumps(pipeline, indent=1))
    return path


def protocols_of(penstock: Path, folder: Path) -> list[str]:
    source = {"brokers": "b", "topics": "t", "group": "g", "protocol": "consumer"}
    probe = write_pipeline(
        folder / "probe.yaml", {"source": source, "sinks": {"out": {"type": "stdout"}}}
    )
    has_all = (
        subprocess.run([penstock, "validate", probe], capture_output=True, check=False).returncode
        == 0
    )
    return [name for name in PROTOCOLS if has_all or name != "kip-848"]


def usage_of(pid: int | str) -> tuple[float, float]:
    """Seconds of processor time, and the peak resident MiB."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(peak) / 1024


def without_proxies() -> dict[str, str]:
    """The environment, since libcurl would send loopback requests through a proxy too."""
    return {
        name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
    }


class Member:
    _count = 0

    def __init__(
        self, penstock: Path, pipeline: Path, *flags: str, logs_through_pipe: bool = False
    ) -> None:
        """`pipeline` is a file or a folder. Through a pipe, its log is beyond a limit on the size of its files."""
        Member._count += 1
        self._log = pipeline.with_suffix(f".{Member._count}.log")
        self._copier: subprocess.Popen[bytes] | None = None
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [penstock, "run", pipeline, *flags],
                stderr=subprocess.PIPE if logs_through_pipe else log,
                env=without_proxies(),
            )
            if self.process.stderr is not None:
                self._copier = subprocess.Popen(["cat"], stdin=self.process.stderr, stdout=log)
                self.process.stderr.close()

    def __enter__(self) -> "Member":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def peak_mib(self) -> float:
        """0 under a sanitizer, which takes far more."""
        is_sanitized = "libasan" in Path(f"/proc/{self.process.pid}/maps").read_text()
        return 0 if is_sanitized else usage_of(self.process.pid)[1]

    def threads(self) -> str:
        """The name of each thread, and where in the kernel it waits."""
        return ", ".join(
            f"{(task / 'comm').read_text().strip()} in {(task / 'wchan').read_text()}"
            for task in Path(f"/proc/{self.process.pid}/task").iterdir()
        )

    def wait_until_assigned(self) -> None:
        wait_for(
            "an assignment",
            lambda: " assigned " in self.log or self.process.poll() is not None,
            120,
        )
        if self.process.poll() is not None:
            raise RuntimeError(self.log)

    def wait(self) -> int:
        """Until it has exited, and its log is whole."""
        status = self.process.wait(60)
        if self._copier is not None:
            self._copier.wait(60)
        return status

    def stop(self) -> int:
        self.process.terminate()
        return self.wait()

    def kill(self) -> None:
        self.process.kill()
        self.wait()
