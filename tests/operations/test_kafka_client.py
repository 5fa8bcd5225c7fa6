"""What depends on the version of librdkafka."""

import base64
import json
import os
import re
import signal
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from ..services.machine import free_port
from ..services.member import QUICK
from .rig import PROGRAM, Rig, eventually, numbered

CERTIFICATES = Path(os.environ["PENSTOCK_TEST_CERTIFICATES"])
AUTHORITY = str(CERTIFICATES / "ca.pem")


def has_current_library():
    said = subprocess.check_output([PROGRAM, "--version"], text=True)
    major, minor = re.search(r"librdkafka (\d+)\.(\d+)", said).groups()
    return (int(major), int(minor)) >= (2, 12)


class Issuer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        now = int(time.time())
        parts = [{"alg": "none"}, {"sub": "app", "iat": now - 1, "exp": now + 600}]
        encoded = [base64.urlsafe_b64encode(json.dumps(each).encode()) for each in parts]
        token = "".join(each.decode().rstrip("=") + "." for each in encoded)
        body = json.dumps({"access_token": token, "expires_in": 600}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class CurrentLibrary(Rig):
    """Other tests accept a library that lacks one of these features. The conda toolchain's may not."""

    def setUp(self):
        if os.environ.get("TOOLCHAIN") != "conda" and not has_current_library():
            self.skipTest("this build has an old librdkafka")
        super().setUp()
        self.produce(numbered(0, 4))

    def assert_delivers(self):
        log = self.catch_up()
        self.assertEqual(self.written(), list(range(4)))
        return log

    def sign_in(self, properties=None, **sasl):
        source = {"brokers": os.environ["PENSTOCK_TEST_BROKERS_SASL"], "sasl": sasl}
        source |= {"tls": {"ca_file": AUTHORITY}, "properties": QUICK | (properties or {})}
        self.pipeline(source=source, log={"level": "debug"})

    def sign_in_by_token(self, properties=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(CERTIFICATES / "broker.pem", CERTIFICATES / "broker.key")
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Issuer))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.shutdown)
        url = f"https://127.0.0.1:{server.server_port}/token"
        secrets = {"client_id": "app", "client_secret": "app-secret"}
        self.sign_in(properties, mechanism="OAUTHBEARER", token_url=url, **secrets)

    def test_kip_848(self):
        self.pipeline(source={"protocol": "consumer", "properties": {}})
        self.assert_delivers()

    def test_scram(self):
        self.sign_in(mechanism="SCRAM-SHA-512", username="app", password="app-secret")
        self.assert_delivers()

    def test_an_issuer_is_trusted_by_the_systems_authorities(self):
        self.sign_in_by_token()
        self.variables["SSL_CERT_FILE"] = str(CERTIFICATES / "other-ca.pem")
        self.assertIn("token", self.penstock("run", status=1))
        self.variables["SSL_CERT_FILE"] = AUTHORITY
        self.sign_in_by_token({"debug": "security"})
        # OpenSSL reads that variable too, but would not find a distribution's bundle by itself.
        self.assertIn(
            f"`https` CA certs from configured location: {AUTHORITY}", self.assert_delivers()
        )

    def test_an_issuer_with_an_authority_of_its_own(self):
        self.sign_in_by_token({"https.ca.pem": Path(AUTHORITY).read_text()})
        self.assert_delivers()


class Starved(Rig):
    partitions = 20

    def test_a_reload_waits_for_the_librarys_thread(self):
        self.produce(numbered(0, 200))
        down = {"api": {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"}}
        self.pipeline(down, source={"properties": {}}, limits={"shutdown": "1s"})
        member = self.member()
        eventually(lambda: "unavailable" in member.log)
        core = {min(os.sched_getaffinity(0))}
        rival = self.enterContext(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        self.addCleanup(rival.kill)
        os.sched_setaffinity(rival.pid, core)
        for thread in Path(f"/proc/{member.process.pid}/task").iterdir():
            if (thread / "comm").read_text().strip() == "rdk:main":
                os.sched_setaffinity(int(thread.name), core)
                os.setpriority(os.PRIO_PROCESS, int(thread.name), 15)
        self.pipeline(source={"properties": {}}, limits={"shutdown": "1s"})
        member.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded, with" in member.log or member.process.poll() is not None)
        rival.kill()
        eventually(lambda: len(self.written()) >= 200 or member.process.poll() is not None)
        self.assertEqual(member.stop(), 0, member.log)
        self.assertEqual(self.written(), list(range(200)))
