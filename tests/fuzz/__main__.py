"""make fuzz"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .seeds import SEEDS


def fuzz(fuzzer: Path, target: str, seconds: int) -> bool:
    corpus = fuzzer.with_name("corpus") / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=60", "-max_len=4096"]
    result = subprocess.run(
        [fuzzer, corpus, *limits, f"-artifact_prefix={corpus}-"],
        env=os.environ | {"PENSTOCK_FUZZ": target},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    is_clean = result.returncode == 0
    print(f"{target}:", result.stderr.splitlines()[-1] if is_clean else result.stderr[-6000:])
    sys.stdout.flush()
    return is_clean


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=...")
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(SEEDS)}")
    parser.add_argument("--fuzzer", type=Path, required=True)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(
            lambda target: fuzz(options.fuzzer, target, options.seconds), options.targets or SEEDS
        )
        return 0 if all(list(results)) else 1


sys.exit(main())
