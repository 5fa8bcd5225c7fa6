"""Each source of AWS credentials as a mock on loopback, and MSK's sign-in."""

import base64
import datetime
import json
import os
import socket
import socketserver
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.credentials import CredentialProvider, Credentials

from .lake import LakeRig
from .rig import BROKERS, eventually

ROLE = "arn:aws:iam::123456789012:role/lake"


class Issuer(BaseHTTPRequestHandler):
    """STS, a container's endpoint and the instance's metadata service in one."""

    def do_PUT(self):
        is_right = (
            self.path == "/latest/api/token"
            and self.headers["X-aws-ec2-metadata-token-ttl-seconds"]
        )
        self.reply("session" if is_right else None)

    def do_GET(self):
        roles = "/latest/meta-data/iam/security-credentials/"
        has_session = self.headers["X-aws-ec2-metadata-token"] == "session"
        if self.path == roles and has_session:
            return self.reply("lake")
        is_container = self.path == "/credentials" and self.headers["Authorization"] == "pod-token"
        is_right = is_container or (self.path == roles + "lake" and has_session)
        return self.reply(json.dumps(self.server.issue("Token")) if is_right else None)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        asked = [form[name][0] for name in ("Action", "RoleArn", "WebIdentityToken")]
        if asked != ["AssumeRoleWithWebIdentity", ROLE, "pod-token"]:
            return self.reply(None)
        fields = "".join(
            f"<{name}>{text}</{name}>" for name, text in self.server.issue("SessionToken").items()
        )
        return self.reply(
            '<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">'
            f"<AssumeRoleWithWebIdentityResult><Credentials>{fields}</Credentials>"
            "</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"
        )

    def reply(self, text):
        self.server.asked += 1
        self.send_response(403 if text is None or self.server.is_down else 200)
        self.end_headers()
        self.wfile.write((text or "").encode())

    def log_message(self, *_):
        pass


class IamGate(socketserver.BaseRequestHandler):
    """Answers SASL's two requests itself and keeps the token. All else goes to the real broker."""

    def handle(self):
        host, port = BROKERS.split(":")
        with socket.create_connection((host, int(port))) as broker:
            threading.Thread(target=self.relay, args=[broker, int(port)], daemon=True).start()
            for frame in frames(self.request):
                kind, version, number = struct.unpack(">hhi", frame[:8])
                if kind == 17:
                    send(self.request, struct.pack(">ihih", number, 0, 1, 11) + b"OAUTHBEARER")
                elif kind == 36:
                    self.server.tokens.append(frame.split(b"Bearer ")[1].split(b"\1")[0].decode())
                    send(self.request, struct.pack(">ihhi", number, 0, -1, 0) + bytes(8 * version))
                else:
                    send(broker, frame)
            broker.shutdown(socket.SHUT_RDWR)

    def relay(self, broker, port):
        real, own = (
            b"127.0.0.1" + struct.pack(">i", each) for each in (port, self.server.server_address[1])
        )
        try:
            for frame in frames(broker):
                send(self.request, frame.replace(real, own))
        except OSError:
            pass


def frames(connection):
    with connection.makefile("rb") as stream:
        while size := stream.read(4):
            yield stream.read(struct.unpack(">i", size)[0])


def send(connection, frame):
    connection.sendall(struct.pack(">i", len(frame)) + frame)


def url_in(token):
    url = urlsplit(base64.urlsafe_b64decode(token + "===").decode())
    return url._replace(query=""), parse_qs(url.query) | {"User-Agent": None}


