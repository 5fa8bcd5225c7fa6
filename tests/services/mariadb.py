"""A MariaDB server with a binary log, in a scratch folder."""

import getpass
import subprocess
from pathlib import Path

from .machine import free_port, is_listening, wait_for


class MariaDB:
    """Any user may connect, without a password."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        place = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}"]
        place += ["--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=8M"]
        subprocess.check_output(["mariadb-install-db", *place, "--skip-test-db", "--force"])
        options = [
            f"--socket={folder}/socket",
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            "--skip-grant-tables",
            "--server-id=1",
            "--log-bin=binlog",
            "--binlog-format=ROW",
            "--default-time-zone=+00:00",
            "--character-set-server=utf8mb4",
        ]
        with (folder.parent / "mariadb.log").open("wb") as log:
            command = ["/usr/sbin/mariadbd", *place, *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for("MariaDB", lambda: is_listening(self.port), 120)

    def query(self, sql: str, database: str = "shop") -> str:
        """The columns are separated by tabs."""
        client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{self.port}", "-NBr", database]
        command = [*client, "--default-character-set=utf8mb4"]
        return subprocess.check_output(command, input=sql, text=True).strip("\n")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
