"""An HTTP server for one test."""

import threading
import unittest
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from .https import use_tls


def serve(
    test: unittest.TestCase,
    answer: Callable[[SimpleNamespace], tuple[int, str]],
    certificates: Path | None = None,
) -> str:
    """`answer` makes a status and a body of a request. Returns the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, text = answer(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    if certificates:
        use_tls(server, certificates)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    test.addCleanup(server.server_close)
    test.addCleanup(server.shutdown)
    return f"http{'s' if certificates else ''}://127.0.0.1:{server.server_port}"
