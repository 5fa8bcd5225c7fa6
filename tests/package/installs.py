"""Each way to install Penstock, in a bare Debian, against real Kafka and Postgres."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from ..operations.rig import Rig, eventually, numbered
from ..services.machine import ROOT, free_port
from .bare import Debian, output_of

(DEB,) = ROOT.glob("build/package/*.deb")
(TARBALL,) = ROOT.glob("build/package/*.tar.gz")
CERTIFICATES = Path(os.environ["PENSTOCK_TEST_CERTIFICATES"])
PARTS = [
    "share/man/man1/penstock.1*",
    "share/bash-completion/completions/penstock",
    "share/zsh/vendor-completions/_penstock",
    "share/fish/vendor_completions.d/penstock.fish",
    "share/doc/penstock/configs/orders.yaml",
    "share/doc/penstock/docs/quickstart.md",
    "share/penstock/pipeline.schema.json",
    "share/penstock/penstock.d.lua",
    "include/penstock_plugin.h",
]
# It needs the time zones: the epoch was at nine in Tokyo.
ZONED = "value.hour = time.format(0, '%H', 'Asia/Tokyo')"


class Installed(Rig):
    def setUp(self):
        super().setUp()
        self.debian = Debian(self.folder / "root")
        self.root = self.debian.root
        shutil.copy(
            CERTIFICATES / "ca.pem",
            self.debian.write("usr/local/share/ca-certificates/test.crt", ""),
        )
        self.file = self.debian.write("etc/penstock/orders.yaml", "")
        self.sql("CREATE TABLE t (n int, hour int)")
        self.produce(numbered(0, 10))
        # With no authority named, so it needs the system's.
        self.by_tls = {"brokers": os.environ["PENSTOCK_TEST_BROKERS_TLS"], "tls": True}
        self.pipeline({"db": self.table()}, ZONED, self.by_tls)

    def install_deb(self, *others):
        shutil.copy(DEB, self.root)
        self.debian.install(f"/{DEB.name}", *others)

    def assert_delivered(self):
        self.assertEqual(self.sql("SELECT count(*), max(hour) FROM t"), ["10|9"])

    def assert_works(self, prefix):
        for part in PARTS:
            self.assertTrue(list((self.root / prefix).glob(part)), part)
        program = f"/{prefix}/bin/penstock"
        self.debian.run(
            f"cd /tmp; {program} demo; {program} test /{prefix}/share/doc/penstock/configs/orders.yaml"
        )
        self.debian.run(f"{program} run /etc/penstock/orders.yaml --until-end")
        self.assert_delivered()


class Packages(Installed):
    def test_the_deb(self):
        self.assertEqual(
            output_of("lintian", "--allow-root", "--fail-on", "error,warning", DEB), ""
        )
        self.install_deb()
        self.assert_works("usr")
        pipeline = self.file.read_text()
        state = self.debian.write("var/lib/penstock/orders/out.jsonl", "kept")
        self.debian.run(f"dpkg -i /{DEB.name}; dpkg --purge penstock; id penstock")
        self.assertFalse((self.root / "usr/bin/penstock").exists())
        self.assertEqual((self.file.read_text(), state.read_text()), (pipeline, "kept"))

    def test_the_tarball(self):
        self.debian.install("ca-certificates", "tzdata")
        prefix = self.root / "opt/anywhere"
        prefix.mkdir()
        output_of("tar", "-xf", TARBALL, "-C", prefix, "--strip-components=1")
        self.assert_works("opt/anywhere")
        self.assertRegex(
            self.debian.run("/opt/anywhere/bin/penstock --version"), r"features:( \+\S+)+\n"
        )
        licences = prefix / "share/doc/penstock/licences"
        for name in re.findall(r"^(\S+) \S+: ", (licences / "README").read_text(), re.M):
            self.assertTrue(list((licences / name).iterdir()), name)

        receiver = self.enterContext(
            subprocess.Popen(
                ["python3", ROOT / "tests/services/https.py", CERTIFICATES],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
        )
        self.addCleanup(receiver.kill)
        mine = {"cert_file": "client.pem", "key_file": "client.key"}
        for name in mine.values():
            shutil.copy(CERTIFICATES / name, self.file.parent)
        url = f"https://localhost:{int(receiver.stdout.readline())}/"
        self.pipeline({"api": {"type": "http", "url": url, "tls": mine}}, retry={"outage": "1s"})
        self.produce(numbered(10, 11))
        self.debian.run("/opt/anywhere/bin/penstock run /etc/penstock/orders.yaml --until-end")
        self.assertEqual(json.loads(receiver.stdout.readline()), {"n": 10})

        fish = f"source {prefix}/share/fish/*/penstock.fish; complete -C 'penstock dlq rep'"
        self.assertEqual(output_of("fish", "-c", fish), "replay\n")
        zsh = f"compadd() {{ print $offered }}; words=(penstock dlq '') CURRENT=3; source {prefix}/share/zsh/*/_penstock"
        self.assertEqual(output_of("zsh", "-c", zsh), "list show replay discard history --help\n")

    def test_a_clone_of_the_last_commit(self):
        output_of("git", "clone", "--bare", ROOT, self.root / "penstock.git")
        self.debian.install("git", "make")
        # The README asks for one of its kind, and this one is a single file.
        micromamba = shutil.which("micromamba")
        self.assertTrue(micromamba, "this test needs micromamba on the PATH")
        shutil.copy(micromamba, self.root / "usr/local/bin")
        commands = re.search(r"```sh\n(make .*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        self.debian.run(f"git clone file:///penstock.git /penstock; cd /penstock\n{commands}")
        self.debian.run("cmake --install /penstock/build; rm -r /penstock /penstock.git")
        self.assert_works("usr/local")


class Systemd(Installed):
    def boot(self):
        command = ["systemd-nspawn", "-qb", "--register=no", "--keep-unit", "-D", self.root]
        machine = self.enterContext(
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        )
        self.addCleanup(machine.terminate)
        children = Path(f"/proc/{machine.pid}/task/{machine.pid}/children")

        def booted():
            roots = [Path(f"/proc/{pid}") for pid in children.read_text().split()]
            return [each.name for each in roots if (each / "root/run/systemd/private").exists()]

        eventually(booted)
        (self.first_process,) = booted()

    def inside(self, script, status=0):
        return output_of("nsenter", "-at", self.first_process, "sh", "-ec", script, status=status)

    def state(self, name):
        return self.inside(f"systemctl show -P {name} penstock@orders").strip()

    def test_the_unit(self):
        self.install_deb("systemd")
        (self.root / "usr/sbin/policy-rc.d").unlink()
        self.debian.write("etc/credstore/orders.database", self.url).chmod(0o600)
        self.debian.write("etc/penstock/orders.env", "OUT=out.jsonl\n")
        sinks = {
            "db": self.table(
                url="${file:${CREDENTIALS_DIRECTORY:-/etc/credstore}/orders.database}"
            ),
            "out": {"type": "file", "path": "/var/lib/penstock/orders/${OUT}"},
        }
        self.pipeline(sinks, ZONED, self.by_tls, admin={"listen": "127.0.0.1:0"})
        self.boot()
        self.inside("systemctl enable --now penstock@orders")
        self.await_commits()
        self.assert_delivered()
        eventually(lambda: self.state("StatusText").startswith("reading 2 partitions; read 10"))
        self.inside(
            "penstock lag /etc/penstock/orders.yaml --max-lag 0; systemctl reload penstock@orders"
        )
        eventually(lambda: "reloaded, with" in self.inside("journalctl -u penstock@orders"))

        first = self.state("MainPID")
        self.inside(f"dpkg -i /{DEB.name}")
        self.assertNotIn(self.state("MainPID"), (first, "0"))

        pipeline = self.file.read_text()
        self.file.write_text("sorce: {}")
        self.inside("systemctl reload penstock@orders", status=1)
        self.assertEqual(self.state("ActiveState"), "active")
        self.inside("systemctl restart penstock@orders", status=1)
        self.assertEqual((self.state("SubState"), self.state("ExecMainStatus")), ("failed", "2"))
        self.assertIn('did you mean "source"', self.inside("journalctl -u penstock@orders -p err"))

        self.file.write_text(pipeline)
        self.inside("systemctl start penstock@orders; dpkg --purge penstock")
        self.assertEqual(self.state("MainPID"), "0")
        self.assertEqual(self.written("root/var/lib/penstock/orders/out.jsonl"), list(range(10)))

    def test_the_unit_for_a_folder(self):
        self.install_deb("systemd")
        out = {"out": {"type": "file", "path": "/var/lib/penstock/team/out.jsonl"}}
        self.pipeline(out, source=self.by_tls)
        self.debian.write("etc/penstock/team/orders.yaml", self.file.read_text())
        self.boot()
        self.inside("systemctl start penstock-folder@team")
        self.await_commits()
        self.assertEqual(self.written("root/var/lib/penstock/team/out.jsonl"), list(range(10)))
        self.debian.write("etc/penstock/team/new.yaml", "sorce: {}")
        self.inside("systemctl reload penstock-folder@team", status=1)
        status = "systemctl show -P StatusText penstock-folder@team"
        eventually(lambda: self.inside(status).startswith("running 1 of 2 pipelines; new: "))


class Image(Installed):
    def build(self):
        """Gives the folder that a runtime takes."""
        store = ["--root", self.folder / "store", "--runroot", self.folder / "run"]
        buildah = ["buildah", "--storage-driver", "vfs", *store]
        base = output_of(*buildah, "from", "scratch").strip()
        output_of(*buildah, "add", base, self.root, "/")
        output_of(*buildah, "commit", "--rm", base, "bare")
        offline = ["--build-arg", "BASE=localhost/bare", "--pull-never", "--isolation", "chroot"]
        output_of(*buildah, "build", *offline, "--format", "docker", "-t", "penstock", ROOT)
        image = json.loads(output_of(*buildah, "inspect", "--type", "image", "penstock"))
        self.health_check = image["Docker"]["config"]["Healthcheck"]["Test"][1:]
        output_of(*buildah, "push", "penstock", f"oci:{self.folder}/oci:latest")
        output_of("umoci", "unpack", "--image", f"{self.folder}/oci:latest", self.folder / "bundle")
        return self.folder / "bundle"

    def test_the_image(self):
        self.run_image(self.file, "/etc/penstock/pipeline.yaml")

    def test_the_image_with_a_folder(self):
        self.run_image(self.file.parent, "/etc/penstock", "run", "/etc/penstock")

    def run_image(self, mounted, destination, *arguments):
        bundle = self.build()
        self.assertLess(int(output_of("du", "-sb", bundle / "rootfs").split()[0]), 100e6)
        settings = json.loads((bundle / "config.json").read_text())
        self.assertEqual(settings["process"]["user"]["uid"], 65532)
        settings["root"]["readonly"] = True
        settings["process"]["terminal"] = False
        if arguments:
            settings["process"]["args"][1:] = arguments
        variables = settings["process"]["env"]
        variables[variables.index("PENSTOCK_ADMIN_LISTEN=0.0.0.0:9464")] = (
            f"PENSTOCK_ADMIN_LISTEN=127.0.0.1:{free_port()}"
        )
        linux = settings["linux"]
        linux["namespaces"].remove({"type": "network"})
        linux["resources"] = {"cpu": {"quota": 50_000, "period": 100_000}}
        settings["mounts"].append(
            {"destination": destination, "source": str(mounted), "options": ["bind", "ro"]}
        )
        (bundle / "config.json").write_text(json.dumps(settings))

        runc = ["runc", "--root", self.folder / "runc"]
        container = self.enterContext(
            subprocess.Popen([*runc, "run", "-b", bundle, self.name], stdin=subprocess.DEVNULL)
        )
        self.addCleanup(
            subprocess.call, [*runc, "delete", "-f", self.name], stderr=subprocess.DEVNULL
        )
        eventually(lambda: self.group.lag() == 0 or container.poll() is not None)
        self.assert_delivered()
        output_of(*runc, "exec", self.name, *self.health_check)
        process = Path("/proc", str(json.loads(output_of(*runc, "state", self.name))["pid"]))
        self.assertRegex((process / "status").read_text(), r"NSpid:\t\d+\t1\n")
        threads = [name.read_text() for name in process.glob("task/*/comm")]
        self.assertEqual(sum(name.startswith("worker") for name in threads), 1)
        output_of(*runc, "kill", self.name, "TERM")
        self.assertEqual(container.wait(60), 0)
