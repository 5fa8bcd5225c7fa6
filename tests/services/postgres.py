"""A Postgres server in a scratch folder."""

import os
import shutil
import subprocess
from pathlib import Path

from .machine import free_port, is_listening, wait_for
from .security import make_certificate

# Not UTC, so that a test notices when the server's zone leaks into a value.
TIME_ZONE = "America/New_York"


def _run(program: str, *arguments: str) -> None:
    folder = subprocess.check_output(["pg_config", "--bindir"], text=True).strip()
    # Postgres refuses to run as root.
    prefix = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
    command = [*prefix, f"{folder}/{program}", *arguments]
    subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL)


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._data = folder / "data"

    def create(self) -> None:
        self.folder.mkdir()
        (self.folder / "port").write_text(str(free_port()))
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
        _run(
            "initdb",
            "-D",
            str(self._data),
            "-A",
            "trust",
            "-U",
            "app",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        )
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                f"timezone = '{TIME_ZONE}'\nmax_wal_size = 4GB\nshared_buffers = 512MB\n"
                "log_min_messages = fatal\nclient_min_messages = warning\n"
            )

    def configure(self, **settings: str | int) -> None:
        """For the next start."""
        with (self._data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def use_up_transaction_ids(self) -> None:
        """Restarts the server at the point where it refuses writes, to avoid a wraparound."""
        _run("pg_ctl", "-D", str(self._data), "-w", "stop")
        ids_per_file = 2**20
        next_id = 2**31 - ids_per_file
        _run("pg_resetwal", "-x", str(next_id), str(self._data))
        statuses = self._data / "pg_xact" / f"{next_id // ids_per_file:04X}"
        statuses.write_bytes(bytes(ids_per_file // 4))
        shutil.chown(statuses, self._data.owner())
        self.start()

    def offer_tls(self) -> None:
        make_certificate(self.folder, "ca")
        make_certificate(self.folder, "server", "ca")
        if os.geteuid() == 0:
            shutil.chown(self.folder / "server.key", "postgres")
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(
                "ssl = on\nssl_cert_file = '../server.pem'\nssl_key_file = '../server.key'\n"
            )

    @property
    def port(self) -> int:
        return int((self.folder / "port").read_text())

    @property
    def url(self) -> str:
        return f"postgresql://app@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        if not self._is_running():
            _run("pg_ctl", "-D", str(self._data), "-l", str(self.folder / "log"), "-w", "start")

    def crash(self) -> None:
        if self._is_running():
            _run("pg_ctl", "-D", str(self._data), "-m", "immediate", "-w", "stop")

    def query(self, sql: str) -> str:
        return subprocess.check_output(
            ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url, "-c", sql], text=True
        ).strip()

    def _is_running(self) -> bool:
        return (self._data / "postmaster.pid").exists()


class PgBouncer:
    """In transaction mode, and taking turns among its connections."""

    def __init__(self, postgres: Postgres) -> None:
        port = free_port()
        self.url = f"postgresql://app@127.0.0.1:{port}/postgres"
        settings = postgres.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={postgres.port} user=app\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nmin_pool_size = 3\nserver_round_robin = 1\n"
            "server_reset_query_always = 1\nserver_login_retry = 1\n"
        )
        user = ["-u", "postgres"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(["/usr/sbin/pgbouncer", "-q", *user, settings])
        wait_for("PgBouncer", lambda: is_listening(port), 30)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
