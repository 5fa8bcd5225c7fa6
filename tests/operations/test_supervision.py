"""What systemd, a container engine and a shell need of the program."""

import os
import re
import signal
import socket
import subprocess
import threading

import yaml

from ..services.machine import ROOT, free_port
from .rig import PROGRAM, Rig, eventually, numbered

UNIT = (ROOT / "packaging/systemd/penstock@.service").read_text()


class Notifications(Rig):
    def supervised(self, address):
        """Starts the pipeline. `self.told` gets each notification."""
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        listener.bind(address.replace("@", "\0"))
        self.told = []
        notifications = iter(lambda: listener.recv(4096).decode(), "")
        threading.Thread(target=self.told.extend, args=[notifications], daemon=True).start()
        self.addCleanup(listener.shutdown, socket.SHUT_RD)
        self.variables = {"NOTIFY_SOCKET": address}
        return self.start("run", self.file)

    def await_told(self, pattern):
        """Of the last three, which are all new."""
        seen = len(self.told)
        eventually(
            lambda: (
                len(self.told) >= seen + 3
                and all(re.fullmatch(pattern, each) for each in self.told[-3:])
            )
        )

    def test_from_the_start_through_a_reload_to_the_stop(self):
        self.pipeline()
        self.produce(numbered(0, 4))
        process = self.supervised(str(self.folder / "notify"))
        self.await_told("STATUS=reading 2 partitions; read 4, .*\nWATCHDOG=1")
        process.send_signal(signal.SIGHUP)
        eventually(lambda: self.told.count("READY=1") == 2)
        process.terminate()
        self.end(process)
        eventually(lambda: "STOPPING=1" in self.told)
        states = [each for each in self.told if not each.startswith("STATUS=")]
        self.assertEqual(states, ["READY=1", "RELOADING=1", "READY=1", "STOPPING=1"])

    def test_the_watchdog_is_fed_during_an_outage(self):
        self.pipeline({"api": {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"}})
        self.produce(numbered(0, 1))
        self.supervised(f"@{self.name}")
        self.await_told("STATUS=.*api.*unavailable.*\nWATCHDOG=1")

    def test_the_watchdog_starves_while_a_worker_is_stuck(self):
        os.mkfifo(self.folder / "hung.lua")
        self.pipeline(script="require('hung')", limits={"script_time": "10ms"})
        self.supervised(f"@{self.name}")
        self.await_told("STATUS=reading .*\nWATCHDOG=1")
        self.produce(numbered(0, 1))
        self.await_told("STATUS=.*")

    def test_a_broker_that_refuses_is_never_ready(self):
        self.pipeline(source={"brokers": f"127.0.0.1:{free_port()}"})
        self.end(self.supervised(f"@{self.name}"), 1)
        self.assertNotIn("READY=1", self.told)

    def test_the_journal_gets_levels_and_no_times(self):
        self.produce([b"{"])
        self.pipeline()
        with (self.folder / "journal").open("w+") as journal:
            stream = os.fstat(journal.fileno())
            variables = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
            command = [PROGRAM, "run", self.file, "--until-end"]
            subprocess.run(command, stderr=journal, env=variables, check=True)
            self.file.write_text("sorce: {}")
            subprocess.run(command, stderr=journal, env=variables, check=False)
        said = (self.folder / "journal").read_text()
        self.assertRegex(said, r"(?s)^<6>penstock .*\n<4>[^\n]*invalid_json.*\n<3>[^\n]*sorce")
        self.assertRegex(said, r"^(<\d>.*\n)+$")


class Files(Rig):
    def test_systemd_finds_no_fault_in_the_unit_and_little_exposure(self):
        unit = self.folder / "penstock@orders.service"
        unit.write_text(
            UNIT.replace("=penstock run", f"={PROGRAM} run").replace(
                "=penstock validate", f"={PROGRAM} validate"
            )
        )
        verify = subprocess.run(
            ["systemd-analyze", "verify", "--man=no", unit],
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual((verify.returncode, verify.stdout + verify.stderr), (0, ""))
        score = subprocess.check_output(
            ["systemd-analyze", "security", "--offline=yes", unit], text=True
        )
        self.assertLessEqual(float(re.search(r"exposure level.*: ([\d.]+)", score)[1]), 2.0)

    def test_each_supervisor_waits_longer_than_a_stop_takes(self):
        reference = self.end(self.start("reference"))
        stop = int(re.search(r"\| `shutdown` .*?`(\d+)s`", reference)[1])
        for file, key in (
            ("systemd/penstock@.service", "TimeoutStopSec="),
            ("container/compose.yaml", "stop_grace_period: "),
            ("container/kubernetes.yaml", "terminationGracePeriodSeconds: "),
        ):
            text = (ROOT / "packaging" / file).read_text()
            self.assertGreater(int(re.search(rf"{key}(\d+)", text)[1]), stop)

    def test_the_pipeline_for_kubernetes_is_valid(self):
        settings, *_ = yaml.safe_load_all(
            (ROOT / "packaging/container/kubernetes.yaml").read_text()
        )
        self.file.write_text(settings["data"]["pipeline.yaml"].replace("/etc/secrets/", ""))
        (self.folder / "kafka-password").write_text("secret\n")
        (self.folder / "database-url").write_text(self.url)
        self.variables = {"POD_NAME": "orders-0"}
        self.assertNotIn("warning", self.penstock("validate"))

    def test_the_pipeline_for_compose_runs_and_answers_its_health_check(self):
        self.file.write_text(
            (ROOT / "packaging/container/pipeline.yaml")
            .read_text()
            .replace("orders.placed", self.topic)
            .replace("order-reporting", self.name)
        )
        self.variables = {
            "BROKERS": os.environ["PENSTOCK_TEST_BROKERS"],
            "DATABASE_URL": self.url,
            "PENSTOCK_ADMIN_LISTEN": f"127.0.0.1:{free_port()}",
        }
        self.assertIn("is a pipeline running", self.end(self.start("health"), 1))
        self.produce(numbered(0, 4))
        self.start("run", self.file)
        self.await_commits()
        self.assertEqual(self.rows("orders"), [0, 1, 2, 3])
        self.end(self.start("health"))
        self.end(self.start("health", "--ready"))

    def test_bash_completes_commands_and_flags(self):
        script = self.end(self.start("completions", "bash"))
        for typed, offered in (("dl", "dlq"), ("dlq rep", "replay"), ("run x --un", "--until-end")):
            words = f"COMP_WORDS=(penstock {typed}) COMP_CWORD={len(typed.split())}"
            command = f'{script}\n{words}; _penstock; echo "${{COMPREPLY[@]}}"'
            self.assertEqual(
                subprocess.check_output(["bash", "-c", command], text=True), offered + "\n"
            )
