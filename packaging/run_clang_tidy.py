"""Runs clang-tidy on every folder, but for those that have passed exactly as they are.

A folder is one unit, as in the build, since most of a file's time goes to the libraries' headers.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "penstock" / "clang-tidy"
TIDY = "clang-tidy-22"
BUILD = ROOT / "build/lint"


def settings_of(entry: dict[str, str]) -> Path:
    """A unit lies in the build folder, where clang-tidy would not find the tests' settings."""
    is_test = Path(entry["file"]).is_relative_to(BUILD / "tests")
    return ROOT / ("tests/.clang-tidy" if is_test else ".clang-tidy")


def fingerprint(entry: dict[str, str], version: bytes) -> str:
    """Of the tool, its settings, the flags, the file and every header that it includes."""
    arguments = shlex.split(entry["command"])
    flags = arguments[: arguments.index("-o")]
    rule = subprocess.check_output([*flags, "-M", entry["file"]], cwd=entry["directory"], text=True)
    files = [Path(name) for name in rule.replace("\\\n", " ").split()[1:]]
    digest = hashlib.sha256(version + " ".join(flags).replace(str(ROOT), "").encode())
    for path in [*files, ROOT / ".clang-tidy", settings_of(entry)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str], version: bytes) -> bool:
    stamp = PASSED / fingerprint(entry, version)
    if stamp.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", f"--config-file={settings_of(entry)}", "-p", BUILD, entry["file"]],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"])
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: passes(entry, version), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
