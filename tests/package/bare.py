"""A Debian 12 with nothing on it, in a folder. It shares this machine's network."""

import shutil
import subprocess
from pathlib import Path

from ..services.machine import CACHE

PRISTINE = CACHE / "bookworm"
# How this machine finds and trusts its package servers.
NETWORK = ["etc/hosts", "etc/resolv.conf", "usr/local/share/ca-certificates"]


def output_of(*command, status=0, **settings):
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **settings,
    )
    if done.returncode != status:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout[-6000:]}")
    return done.stdout


class Debian:
    def __init__(self, root: Path):
        if not PRISTINE.exists():
            partial = PRISTINE.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            output_of("debootstrap", "--variant=minbase", "bookworm", partial)
            partial.rename(PRISTINE)
        self.root = root
        output_of("cp", "-a", PRISTINE, root)
        output_of(
            "cp",
            "-rL",
            "--parents",
            *filter(lambda name: Path("/", name).exists(), NETWORK),
            root,
            cwd="/",
        )
        self.write("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)

    def write(self, name, text):
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def run(self, script, status=0):
        """Whatever it starts or mounts ends with it."""
        enter = 'mount --bind "$0" "$0" && cd "$0" && mount -t proc proc proc && mount --rbind /dev dev && exec chroot . "$@"'
        clean = [
            "env",
            "-i",
            "HOME=/root",
            "PATH=/usr/local/bin:/usr/sbin:/usr/bin",
            "DEBIAN_FRONTEND=noninteractive",
        ]
        return output_of(
            *[
                "unshare",
                "--mount",
                "--pid",
                "--fork",
                "--kill-child",
                "sh",
                "-c",
                enter,
                self.root,
            ],
            *[*clean, "sh", "-ec", script],
            status=status,
        )

    def install(self, *packages):
        self.run(
            f"apt-get update -qq; apt-get install -y -qq --no-install-recommends {' '.join(packages)}"
        )
