"""Makes the relocatable tarball of a conda build. Usage: make_tarball.py BUILD OUTPUT"""

import json
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HEADER_ONLY = ("cli11", "cpp-httplib", "nlohmann_json")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def libraries_of(program: Path, prefix: Path) -> list[Path]:
    """All but glibc's."""
    found = [Path(name) for name in re.findall(r"=> (\S+)", output_of("ldd", program))]
    glibc = re.compile(r"lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux")
    wanted = [library for library in found if not glibc.match(library.name)]
    if strays := [library for library in wanted if not library.resolve().is_relative_to(prefix)]:
        sys.exit(f"these are not the toolchain's: {', '.join(map(str, strays))}")
    return wanted


def copy_licences(libraries: list[Path], prefix: Path, folder: Path) -> None:
    """Also of the libraries that are compiled in from headers."""
    files = {str(library.resolve().relative_to(prefix)) for library in libraries}
    lines = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if not files & set(package["files"]) and package["name"] not in HEADER_ONLY:
            continue
        target = folder / package["name"]
        if package["license"].startswith("GPL-3.0-only WITH GCC-exception"):
            # These packages bring only the exception, and keep it elsewhere.
            own = prefix / next(name for name in package["files"] if "/licenses/" in name)
            shutil.copytree(own.parent, target)
            shutil.copy("/usr/share/common-licenses/GPL-3", target)
        else:
            shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses", target)
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
    (folder / "README").write_text(
        "The libraries, as conda-forge builds them.\n\n" + "".join(lines)
    )


def as_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry


def main(build: Path, output: Path) -> None:
    built = build / "penstock"
    prefix = Path(
        output_of("patchelf", "--print-rpath", built).strip().split(":")[0]
    ).parent.resolve()
    name = f"penstock-{output_of(built, '--version').split()[1]}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        output_of("cmake", "--install", build, "--prefix", root, "--strip")
        output_of(
            "patchelf",
            "--force-rpath",
            "--set-rpath",
            "$ORIGIN/../lib/penstock",
            root / "bin/penstock",
        )
        libraries = libraries_of(built, prefix)
        (root / "lib/penstock").mkdir()
        for library in libraries:
            copy = shutil.copyfile(library, root / "lib/penstock" / library.name)
            output_of("strip", "--strip-unneeded", copy)
            output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", copy)
        copy_licences(libraries, prefix, root / "share/doc/penstock/licences")
        output.mkdir(parents=True, exist_ok=True)
        with tarfile.open(output / f"{name}.tar.gz", "w:gz", compresslevel=6) as tarball:
            tarball.add(root, name, filter=as_root)
    print(f"The tarball is {output / name}.tar.gz.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