class AwsCredentials(LakeRig):
    def setUp(self):
        super().setUp()
        del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        self.issuer = self.serve(ThreadingHTTPServer(("127.0.0.1", 0), Issuer))
        self.issuer.issue, self.issuer.asked, self.issuer.is_down = self.issue, 0, False
        self.issuer_url = f"http://127.0.0.1:{self.issuer.server_port}"
        # Whatever a test gets wrong, no request can leave the machine.
        os.environ["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = os.environ["AWS_ENDPOINT_URL_STS"] = (
            self.issuer_url
        )
        self.life = 3600
        (self.folder / "token").write_text("pod-token\n")
        self.lake_pipeline()

    def serve(self, server):
        server.daemon_threads = True
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def issue(self, token_name):
        number = len(self.proxy.accounts)
        account = self.proxy.accounts[f"ASIA{number}"] = Credentials(
            f"ASIA{number}", f"secret/{number}", f"token+{number}="
        )
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=self.life)
        keys = {"AccessKeyId": account.access_key, "SecretAccessKey": account.secret_key}
        return keys | {token_name: account.token, "Expiration": end.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def assert_signs_in_as(self, key):
        self.fill(0, 4)
        self.assertNotRegex(self.catch_up(), "secret/|token\\+")
        self.assertEqual(self.archived(), [0, 1, 2, 3])
        self.assertEqual({each.access_key for each in self.proxy.requests}, {key})

    def test_no_default_asks_the_metadata_service(self):
        del os.environ["AWS_EC2_METADATA_DISABLED"]
        self.assertIn("set credentials: instance", self.penstock("check", status=1))
        self.assertEqual(self.issuer.asked, 0)

    def test_the_instance_role(self):
        self.lake_pipeline({"s3": {"credentials": "instance"}})
        self.assertIn("AWS_EC2_METADATA_DISABLED forbids", self.penstock("check", status=1))
        del os.environ["AWS_EC2_METADATA_DISABLED"]
        self.assert_signs_in_as("ASIA1")

    def test_keys_in_the_file_come_before_the_environment(self):
        self.issue("Token")
        os.environ |= {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other"}
        self.lake_pipeline(
            {
                "s3": {
                    "access_key_id": "ASIA1",
                    "secret_access_key": "secret/1",
                    "session_token": "token+1=",
                }
            }
        )
        self.assert_signs_in_as("ASIA1")

    def test_a_profile_as_windows_saves_it(self):
        self.issue("Token")
        (self.folder / ".aws").mkdir()
        (self.folder / ".aws/credentials").write_bytes(
            b"\xef\xbb\xbf[lake]\r\n# A comment\r\n\r\naws_access_key_id = ASIA1\r\n"
            b"aws_secret_access_key=secret/1\r\naws_session_token = token+1=\r\n[default]\r\naws_access_key_id = x"
        )
        (self.folder / ".aws/config").write_text(
            "[profile lake]\nregion = eu-west-1\n[profile sso]\nsso_session = work\n"
        )
        self.proxy.region = "eu-west-1"
        os.environ["AWS_PROFILE"] = "sso"
        self.assertIn(
            "has sso_session, which Penstock cannot use", self.penstock("check", status=1)
        )
        os.environ["AWS_PROFILE"] = "lake"
        self.assertIn("AWS_REGION to eu-west-1", self.penstock("check", status=1))
        del os.environ["AWS_REGION"]
        self.assert_signs_in_as("ASIA1")

    def test_a_web_identity_token(self):
        os.environ |= {
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(self.folder / "token"),
            "AWS_ROLE_ARN": "wrong",
        }
        self.assertIn("STS refuses the token", self.penstock("check", status=1))
        os.environ["AWS_ROLE_ARN"] = ROLE
        self.assert_signs_in_as("ASIA1")

    def test_a_containers_credentials_are_renewed_in_time(self):
        os.environ["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = self.issuer_url + "/credentials"
        os.environ["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = str(self.folder / "token")
        self.life = 6
        member = self.member()
        sent = 0

        def delivers_until(condition):
            nonlocal sent
            self.fill(sent, sent := sent + 1)
            return condition()

        eventually(
            lambda: delivers_until(
                lambda: any(each.access_key == "ASIA2" for each in self.proxy.requests)
            )
        )
        self.assertNotIn("is unavailable", member.log)
        self.issuer.is_down = True
        eventually(
            lambda: delivers_until(lambda: "so the old ones are used while they last" in member.log)
        )
        self.issuer.is_down = False
        self.await_commits()
        self.assertEqual(self.archived(), list(range(sent)))

    def test_msk_gets_the_token_that_awss_own_signer_makes(self):
        gate = self.serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), IamGate))
        gate.tokens = []
        source = {"brokers": f"127.0.0.1:{gate.server_address[1]}", "tls": False}
        self.pipeline(
            script="if value.n == 3 then reject('no') end",
            source=source | {"sasl": {"mechanism": "AWS_MSK_IAM", "aws": {"region": "eu-west-1"}}},
        )
        self.assertIn("cannot get AWS credentials", self.penstock("check", status=1))
        account = Credentials("ASIA1", "secret/1", "token+1=")
        os.environ |= {
            "AWS_ACCESS_KEY_ID": "ASIA1",
            "AWS_SECRET_ACCESS_KEY": "secret/1",
            "AWS_SESSION_TOKEN": "token+1=",
        }
        self.fill(0, 4)
        self.catch_up()
        self.assertEqual((self.written(), len(self.consume(self.dlq))), ([0, 1, 2], 1))

        provider = mock.Mock(CredentialProvider, load=lambda: account)
        self.assertGreater(len(gate.tokens), 1)
        for token in gate.tokens:
            time = datetime.datetime.strptime(url_in(token)[1]["X-Amz-Date"][0], "%Y%m%dT%H%M%SZ")
            with mock.patch("botocore.auth.get_current_datetime", return_value=time):
                expected, _ = MSKAuthTokenProvider.generate_auth_token_from_credentials_provider(
                    "eu-west-1", provider
                )
            self.assertEqual(url_in(token), url_in(expected))
