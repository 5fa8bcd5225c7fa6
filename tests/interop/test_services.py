"""HTTP services that want credentials or are out of order, behind a look-up or a sink."""

import base64
import hmac
import json
import os
import shutil
import subprocess
import threading
from unittest import mock

from ..services.https import client_tls
from ..services.web import serve
from .rig import CERTIFICATES, FormatsRig

QUICK = {"attempts": 1, "backoff": "1ms", "max_backoff": "5ms"}


class Services(FormatsRig):
    def setUp(self):
        super().setUp()
        self.source = {}

    def look_up(self, url, **settings):
        return [{"http": {"url": url + "/{{ value }}", "into": "value"} | settings}]

    def test_a_look_up_with_tls(self):
        url = serve(self, lambda request: (200, f"[{request.path[1:]}]"), CERTIFICATES)
        tls = client_tls(CERTIFICATES)
        self.produce(b"7")
        stranger = tls | {"ca_file": str(CERTIFICATES / "other-ca.pem")}
        for wrong in (stranger, {"ca_file": tls["ca_file"]}):
            steps = self.look_up(url, tls=wrong)
            result = self.run_to_end(transforms=steps, retry=QUICK | {"outage": "100ms"})
            self.assertEqual(result.returncode, 1)
            self.assertIn("has been unavailable for 100ms", result.stderr)
            self.assertIn("dead-lettered 0", result.stderr)
        self.assertEqual(self.delivered(transforms=self.look_up(url, tls=tls)), [[7]])

    def test_a_private_ca_leaves_the_issuer_its_trust(self):
        public = self.folder / "public"
        public.mkdir()
        # The issuer has a certificate of its own, which stands in for the system's.
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", public / "broker.key", "-out", public / "broker.pem"]
        subprocess.run([*command.split(), *files], check=True, capture_output=True)
        shutil.copy(CERTIFICATES / "ca.pem", public)
        self.enterContext(mock.patch.dict(os.environ, SSL_CERT_FILE=str(public / "broker.pem")))
        tls = client_tls(CERTIFICATES)

        def look_up(issuer, service):
            oauth2 = {"client_id": "app", "client_secret": "hush"}
            oauth2["token_url"] = serve(self, lambda _: (200, '{"access_token": "t-1"}'), issuer)
            url = serve(
                self,
                lambda request: (200, json.dumps(request.headers["Authorization"] == "Bearer t-1")),
                service,
            )
            return self.look_up(url, tls=tls, oauth2=oauth2)

        for number, issuer in enumerate((public, CERTIFICATES), 1):
            got = self.delivered(b"1", transforms=look_up(issuer, CERTIFICATES))
            self.assertEqual(got, [True] * number)
        self.produce(b"1")
        result = self.run_to_end(
            transforms=look_up(public, public), retry=QUICK | {"outage": "100ms"}
        )
        self.assertIn("give its authority's CA certificate", result.stderr)

    def test_a_look_up_with_a_token_and_a_signature(self):
        tokens, forms, served = [], [], []
        troubles = [(status, "{}") for status in (400, 401, 404, 429, 500)] + [(200, "<html>")]

        def issue(request):
            forms.append((request.headers["Authorization"], request.body))
            if troubles:
                return troubles.pop()
            tokens.append(f"token-{len(tokens)}")
            return 200, json.dumps({"access_token": tokens[-1]})

        def answer(request):
            # The first token is revoked after one use.
            if request.headers["Authorization"] != f"Bearer token-{min(len(served), 1)}":
                return 401, ""
            served.append(request.path)
            signature = hmac.new(b"seal", request.body, "sha256").hexdigest()
            is_signed = request.headers["X-Signature"] == f"sha256={signature}"
            return (200, request.body.decode()) if is_signed else (400, "")

        oauth2 = {
            "token_url": serve(self, issue),
            "client_id": "app",
            "client_secret": "hush",
            "scope": "read",
        }
        steps = self.look_up(
            serve(self, answer),
            body="{n = value}",
            oauth2=oauth2,
            sign={"secret": "seal"},
            concurrency=1,
        )
        got = self.delivered(b"1", b"2", b"3", transforms=steps, retry=QUICK)
        self.assertEqual((got, len(tokens)), ([{"n": 1}, {"n": 2}, {"n": 3}], 2))
        basic = "Basic " + base64.b64encode(b"app:hush").decode()
        self.assertEqual(set(forms), {(basic, b"grant_type=client_credentials&scope=read")})
        self.assertNotIn("hush", self.log)

    def test_no_state_of_a_server_makes_a_dead_letter_of_a_lone_record(self):
        statuses = (402, 405, 406, 408, 415, 421, 425, 426, 501, 505, 509, 520, 529)
        over = threading.Event()
        self.addCleanup(over.set)

        def troubled(troubles, then):
            def answer(_):
                trouble = troubles.pop() if troubles else then
                if trouble == "hang":
                    over.wait(60)
                return trouble

            return serve(self, answer)

        common = [(status, "") for status in statuses] + ["hang"]
        of_look_up, of_sink = [*common, (200, "<html>Back soon")], [*common, (410, "")]
        steps = self.look_up(troubled(of_look_up, (200, "8")), timeout="500ms", cache={"ttl": "1h"})
        sinks = {
            "api": {"type": "http", "url": troubled(of_sink, (200, "")), "timeout": "500ms"},
            "out": {"type": "file", "path": "out.jsonl"},
        }
        self.assertEqual(self.delivered(b"7", transforms=steps, sinks=sinks, retry=QUICK), [8])
        self.assertEqual((of_look_up, of_sink), ([], []))
        self.assertIn("dead-lettered 0", self.log)

    def test_the_registry_with_a_token_and_headers(self):
        def answer(request):
            shown = request.headers["Authorization"], request.headers["target-sr-cluster"]
            return (
                (200, json.dumps({"schema": '"long"'}))
                if shown == ("Bearer t-1", "lsrc-1")
                else (401, "")
            )

        issuer = serve(self, lambda _: (200, '{"access_token": "t-1"}'))
        oauth2 = {"token_url": issuer, "client_id": "app", "client_secret": "hush"}
        registry = {
            "url": serve(self, answer),
            "oauth2": oauth2,
            "headers": {"target-sr-cluster": "lsrc-1"},
        }
        self.source = {"format": "registry", "registry": registry}
        self.assertEqual(self.delivered(b"\0\0\0\0\1\x0a"), [5])
