"""Few threads and few descriptors: the program works, or says why not."""

import os
import random
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from ..services.network import Receiver
from .rig import FILE, PROGRAM, WATCHED, Rig, eventually, numbered

REMEDY = r'[^\n]*lower "workers" or the "concurrency"'
UNUSED_UIDS = iter(range(random.randrange(40000, 59000), 60000))


def with_threads(count):
    """RLIMIT_NPROC counts all of a user's threads, and does not hold for root."""
    alone = ["unshare", "--map-current-user"]
    if os.getuid() == 0:
        keeps_files = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        alone = ["setpriv", f"--reuid={next(UNUSED_UIDS)}", *keeps_files]
    return [*alone, "prlimit", f"--nproc={count}"]


def with_descriptors(count):
    return ["prlimit", f"--nofile={count}"]


class Limited(Rig):
    def attempt(self, limit, *arguments):
        command = [*limit, PROGRAM, *arguments]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=90, check=False
        )

    def assert_each_works_or_says_why(self, results, name):
        """`results` is by the limit's value. The lowest must fail, and the highest work."""
        for count, result in results.items():
            with self.subTest(count):
                if result.returncode == 0 and count != min(results):
                    continue
                self.assertEqual(result.returncode, 1, result.stderr)
                self.assertRegex(result.stderr, rf"{name} \(ulimit -.\) is {count}\b{REMEDY}")
        self.assertEqual(results[max(results)].returncode, 0, results[max(results)])

    def sweep(self, limit, counts, arguments):
        with ThreadPoolExecutor(6) as pool:
            results = pool.map(lambda count: self.attempt(limit(count), *arguments(count)), counts)
            return dict(zip(counts, results, strict=True))


class AtTheStart(Limited):
    def sweep_pipeline(self, limit, counts, name):
        """Each value has a group of its own."""
        self.sql("CREATE TABLE t (n int, tried int)")
        self.create_topic(self.dlq)
        self.produce(numbered(0, 6))
        url = Receiver(answer=b"{}").url
        for count in counts:
            self.file = self.folder / f"{count}.yaml"
            self.pipeline(
                {
                    "api": {"type": "http", "url": url, "concurrency": 2},
                    "db": self.table(columns={"n": "value.n", "tried": str(count)}),
                },
                source={"group": f"{self.name}-{count}"},
                transforms=[{"http": {"url": url, "into": "value.found", "concurrency": 2}}],
                dead_letter={"topic": self.dlq},
                admin=WATCHED,
                workers=2,
            )
        results = self.sweep(limit, counts, lambda count: ["run", f"{count}.yaml", "--until-end"])
        self.assert_each_works_or_says_why(results, name)
        self.assertEqual(self.consume(self.dlq), [])
        complete = set(map(int, self.sql("SELECT tried FROM t GROUP BY 1 HAVING count(*) = 6")))
        self.assertLessEqual({n for n in counts if results[n].returncode == 0}, complete)

    def test_every_limit_on_threads(self):
        self.sweep_pipeline(with_threads, range(1, 37), "RLIMIT_NPROC")

    def test_every_limit_on_descriptors(self):
        # With three, the loader cannot open the program's libraries.
        self.sweep_pipeline(with_descriptors, range(4, 180), "RLIMIT_NOFILE")

    def test_the_other_commands(self):
        self.pipeline({"out": {"type": "stdout"}})
        self.produce([b"{", *numbered(0, 20)])
        self.catch_up()
        for words in ("lag", "check", "dlq replay"):
            arguments = [*words.split(), self.file, *["--interval=0s"] * (words == "lag")]
            for limit, counts, name in (
                (with_threads, [1, 2, 3, 4, 5, 6, 7, 40], "RLIMIT_NPROC"),
                (with_descriptors, [4, 8, 16, 32, 64], "RLIMIT_NOFILE"),
            ):
                with self.subTest(words):
                    results = self.sweep(limit, counts, lambda _, given=arguments: given)
                    self.assert_each_works_or_says_why(results, name)

    def test_the_demo(self):
        results = self.sweep(with_threads, [2, 20, 38, 44, 200], lambda n: ["demo", f"--dir={n}"])
        self.assert_each_works_or_says_why(results, "RLIMIT_NPROC")


class WhileRunning(Limited):
    def test_a_reload_that_needs_too_much_is_refused(self):
        url = Receiver().url
        for limit in (with_threads(60), with_descriptors(200)):
            self.pipeline({"api": {"type": "http", "url": url, "concurrency": 1}}, workers=1)
            process = self.enterContext(
                subprocess.Popen(
                    [*limit, PROGRAM, "run", self.file], stderr=subprocess.PIPE, text=True
                )
            )
            self.addCleanup(process.kill)
            next(line for line in process.stderr if " assigned " in line)
            self.pipeline({"api": {"type": "http", "url": url, "concurrency": 100}}, workers=1)
            process.send_signal(signal.SIGHUP)
            answer = next(line for line in process.stderr if "reloaded" in line)
            self.assertRegex(answer, "not reloaded: .*RLIMIT_N" + REMEDY)
            self.produce(numbered(0, 4))
            self.await_commits()
            process.terminate()
            self.assertEqual(process.wait(60), 0)

    def assert_stops_without_descriptors(self, sinks=FILE, **more):
        """Only a record with a number above 1 needs a new one."""
        self.pipeline(sinks, retry={"attempts": 1}, **more)
        self.produce([b"{", *numbered(0, 2)])
        member = self.member()
        self.await_commits()
        resource.prlimit(member.process.pid, resource.RLIMIT_NOFILE, (8, 8))
        self.produce(numbered(2, 3))
        eventually(lambda: member.process.poll() is not None or self.group.committed() > 3)
        self.assertEqual((member.process.poll(), self.group.committed()), (1, 3), member.log)
        self.assertRegex(member.log, r"RLIMIT_NOFILE \(ulimit -n\) is 8" + REMEDY)
        self.assertEqual(len(self.consume(self.dlq)), 1)

    def test_a_script_finds_no_descriptor(self):
        (self.folder / "late.lua").write_text("return {}")
        self.assert_stops_without_descriptors(script="if value.n > 1 then require('late') end")

    def test_a_sink_finds_no_descriptor(self):
        service = {"type": "http", "url": Receiver().url, "when": "value.n > 1"}
        self.assert_stops_without_descriptors({"api": service})

    def test_a_look_up_finds_no_descriptor(self):
        step = {"when": "value.n > 1", "http": {"url": Receiver().url, "into": "value.found"}}
        self.assert_stops_without_descriptors(transforms=[step])
