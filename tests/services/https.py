"""HTTPS servers that demand a client certificate.

As a program, it is a receiver that prints its port, and then each body.
"""

import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def use_tls(server: HTTPServer, certificates: Path) -> None:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags = ssl.VERIFY_DEFAULT
    context.load_cert_chain(certificates / "broker.pem", certificates / "broker.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)


def client_tls(certificates: Path) -> dict[str, str]:
    """The `tls` of a pipeline file that such a server lets in."""
    files = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
    return {key: str(certificates / name) for key, name in files.items()}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        print(self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    receiver = HTTPServer(("127.0.0.1", 0), Handler)
    use_tls(receiver, Path(sys.argv[1]))
    print(receiver.server_port, flush=True)
    receiver.serve_forever()
