"""Chromium, for the admin port's pages."""

import json
import os
import re
import subprocess
import tempfile
from base64 import b64decode
from pathlib import Path

from .rig import eventually


class Browser:
    """Driven through its debugging pipe, since its window cannot be as narrow as a phone's."""

    def __init__(self, test):
        profile = test.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--hide-scrollbars",
            f"--user-data-dir={profile}",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--disable-background-networking",
            "--remote-debugging-pipe",
        ]
        self._process = test.enterContext(
            subprocess.Popen(
                ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        )
        test.addCleanup(self._process.terminate)
        self._received = b""
        self._calls = 0
        self._session = {}
        self.errors = []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        self._call("Runtime.enable")

    def _call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self._received:
                block = self._process.stdout.read(1 << 16)
                if not block:
                    raise RuntimeError("Chromium has exited")
                self._received += block
            text, self._received = self._received.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
            if message.get("id") == self._calls:
                return message.get("result", {})

    def evaluate(self, script):
        answer = self._call("Runtime.evaluate", expression=script, returnByValue=True)
        return answer.get("result", {}).get("value")

    def open(self, url):
        self._call("Page.navigate", url=url)

    def text(self):
        return self.evaluate("document.body.innerText") or ""

    def await_text(self, pattern):
        eventually(lambda: re.search(pattern, self.text()))

    def resize(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)

    def overflows(self):
        page = "document.documentElement"
        return self.evaluate(f"{page}.scrollWidth > {page}.clientWidth")

    def keep_picture(self, name):
        """In the folder that PENSTOCK_SCREENSHOTS names, if it is set."""
        if folder := os.environ.get("PENSTOCK_SCREENSHOTS"):
            picture = self._call("Page.captureScreenshot", captureBeyondViewport=True)
            Path(folder, f"{name}.png").write_bytes(b64decode(picture["data"]))
