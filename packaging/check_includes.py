"""Fails if an include goes against the order of the folders, or a library leaks out of its own."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Each may use only those before it.
ORDER = [
    "base",
    "record",
    "config",
    "http_client",
    "aws",
    "kafka",
    "decode",
    "transform",
    "sink",
    "staging",
    "parquet",
    "requests",
    "delivery",
    "pipeline",
    "trial",
    "runtime",
    "admin",
    "repair",
    "restore",
    "checks",
    "cli",
]
FOR_PLUGINS = set(ORDER[: ORDER.index("requests") + 1]) - {"transform"}

# Where a header, or any that starts like it, may be included.
PRIVATE = {
    "librdkafka/": "kafka",
    "kafka/handles.h": "kafka",
    "kafka/client.h": "kafka",
    "curl/": "http_client",
    "lua.hpp": "transform",
    "transform/lua_": "transform",
    "google/protobuf/": "decode",
    "yaml-cpp/": "config",
    "spdlog/": "base",
    "simdjson.h": "base",
    "nlohmann/": "base",
    "absl/": "base",
    "snappy.h": "base",
    "pugixml.hpp": "aws",
    "prometheus/": "admin",
    "pqxx/": "postgres",
    "libpq-fe.h": "postgres",
}


def may_use(folder: str, is_plugin: bool, used: str, plugins: set[str]) -> bool:
    if used == folder:
        return True
    if used in plugins:
        return folder == "cli" and used == "builtin_sinks"
    if used not in ORDER:
        return True
    return used in FOR_PLUGINS if is_plugin else ORDER.index(used) < ORDER.index(folder)


def faults_in(root: Path) -> list[str]:
    plugins = {path.name.split(".")[0] for path in (root / "plugins").iterdir()}
    faults = []
    for path in sorted([*root.glob("connector/**/*.[ch]*"), *root.glob("plugins/**/*.[ch]*")]):
        top, second = path.relative_to(root).parts[:2]
        folder = second.split(".")[0]
        if top == "connector" and folder not in ORDER:
            faults.append(f"{path}: {folder} has no place in the order")
            continue
        for header in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
            owners = [owner for start, owner in PRIVATE.items() if header.startswith(start)]
            used = re.split(r"[/.]", header)[0]
            if (owners and folder not in owners) or not may_use(
                folder, top == "plugins", used, plugins
            ):
                faults.append(f"{path.relative_to(root)}: {folder} may not include {header}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(ROOT)) or 0)
