"""A CPU limit that needs no rights: like a cgroup's, it stops a process for most of each period."""

import signal
import subprocess
import threading
import time

PERIOD = 0.1


class CpuLimit:
    def __init__(self, processes: list[subprocess.Popen[bytes]], share: float = 0.1) -> None:
        self._processes = processes
        self._lifted = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(share,), daemon=True)
        self._thread.start()

    def lift(self) -> None:
        self._lifted.set()
        self._thread.join()

    def _run(self, share: float) -> None:
        while not self._lifted.wait(PERIOD * share):
            for process in self._processes:
                process.send_signal(signal.SIGSTOP)
            time.sleep(PERIOD * (1 - share))
            for process in self._processes:
                process.send_signal(signal.SIGCONT)
