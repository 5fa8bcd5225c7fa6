"""What the script that makes the fixtures and the tests that load them share."""

import json
import shutil
import subprocess
from pathlib import Path

from ..operations.rig import BROKERS, Rig

COMMIT = "0d93305"
FIXTURES = Path(__file__).with_name(COMMIT)
STORED = FIXTURES / "stored"
# In the fixtures it stands for the name of the topic, the group and the schema.
NAME = "fixture_name"
TOPICS = {"source": "", "dead-letters": ".dlq", "trail": ".dlq.replays"}
TRACED = {"headers": {"trace": "abc"}}


class Release(Rig):
    """The folder has the fixtures' pipelines, and their plugins built against that header."""

    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(FIXTURES, self.folder, dirs_exist_ok=True)
        for source in ("fields.c", "configs/plugin/journal.c"):
            library = Path(source).with_suffix(".so")
            command = ["cc", "-shared", "-fPIC", "-I.", source, "-o", str(library)]
            subprocess.run(command, cwd=self.folder, check=True)
        self.file = self.folder / "stored.yaml"
        self.variables = {"BROKERS": BROKERS, "NAME": self.name, "DATABASE_URL": self.url}

    def create_topic(self, name: str, partitions: int = 1, **config: str) -> str:
        """The fixtures' timestamps may be far from this machine's time."""
        timeless = {"retention_ms": "-1", "message_timestamp_after_max_ms": str(2**63 - 1)}
        return super().create_topic(name, partitions, **timeless | config)

    def archived(self) -> list[int]:
        files = [file for file in self.folder.glob("archive/*") if file.name != ".penstock"]
        return sorted(
            json.loads(line)["n"] for file in files for line in file.read_text().splitlines()
        )

    def plugin_lines(self) -> list[str]:
        return (self.folder / "own-ending-txt").read_text().splitlines()

    def validate_every_key(self) -> None:
        command = "req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout client.key -out client.pem"
        subprocess.run(
            ["openssl", *command.split()], cwd=self.folder, check=True, capture_output=True
        )
        shutil.copy(self.folder / "client.pem", self.folder / "ca.pem")
        self.end(self.start("validate", "every-key.yaml"))
        # Debian 12's librdkafka has no OAUTHBEARER, and that must be the only complaint.
        for line in self.start("validate", "oauth-keys.yaml").communicate()[1].splitlines():
            self.assertIn("needs a newer librdkafka", line)
