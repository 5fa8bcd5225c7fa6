"""Many pipelines in one process."""

import json
import os
import resource
import socket
import subprocess

from ..services.machine import free_port
from .folders import FolderRig
from .rig import BROKERS, PROGRAM, eventually, fetch, numbered


class Running(FolderRig):
    def test_a_signal_starts_stops_reloads_and_restarts_only_what_has_changed(self):
        (self.team / "step.lua").write_text("return function(record) end")
        for name in "same", "gone", "regrouped", "renamed", "spoilt":
            self.add(name)
        self.add("scripted", transforms=[{"lua": "step.lua"}])
        (self.team / "same.test.yaml").write_text("tests: []")
        (self.team / ".hidden.yaml").write_text("{")
        self.run_folder()
        self.produce(numbered(0, 10))
        self.await_conditions()
        for name in self.overview():
            self.await_written(name, 10)
        self.assertEqual(self.send_hup(), "6 unchanged")

        (self.team / "gone.yaml").unlink()
        (self.team / "renamed.yaml").rename(self.team / "new-name.yml")
        (self.team / "spoilt.yaml").write_text("include: common.yaml\nsinks: [")
        (self.team / "step.lua").write_text("return function(record) record.value.seen = true end")
        self.add("regrouped", source={"commit_interval": "50ms"})
        self.add("new")
        self.assertEqual(
            self.send_hup(),
            "2 to start, 1 to reload, 1 to restart, 1 unchanged, 1 refused, 2 removed",
        )
        eventually(lambda: "reloaded, with 1 step and 1 sink" in self.lines_of("scripted"))
        self.produce(numbered(10, 20))
        for name in "same", "regrouped", "renamed", "spoilt", "scripted", "new":
            self.await_written(name, 20)
        self.await_written("gone", 10)
        self.assertEqual(self.group_of("gone").committed(), 10)
        self.assertEqual((self.folder / "scripted.jsonl").read_text().count("seen"), 10)
        self.assertIn(
            "restarting, for the change of source.commit_interval", self.lines_of("regrouped")
        )
        self.assertRegex(str(self.lines_of("spoilt")), r"spoilt.yaml:\d.*runs on as it was")
        self.assertEqual(str(self.lines_of("same")).count("assigned"), 1)
        self.assertNotRegex(str(self.lines_of("same")), "reload|stop")
        self.assertNotIn("gone", self.overview())
        self.assertEqual(self.host.stop(), 0)

    def test_a_shared_file_or_a_secret_that_changes_is_a_change(self):
        (self.folder / "suffix").write_text("first\n")
        self.add("secret", sinks={"out": {"type": "file", "path": "../${file:../suffix}.jsonl"}})
        self.add("other")
        self.run_folder()
        self.await_conditions()
        (self.folder / "suffix").write_text("second\n")
        self.assertEqual(self.send_hup(), "1 to reload, 1 unchanged")
        common = json.loads((self.team / "common.yaml").read_text())
        (self.team / "common.yaml").write_text(json.dumps(common | {"workers": 1}))
        self.assertEqual(self.send_hup(), "2 to reload")
        self.team.rename(self.folder / "away")
        self.assertIn("run on as they were", self.send_hup())
        (self.folder / "away").rename(self.team)
        self.produce(numbered(0, 4))
        self.await_written("other", 4)

    def test_each_kind_of_failure_stops_one_pipeline_alone(self):
        self.sql("CREATE TABLE t (n int CHECK (n < 3))")
        self.add("well")
        self.add("invalid", sinks={"out": {"type": "fil"}})
        self.add("failing", sinks={"db": self.table()}, dead_letter={"enabled": False})
        self.add("halted", "reject('no')", dead_letter={"stop_after": 12})
        self.add("runaway", "while true do end", workers=4, dead_letter={"stop_after": "never"})
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        self.add("stuck", sinks={"api": {"type": "http", "url": url}}, limits={"shutdown": "1s"})
        self.run_folder()
        self.produce(numbered(0, 30))
        self.await_written("well", 30)
        eventually(lambda: self.overview()["failing"]["restarts"] >= 2)
        eventually(lambda: self.overview()["halted"]["condition"] == "stopped")
        found = self.overview()
        self.assertEqual(list(found)[:2], ["halted", "invalid"])
        self.assertIn("in a row failed", found["halted"]["problem"])
        self.assertEqual(found["halted"]["restarts"], 0)
        self.assertRegex(
            found["invalid"]["problem"], r'invalid.yaml:\d+:\d+: .*did you mean "file"'
        )
        self.assertEqual(
            [line for line in self.lines_of("failing") if line.startswith("restarting")][:2],
            ["restarting in 1s", "restarting in 2s"],
        )
        self.assertEqual(fetch(self.admin + "/healthz")[0], 200)
        status, reasons = fetch(self.admin + "/readyz")
        self.assertEqual((status, "invalid: " in reasons, "well: " in reasons), (503, True, False))
        self.assertEqual(fetch(self.admin + "/pipelines/well/readyz"), (200, "ok\n"))
        self.assertEqual(fetch(self.admin + "/pipelines/nobody/status")[0], 404)
        metrics = fetch(self.admin + "/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        self.assertIn('penstock_stopped{pipeline="invalid",group=""} 1', metrics)

        self.sql("ALTER TABLE t DROP CONSTRAINT t_n_check")
        eventually(lambda: self.rows() == list(range(30)))
        self.add("invalid")
        self.add("halted")
        for name in "runaway", "stuck":
            (self.team / f"{name}.yaml").unlink()
        self.send_hup()
        self.await_conditions()
        self.await_written("invalid", 30)
        self.produce(numbered(30, 40))
        self.await_written("well", 40)
        self.assertEqual(self.host.stop(), 0)

    def test_a_slow_stop_holds_up_only_its_successor(self):
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        sinks = {"api": {"type": "http", "url": f"http://127.0.0.1:{silent.getsockname()[1]}/"}}
        self.add("old", sinks=sinks, limits={"shutdown": "5m"})
        self.run_folder()
        self.produce(numbered(0, 1))
        silent.settimeout(90)
        request = self.enterContext(silent.accept()[0])
        (self.team / "old.yaml").unlink()
        self.add("new", source={"group": f"{self.name}-old"})
        self.send_hup()
        self.add("other")
        self.send_hup()
        self.await_written("other", 1)
        self.await_conditions(old="stopping", new="starting")
        self.assertEqual(
            self.lines_of("new"), [f"waiting for the pipeline of {self.team}/old.yaml to stop"]
        )
        request.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
        self.await_conditions()
        self.assertEqual((self.group_of("old").lag(), self.written("new.jsonl")), (0, []))

    def test_restarts_leave_no_thread_or_descriptor_behind(self):
        def resources():
            return [
                len(os.listdir(f"/proc/{self.host.process.pid}/{kind}")) for kind in ("task", "fd")
            ]

        self.add("steady")
        self.run_folder()
        self.produce(numbered(0, 4))
        self.await_written("steady", 4)
        eventually(lambda: self.overview()["steady"]["lag"] == 0)
        before = resources()
        self.sql("CREATE TABLE t (n int)")
        for round_number in range(1, 5):
            sinks = {"db": self.table(delivery="exactly_once")}
            self.add("changing", source={"commit_interval": f"{round_number}0ms"}, sinks=sinks)
            self.send_hup()
            eventually(lambda n=round_number: str(self.lines_of("changing")).count("assigned") == n)
        eventually(lambda: self.rows() == list(range(4)))
        (self.team / "changing.yaml").unlink()
        self.send_hup()
        # The pipeline that stays may have connected to another broker meanwhile.
        eventually(
            lambda: all(now <= old + 4 for now, old in zip(resources(), before, strict=True))
        )

    def test_two_files_with_one_group_never_both_run(self):
        same = {"group": f"{self.name}-first"}
        self.add("first")
        self.add("third")
        self.run_folder()
        self.await_conditions()
        self.add("copy", source=same | {"brokers": BROKERS.replace("127.0.0.1", "localhost")})
        self.add("third", source=same)
        self.assertEqual(self.send_hup(), "1 unchanged, 2 refused")
        self.await_conditions(copy="stopped")
        self.assertRegex(
            self.overview()["copy"]["problem"], r"copy.yaml:\d+.*first.yaml has the group"
        )
        self.produce(numbered(0, 10))
        self.await_written("first", 10)
        self.await_written("third", 10)
        self.assertEqual(self.host.stop(), 0)
        self.assertIn("no pipeline can start", self.penstock("run", status=2))

    def test_one_group_on_clusters_that_do_not_answer_is_refused(self):
        for name in "ab":
            self.add(name, source={"group": "same", "brokers": f"127.0.0.1:{free_port()}"})
        self.assertIn("does not answer whether that is on another", self.penstock("run", status=2))

    def test_until_end_and_its_exit_status(self):
        self.produce(numbered(0, 6))
        for name in "a", "b":
            self.add(name, log={"format": "json"})
        log = self.end(
            self.start("run", "team/a.yaml", "team/b.yaml", "team/common.yaml", "--until-end")
        )
        self.assertEqual(
            {json.loads(line).get("pipeline") for line in log.splitlines()}, {"a", "b", None}
        )
        self.assertEqual([self.written(f"{name}.jsonl") for name in "ab"], [list(range(6))] * 2)
        self.add("c", "reject('no')", dead_letter={"enabled": False})
        self.penstock("run", "--until-end", status=1)
        self.add("c", sinks={})
        self.add("d")
        self.penstock("run", "--until-end", status=2)
        self.await_written("d", 6)

    def test_without_a_shared_port_each_has_its_own(self):
        ports = {name: f"127.0.0.1:{free_port()}" for name in "ab"}
        for name, port in ports.items():
            self.add(name, admin={"listen": port})
        self.start("run", "team")
        for name, port in ports.items():
            eventually(
                lambda port=port: (
                    subprocess.call(
                        [PROGRAM, "health", port, "--ready"],
                        stderr=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                    )
                    == 0
                )
            )
            self.assertEqual(json.loads(fetch(f"http://{port}/status")[1])["pipeline"], name)

    def test_what_keeps_the_process_from_starting_is_named(self):
        (self.folder / "empty").mkdir()
        self.assertIn("there is no pipeline in empty", self.end(self.start("run", "empty"), 2))
        for number in range(8):
            self.add(f"p{number}")
        self.assertIn("--admin", self.penstock("run", "--admin", "nonsense", status=2))
        few = self.start(
            "run", "team", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        )
        self.assertIn("ulimit -n", self.end(few, 1))

    def test_systemd_hears_of_all_pipelines(self):
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        listener.bind(str(self.folder / "notify"))
        listener.settimeout(90)
        self.variables = {"NOTIFY_SOCKET": str(self.folder / "notify")}
        self.add("well")
        self.add("invalid", sinks={})
        process = self.start("run", "team")

        def await_told(start, end=""):
            while not (
                (told := listener.recv(4096).decode()).startswith(start) and told.endswith(end)
            ):
                pass

        await_told("READY=1")
        await_told("STATUS=running 1 of 2 pipelines; invalid: team/invalid.yaml:", "\nWATCHDOG=1")
        process.terminate()
        await_told("STOPPING=1")
        self.end(process)


class Commands(FolderRig):
    def states(self, *flags, status):
        report = self.report("status", *flags, status=status)
        return [(each["pipeline"], each["state"]) for each in report["pipelines"]]

    def test_status_sees_rejections_that_are_not_committed_yet(self):
        self.produce(numbered(0, 40))
        self.add("all_bad", "reject('no')", source={"commit_interval": "10m"})
        self.run_folder()
        eventually(lambda: self.overview()["all_bad"]["dead_letters"] == 40)
        self.assertEqual(self.states("--interval", "0", status=1), [("all_bad", "rejecting")])
        self.assertEqual(self.group_of("all_bad").lag(), 40)

    def test_status_tells_the_states_apart(self):
        self.produce(numbered(0, 40), timestamp=1_000_000)
        self.add("well")
        self.add("some_bad", "if value.n % 10 == 9 then reject('no') end")
        self.add("all_bad", "reject('no')")
        self.add("down", sinks={"api": {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"}})
        self.run_folder()
        self.await_conditions(all_bad="rejecting", down="outage")
        eventually(
            lambda: all(self.group_of(name).lag() == 0 for name in ("well", "some_bad", "all_bad"))
        )
        self.add("unstarted")
        self.assertEqual(
            self.states("--interval", "1s", status=1),
            [
                ("all_bad", "rejecting"),
                ("unstarted", "stopped"),
                ("down", "stalled"),
                ("some_bad", "running"),
                ("well", "running"),
            ],
        )
        good = ["team/well.yaml", "team/some_bad.yaml", "--interval", "0"]
        self.assertRegex(
            self.end(self.start("status", *good)), r"some_bad +running +1 +0 +- +- +4\n"
        )
        said = self.end(self.start("status", *good, "--max-dead-letters", "3"), 1)
        self.assertIn("some_bad: 4 dead letters pending, above --max-dead-letters 3", said)

        watch = self.start(
            "status", "team/all_bad.yaml", "--watch", "--json", "--interval", "200ms"
        )
        self.assertFalse(json.loads(watch.stdout.readline())["ok"])
        self.end(self.start("dlq", "discard", "team/all_bad.yaml", "--execute"))
        eventually(lambda: json.loads(watch.stdout.readline())["ok"])

        self.add("invalid", sinks={})
        self.add("far", source={"topics": f"{self.topic}-missing"})
        self.assertEqual(
            self.states("--interval", "0", status=2)[:2],
            [("invalid", "invalid"), ("far", "unknown")],
        )

    def test_each_command_takes_a_folder_and_finds_what_files_share(self):
        self.produce(numbered(0, 2))
        port = f"127.0.0.1:{free_port()}"
        self.add("a", admin={"listen": port})
        self.add("b")
        case = {
            "name": "passes",
            "input": {"value": {"n": 1}},
            "expect": {"sinks": {"out": [{"n": 1}]}},
        }
        (self.team / "a.test.yaml").write_text(json.dumps({"tests": [case]}))
        self.assertEqual(
            [each["file"] for each in self.report("validate")["files"]],
            ["team/a.yaml", "team/b.yaml"],
        )
        self.assertEqual(
            self.penstock("test"), "team/a.yaml: 1 test passed\nteam/b.yaml: no test cases\n"
        )
        self.assertTrue(self.report("check")["ok"])
        self.penstock("lag", "--json", "--max-lag", "1", status=1)
        self.assertEqual([json.loads(line)["lag"] for line in self.out.splitlines()], [2, 2])

        self.add("c", source={"group": f"{self.name}-b"})
        self.add("d", admin={"listen": port.replace("127.0.0.1", "0.0.0.0")})
        self.add("elsewhere", source={"group": f"{self.name}-b", "brokers": "127.0.0.1:1"})
        said = self.penstock("validate")
        self.assertNotRegex(said, "elsewhere.yaml(:.*warning| has)")
        (self.team / "elsewhere.yaml").unlink()
        for said in (
            self.penstock("validate"),
            self.penstock("test"),
            self.penstock("lag", "--interval", "0"),
            self.penstock("check", status=1),
        ):
            self.assertRegex(said, r"team/c.yaml:\d+:\d+: .*team/b.yaml has the group")
            self.assertRegex(said, rf"team/d.yaml:\d+:\d+: .*team/a.yaml listens on {port} too")
        self.assertEqual(
            {state for _, state in self.states("--interval", "0", status=2)}, {"conflict"}
        )


class Includes(FolderRig):
    def write(self, name, text):
        (self.team / name).parent.mkdir(exist_ok=True)
        (self.team / name).write_bytes(text.encode())

    def test_keys_are_merged_and_paths_start_at_their_own_file(self):
        self.write("shared/tag", "abc\n")
        self.write(
            "shared/tag.lua", "return function(record, params) record.value.tag = params.tag end"
        )
        self.write(
            "shared/first.yaml",
            "\ufeffsinks:\r\n  out: {type: stdout, body: '1'}\r\nworkers: 0\r\n",
        )
        self.write(
            "shared/second.yaml",
            "include: ../common.yaml\nworkers: 1\nsinks: {out: {body: '2'}}\ntransforms: [{lua: tag.lua, params: {tag: '${file:tag}'}}]",
        )
        self.write(
            "a.yaml",
            "include: [shared/first.yaml, shared/second.yaml]\nsource: {group: g}\nsinks:\n  out:\n    body: '{include = value.tag}'\n",
        )
        self.write("in.jsonl", "{}")
        said = self.end(self.start("preview", "team/a.yaml", "--input", "team/in.jsonl"))
        self.assertIn('out: {"include":"abc"}', said)
        self.assertEqual(self.penstock("validate"), "team/a.yaml: valid, with 1 step and 1 sink\n")

    def test_an_error_names_the_file_and_line_that_have_it(self):
        for shared, error in {
            "sinks: {out: {type: stdout}}\nretry:\n  atempts: 3": r'shared/x.yaml:3:3: unknown key "atempts"',
            "sinks: [": r"shared/x.yaml:\d+:\d+: not valid YAML",
            "- a": r"shared/x.yaml:1:1: an included file needs",
            "\ninclude: none.yaml": r"shared/x.yaml:2:1: .*shared/none.yaml",
            "include: {a: b}": r'shared/x.yaml:1:1: "include" takes the path',
            "include: ../a.yaml": r"shared/x.yaml:1:1: team/a.yaml includes itself",
        }.items():
            self.write("shared/x.yaml", shared)
            self.write("a.yaml", "include: [common.yaml, shared/x.yaml]\nsource: {group: g}")
            self.assertRegex(self.penstock("validate", status=2), error)

    def test_a_whole_pipeline_that_is_included_never_runs_by_itself(self):
        self.add("base")
        for text, status in ("include: base.yaml\nname: a", 0), ("include: base.yaml\nname: [", 2):
            self.write("a.yaml", text)
            files = self.report("validate", status=status)["files"]
            self.assertEqual([each["file"] for each in files], ["team/a.yaml"])

    def test_a_file_with_an_error_hides_no_other_pipeline(self):
        self.add("orders")
        self.write("refunds.yaml", "include: shared/orders.yaml\nname: [")
        files = self.report("validate", status=2)["files"]
        self.assertEqual([each["valid"] for each in files], [True, False])
