"""Stands before the real store. It checks each signature with botocore, and can misbehave."""

import http.client
import re
import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from ..services.object_store import ACCESS_KEY, SECRET_KEY

# An answer that never arrives.
LOST = object()


def error(status, code, more=""):
    return (
        status,
        {},
        f"<Error><Code>{code}</Code><Message>As asked.</Message>{more}</Error>".encode(),
    )


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def kind(self):
        path, _, query = self.target.partition("?")
        if "uploadId" in query:
            return {"PUT": "part", "POST": "complete", "DELETE": "abort", "GET": "list"}[
                self.method
            ]
        if self.method == "POST":
            return "begin"
        if self.method == "PUT" and path.endswith("/.state"):
            return "decide" if b'"uploads"' in self.body else "state"
        return "list" if query else self.method.lower()

    @property
    def access_key(self):
        return re.search("Credential=([^/]*)", self.headers["authorization"])[1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        length = int(self.headers["Content-Length"] or 0)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(length))
        reply = self.server.answer(request) if len(request.body) == length else LOST
        if reply is LOST:
            # With no byte at all, libcurl would send the request again by itself.
            self.wfile.write(b"HTTP/1.1 ")
            self.close_connection = True
            return
        status, headers, body = reply
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = handle_any

    def log_message(self, *_):
        pass


class S3Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, store_url, certificates=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.store = urlsplit(store_url).netloc
        self.url = f"http{'s' if certificates else ''}://127.0.0.1:{self.server_port}"
        self.accounts = {ACCESS_KEY: Credentials(ACCESS_KEY, SECRET_KEY)}
        self.region = "us-east-1"
        self.requests = []
        # Gets each request that is signed right, and gives its reply.
        self.intercept = self.forward
        if certificates:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificates / "broker.pem", certificates / "broker.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *_):
        """Members are killed in the middle of requests."""

    def answer(self, request):
        self.requests.append(request)
        account = self.accounts.get(request.access_key)
        if account is None:
            return error(403, "InvalidAccessKeyId")
        if f"/{self.region}/s3/" not in request.headers["authorization"]:
            return error(400, "AuthorizationHeaderMalformed", f"<Region>{self.region}</Region>")
        names, signature = re.search(
            "SignedHeaders=(.*), Signature=(.*)", request.headers["authorization"]
        ).groups()
        signed = {name: request.headers[name] for name in names.split(";")}
        expected = AWSRequest(
            request.method, f"http://{signed['host']}{request.target}", signed, request.body
        )
        expected.context["timestamp"] = signed["x-amz-date"]
        signer = S3SigV4Auth(account, "s3", self.region)
        text = signer.string_to_sign(expected, signer.canonical_request(expected))
        if (
            signer.signature(text, expected) != signature
            or signed.get("x-amz-security-token") != account.token
        ):
            return error(403, "SignatureDoesNotMatch")
        return self.intercept(request)

    def forward(self, request):
        host = request.headers["host"]
        bucket = f"/{host.split('.')[0]}" if ".localhost" in host else ""
        kept = ("if-match", "if-none-match", "range", "content-md5")
        headers = {name: value for name, value in request.headers.items() if name in kept}
        onward = AWSRequest(
            request.method, f"http://{self.store}{bucket}{request.target}", headers, request.body
        )
        S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", "us-east-1").add_auth(onward)
        connection = http.client.HTTPConnection(self.store, timeout=60)
        try:
            connection.request(
                request.method, bucket + request.target, request.body, dict(onward.headers)
            )
            reply = connection.getresponse()
            return reply.status, {"ETag": reply.getheader("ETag", "")}, reply.read()
        finally:
            connection.close()
