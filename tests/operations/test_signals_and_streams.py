"""Signals at any moment, and standard streams that are closed or that nobody reads."""

import contextlib
import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

from ..services.machine import free_port
from .rig import FILE, PROGRAM, Rig, eventually, numbered

STDOUT = {"out": {"type": "stdout"}}
SHORT = {"shutdown": "1s"}
# Far below the default of limits.shutdown.
AT_ONCE = 10

RAISES_WHILE_LOADED = """
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void early(void) { kill(getpid(), atoi(getenv("SIGNAL"))); }
"""


def has_taken(process, number):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return not int(re.search(r"ShdPnd:\s*(\w+)", status)[1], 16) & 1 << number - 1


class Processes(Rig):
    def spawn(self, *arguments, closing="", **streams):
        command = ["sh", "-c", f'exec "$@" {closing}', "sh", PROGRAM, *arguments]
        process = self.enterContext(subprocess.Popen(command, cwd=self.folder, **streams))
        self.addCleanup(process.kill)
        return process

    def stalled_pipe(self):
        """Its two ends. It is full of line ends."""
        reader, writer = os.pipe()
        reader = self.enterContext(os.fdopen(reader))
        writer = self.enterContext(os.fdopen(writer, "wb", buffering=0))
        while select.select([], [writer], [], 0)[1]:
            writer.write(b"\n" * select.PIPE_BUF)
        return reader, writer

    def hang_in(self, fifo):
        """Returns once the program reads it. The read ends when the result is closed."""
        opened = []

        def is_read():
            with contextlib.suppress(OSError):
                opened.append(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
            return opened

        eventually(is_read)
        return self.enterContext(os.fdopen(opened[0], "w"))

    def make_file_a_fifo(self):
        text = self.file.read_text()
        self.file.unlink()
        os.mkfifo(self.file)
        return text


class ClosedStreams(Processes):
    def test_a_sink_for_a_closed_output_fails_and_commits_nothing(self):
        self.pipeline(STDOUT)
        self.produce(numbered(0, 20))
        process = self.spawn(
            "run", self.file, "--until-end", closing="<&- >&-", stderr=subprocess.PIPE, text=True
        )
        self.assertIn("cannot write to standard output", process.communicate(timeout=60)[1])
        self.assertEqual((process.returncode, self.group.committed()), (1, 0))

    def test_a_report_that_cannot_be_written_is_a_failure(self):
        self.pipeline()
        for closing in (">&- 2>&-", ">/dev/full 2>&-"):
            self.assertEqual(self.spawn("validate", self.file, closing=closing).wait(60), 1)

    def test_no_file_or_socket_takes_a_standard_number(self):
        self.pipeline()
        self.produce([b"{", *numbered(0, 20)])
        process = self.spawn("run", self.file, closing="<&- >&- 2>&-")
        self.await_commits()
        taken = [os.readlink(f"/proc/{process.pid}/fd/{number}") for number in range(3)]
        self.assertEqual(taken, ["/", "/", "/dev/null"])
        process.terminate()
        self.assertEqual((process.wait(60), self.written()), (0, list(range(20))))


class StalledStreams(Processes):
    def test_a_stalled_log_holds_up_no_record_no_reload_and_no_stop(self):
        self.pipeline(limits={"shutdown": "2s"})
        process = self.spawn("run", self.file, stderr=self.stalled_pipe()[1])
        self.produce([b"{", *numbered(0, 20)])
        self.await_commits()
        self.pipeline(
            FILE | {"new": {"type": "file", "path": "new.jsonl"}}, limits={"shutdown": "2s"}
        )
        process.send_signal(signal.SIGHUP)
        eventually((self.folder / "new.jsonl").exists)
        process.terminate()
        self.assertEqual((process.wait(AT_ONCE), self.written()), (0, list(range(20))))

    def test_the_log_says_what_it_dropped_and_keeps_its_last_lines(self):
        self.pipeline(
            script="reject(string.rep('x', 1000))",
            log={"level": "debug", "format": "json"},
            dead_letter={"stop_after": "never"},
        )
        self.produce(numbered(0, 2000))
        reader, writer = self.stalled_pipe()
        process = self.spawn("run", self.file, stderr=writer)
        writer.close()
        self.await_commits()
        process.terminate()
        lines = [json.loads(line)["message"] for line in reader if line != "\n"]
        self.assertEqual(process.wait(60), 0)
        (gap,) = re.findall(r"the log lacks ([\d,]+) lines here", "\n".join(lines))
        kept = sum("xxx" in line for line in lines)
        self.assertLess(kept, 1100)
        self.assertIn(kept + int(gap.replace(",", "")), range(2000, 2100))
        self.assertRegex(lines[-1], "^stopped: read 2,000")

    def start_stuck_on_both(self, limits):
        """Two records are committed, and the next is being written."""
        self.pipeline({"pipe": {"type": "stdout", "when": "value.n > 1"}} | FILE, limits=limits)
        pipe = self.stalled_pipe()[1]
        process = self.spawn("run", self.file, stdout=pipe, stderr=pipe)
        self.produce(numbered(0, 2))
        self.await_commits()
        self.produce(numbered(2, 3))
        eventually(lambda: self.written() == [0, 1, 2])
        return process

    def test_a_stop_keeps_its_limit(self):
        process = self.start_stuck_on_both(SHORT)
        process.terminate()
        self.assertEqual((process.wait(AT_ONCE), self.group.committed()), (1, 2))

    def test_a_second_signal_ends_it_at_once(self):
        process = self.start_stuck_on_both({"shutdown": "1h"})
        process.terminate()
        eventually(lambda: has_taken(process, signal.SIGTERM))
        process.terminate()
        self.assertEqual((process.wait(AT_ONCE), self.group.committed()), (1, 2))

    def test_a_replay_that_cannot_print_still_stops(self):
        self.pipeline(limits=SHORT)
        self.produce([b"{"])
        self.catch_up()
        process = self.spawn(
            "dlq", "replay", self.file, stdout=self.stalled_pipe()[1], stderr=subprocess.DEVNULL
        )
        eventually(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text())
        process.terminate()
        self.assertEqual(process.wait(AT_ONCE), 1)


class Signals(Processes):
    def test_before_main(self):
        library = self.folder / "early.so"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library],
            input=RAISES_WHILE_LOADED,
            text=True,
            check=True,
        )
        self.pipeline()
        self.produce(numbered(0, 4))

        def start(number, *arguments):
            self.variables = {
                "LD_PRELOAD": str(library),
                "ASAN_OPTIONS": "verify_asan_link_order=0",
                "SIGNAL": str(int(number)),
            }
            return self.start(*arguments, self.file)

        for number in (signal.SIGTERM, signal.SIGINT):
            self.assertIn(number.name, self.end(start(number, "run")))
        self.end(start(signal.SIGTERM, "validate"), -signal.SIGTERM)
        self.end(start(signal.SIGHUP, "validate"))
        self.end(start(signal.SIGHUP, "run", "--until-end"))
        self.assertEqual(self.written(), [0, 1, 2, 3])

    def test_while_the_file_is_read(self):
        self.pipeline()
        (self.folder / "input").write_text("{}\n")
        text = self.make_file_a_fifo()
        for words, status in {
            "run --until-end": 0,
            "demo --input=input": 0,
            "dlq replay --execute": 1,
            "lag --interval=0s": -signal.SIGTERM,
            "preview --input=input": -signal.SIGTERM,
        }.items():
            with self.subTest(words):
                process = self.start(*words.split(), self.file)
                with self.hang_in(self.file):
                    process.terminate()
                    self.end(process, status)
                process = self.start(*words.split(), self.file)
                with self.hang_in(self.file) as file:
                    process.send_signal(signal.SIGHUP)
                    file.write(text)
                self.end(process)

    def test_while_the_brokers_are_sought(self):
        self.pipeline(source={"brokers": f"127.0.0.1:{free_port()}"})
        process = self.start("run", self.file)
        self.assertIn("runs", process.stderr.readline())
        process.send_signal(signal.SIGHUP)
        process.terminate()
        self.end(process)

    def test_a_stop_does_not_wait_for_a_reload_that_hangs(self):
        self.pipeline()
        member = self.member()
        self.make_file_a_fifo()
        member.process.send_signal(signal.SIGHUP)
        self.hang_in(self.file)
        member.process.terminate()
        self.assertEqual(member.process.wait(AT_ONCE), 0)

    def test_a_reload_that_hangs_is_given_up_and_the_next_one_works(self):
        self.pipeline(limits=SHORT)
        member = self.member()
        self.make_file_a_fifo()
        member.process.send_signal(signal.SIGHUP)
        self.hang_in(self.file)
        self.file.unlink()
        self.pipeline(limits=SHORT)
        member.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded, with" in member.log)
        self.assertRegex(member.log, "not reloaded: .* could not be read within 5s")

    def test_a_script_is_timed_though_the_parent_blocks_all_signals(self):
        self.pipeline(script="while true do end", limits={"script_time": "10ms"})
        self.produce(numbered(0, 1))
        process = self.start(
            "run",
            self.file,
            "--until-end",
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()),
        )
        self.assertEqual(process.wait(60), 0)
        self.assertEqual(len(self.consume(self.dlq)), 1)
