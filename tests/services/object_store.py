"""Real S3 stores from conda-forge, on loopback and in a scratch folder."""

import json
import shutil
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from .machine import CACHE, free_port, is_listening, wait_for
from .member import without_proxies

ACCESS_KEY = "GK0123456789abcdef01234567"
SECRET_KEY = "0123456789abcdef" * 4


def installed(package: str, program: str) -> Path:
    prefix = CACHE / package.replace("=", "-")
    if not (prefix / "complete").exists():
        manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if manager is None:
            raise RuntimeError("the tests of S3 need micromamba, mamba or conda on the PATH")
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run([manager, "create", "-y", "-q", "-p", prefix, *channel, package], check=True)
        (prefix / "complete").touch()
    return prefix / "bin" / program


def variables_for(endpoint: str) -> dict[str, str]:
    """For Penstock and for AWS's SDKs."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._process: subprocess.Popen[bytes] | None = None

    def _launch(self, command: list[str | Path]) -> None:
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=without_proxies()
            )

    def wait_until_up(self) -> None:
        def answers() -> bool:
            if self._process is None or self._process.poll() is not None:
                raise RuntimeError("the store did not start:\n" + (self.folder / "log").read_text())
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url, None, 5)
            except urllib.error.HTTPError as refusal:
                return refusal.code == 403
            except OSError:
                return False
            return True

        wait_for("the object store", lambda: is_listening(self.port) and answers(), 120)

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()


class SeaweedFS(ObjectStore):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._catalog_port = free_port()
        self._filer_port = free_port()
        self.filer_url = f"http://127.0.0.1:{self._filer_port}"
        self.catalog_url = f"http://127.0.0.1:{self._catalog_port}"

    def start(self) -> None:
        self.folder.mkdir(parents=True)
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        ports = [
            f"-{part}.port{kind}={free_port()}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
            if kind or part in ("master", "volume")
        ]
        self._launch(
            [
                installed("seaweedfs=4.18", "weed"),
                "server",
                f"-dir={self.folder}",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.raftHashicorp",
                "-master.electionTimeout=500ms",
                "-master.volumeSizeLimitMB=1000",
                "-volume.max=2000",
                f"-filer.port={self._filer_port}",
                "-s3",
                f"-s3.port={self.port}",
                f"-s3.port.iceberg={self._catalog_port}",
                f"-s3.config={self.folder}/identities.json",
                *ports,
            ]
        )


class Garage(ObjectStore):
    """It ignores the conditions of a write."""

    def start_with_bucket(self, bucket: str) -> None:
        self.folder.mkdir(parents=True)
        settings = self.folder / "garage.toml"
        rpc_port = free_port()
        settings.write_text(
            f'metadata_dir = "{self.folder}/meta"\ndata_dir = "{self.folder}/data"\n'
            f'replication_factor = 1\nrpc_secret = "{SECRET_KEY}"\n'
            f'rpc_bind_addr = "127.0.0.1:{rpc_port}"\nrpc_public_addr = "127.0.0.1:{rpc_port}"\n'
            f'[s3_api]\ns3_region = "us-east-1"\napi_bind_addr = "127.0.0.1:{self.port}"\n'
        )
        garage: list[str | Path] = [installed("garage=2.2", "garage"), "-c", settings]
        self._launch([*garage, "server"])
        self.wait_until_up()

        def ask(words: str) -> str:
            return subprocess.check_output(
                [*garage, *words.split()], text=True, stderr=subprocess.DEVNULL
            )

        node = ask("node id -q").split("@")[0]
        ask(f"layout assign -z here -c 1G {node}")
        ask("layout apply --version 1")
        ask(f"key import --yes {ACCESS_KEY} {SECRET_KEY}")
        ask(f"bucket create {bucket}")
        ask(f"bucket allow --read --write {bucket} --key {ACCESS_KEY}")
