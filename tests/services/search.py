"""A real OpenSearch node in a scratch folder."""

import json
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from .kafka import SMALL_JVM, fetch_libraries
from .machine import CACHE, free_port, is_listening, wait_for

HERE = Path(__file__).parent
LIBRARIES = CACHE / "opensearch-2.19.6"


def ask(url: str, method: str = "GET", body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=120
        ) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None


class OpenSearch:
    """It creates a missing index by itself, unless the name starts with `manual`."""

    def __init__(self, folder: Path, jvm: list[str] | None = None) -> None:
        fetch_libraries(HERE / "opensearch.xml", LIBRARIES)
        folder.mkdir(exist_ok=True)
        self._port = free_port()
        self._log = folder / "log"
        self.url = f"http://127.0.0.1:{self._port}"
        settings = {
            "path.home": folder,
            "network.host": "127.0.0.1",
            "http.port": self._port,
            "transport.port": free_port(),
            "discovery.type": "single-node",
            "action.auto_create_index": "-manual*,+*",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        command = ["java", *(jvm or SMALL_JVM), "-cp", f"{LIBRARIES}/*", HERE / "SearchNode.java"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, *(f"{name}={value}" for name, value in settings.items())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_up(self) -> None:
        wait_for(
            "OpenSearch", lambda: is_listening(self._port) or self._process.poll() is not None, 180
        )
        if self._process.poll() is not None:
            raise RuntimeError("OpenSearch did not start:\n" + self._log.read_text())
        ask(f"{self.url}/_cluster/health?wait_for_status=yellow")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
