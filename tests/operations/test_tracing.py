"""Seeing what becomes of a record: `preview --trace`, `tap`, `check` and `test --update`."""

import json
import time

from ..services.clients import Load
from ..services.machine import free_port
from ..services.network import Receiver
from .rig import ADMIN, BROKERS, Rig, numbered

ORDER = {
    "id": 1,
    "total": 5,
    "email": "a@b.c",
    "coupon": None,
    "items": [{"sku": "A"}, {"sku": "B"}],
}


class Trace(Rig):
    def preview(self, text, *flags, status=0):
        (self.folder / "in.json").write_bytes(text.encode())
        return self.penstock("preview", "--input", "in.json", *flags, status=status)

    def shop(self):
        steps = [
            {"name": "rename", "rename": {"value.id": "value.order_id"}},
            {"name": "hide", "use": "mask", "params": {"fields": ["value.emial"]}},
            {"name": "never", "when": "false", "remove": ["value.total"]},
            {"name": "forget", "remove": ["value.email"]},
        ]
        columns = {"id": "value.order_id", "total": "value.totl", "email": "value.email"}
        columns |= {"coupon": "value.coupon", "big": "value.total > 9 or nil"}
        lines = [{"name": "lines", "use": "split", "params": {"field": "value.items"}}]
        sinks = {
            "db": self.table(columns=columns),
            "items": {"type": "stdout", "transforms": lines},
            "none": {"type": "stdout", "when": "false"},
        }
        self.pipeline(sinks, transforms=steps)

    def test_each_step_and_each_missing_column_is_explained(self):
        self.shop()
        said = self.preview(json.dumps(ORDER), "--trace")
        for part in (
            '  input: {"value":{"id": 1,',
            '  step "rename":\n    - value.id: 1\n    + value.order_id: 1\n',
            '  step "hide": no change\n    ! value.emial is missing; did you mean "email"?\n',
            '  step "never": does not apply\n',
            '  step "lines" of sink "items": 2 records of 1\n',
            '    part 2: + value.sku: "B"\n',
            '  sink "none": its "when" does not hold\n',
            '  sink "db":\n    id: 1\n',
            '    total: nil, since value.totl is missing; did you mean "total"?\n',
            '    email: nil, since value.email was removed by step "forget"\n',
            "    coupon: null, since value.coupon is null in the input\n",
            "    big: nil, since value.total > 9 or nil gives no value\n",
        ):
            self.assertIn(part, said)
        self.preview(json.dumps(ORDER), "--trace", "--json")
        traced = json.loads(self.out)
        self.assertEqual(traced.pop("input"), {"value": ORDER})
        self.assertEqual(
            traced.pop("steps")[0]["changes"][1], {"part": "", "path": "value.order_id", "after": 1}
        )
        self.assertEqual(list(traced["sinks"][0]["missing"]), ["total", "email", "coupon", "big"])
        for sink in traced["sinks"]:
            del sink["missing"]
        self.preview(json.dumps(ORDER), "--json")
        self.assertEqual(json.loads(self.out), traced)

    def test_records_that_fail_are_dropped_or_are_hostile(self):
        self.variables = {"API_TOKEN": "hunter22"}
        script = """return function(record, params)
          local value = record.value
          if value.n == 1 then reject("too small") end
          if value.n == 2 then return false end
          value.token = params.token
        end"""
        self.pipeline(
            transforms=[{"name": "s", "script": script, "params": {"token": "${API_TOKEN}"}}]
        )
        said = self.preview(
            '{"n":1}\n{"n":2}\n{oops\n{"\\u001b[2J":12345678901234567890.10}', "--trace"
        )
        self.assertIn(
            'step "s": nothing comes out\n  dead letter: script_error in step "s": too small', said
        )
        self.assertIn('step "s": nothing comes out\n  dropped by a step', said)
        self.assertIn("input, which cannot be decoded: {oops", said)
        self.assertIn('+ value.token: "***"', said)
        self.assertIn(r"\x1b[2J: 12345678901234567890.10", said.lower().replace("[2j", "[2J"))
        self.assertNotRegex(said, "hunter22|\x1b")

    def test_a_dropped_part_is_named_and_a_null_is_followed_to_its_origin(self):
        steps = [
            {"use": "split", "params": {"field": "value.l", "into": "value.e"}},
            {"filter": "value.e == 1"},
            {"rename": {"value.a": "value.b"}},
        ]
        self.pipeline({"db": self.table(columns={"b": "value.b"})}, transforms=steps)
        said = self.preview('{"l": [1, 2], "a": null}', "--trace")
        self.assertIn("1 record of 2\n    part 2: does not come out\n", said)
        self.assertIn(
            "b: null, since value.a is null in the input\n  1 part dropped by a step", said
        )

    def test_a_large_split_is_cut_short(self):
        self.pipeline(transforms=[{"use": "split"}])
        said = self.preview(json.dumps(list(range(5000))), "--trace")
        self.assertIn("5,000 records of 1", said)
        self.assertLess(len(said.splitlines()), 300)

    def test_indented_json_gives_the_same_records_as_lines(self):
        self.pipeline()
        records = [{"n": 1, "s": 'a "} [\\', "x": [[], {}]}, {"n": 2}]
        lines = "\n".join(json.dumps(each, separators=",:") for each in records)
        expected = self.preview(lines)
        for text in (
            json.dumps(records, indent=2),
            "\ufeff" + json.dumps(records, indent="\t").replace("\n", "\r\n") + "\r\n\r\n",
            "\n".join(json.dumps(each, indent=2) for each in records),
            "[" + lines.replace("\n", ",\n") + "]",
        ):
            self.assertEqual(self.preview(text), expected)
        self.assertIn(
            "only line is an array, which is one record", self.preview(json.dumps(records))
        )
        self.assertIn("ends within a record", self.preview('{\n  "n": 1,\n', status=2))
        self.assertRegex(self.preview('{"n":1,\n{"n":2}'), r'(?s)invalid_json.*out: {"n":2}')
        (self.folder / "in.json").write_text(json.dumps(records, indent=2))
        self.assertEqual(self.report("demo", "--input", "in.json")["delivered"], {"out": 2})

    def test_check_warns_of_what_is_nil_in_every_sampled_record(self):
        self.sql("CREATE TABLE t (id int, total int, email text, coupon text, big bool)")
        self.shop()
        self.produce([ORDER, ORDER | {"coupon": "X", "total": 10}])
        warnings = [
            each["message"]
            for each in self.report("check")["findings"]
            if each["part"] == "records" and each["result"] == "warning"
        ]
        self.assertEqual(len(warnings), 3, warnings)
        for pattern in (
            r'orders.yaml:\d+:\d+: value.emial in step "hide" has no value in the 2 .*"email"\?',
            r'column "total" of sink "db" has no value .*did you mean "total"\?',
            r'column "email" of sink "db" has no value .*removed by step "forget"',
        ):
            self.assertRegex("\n".join(warnings), pattern)

    def test_check_samples_each_topic(self):
        for name in "abcde":
            self.create_topic(f"{self.name}_{name}")
            self.produce(numbered(0, 60), f"{self.name}_{name}")
            if name != "a":
                self.sql(f"CREATE TABLE {self.name}_{name} (n int)")
        self.create_topic(f"{self.name}_quiet")
        self.pipeline({"db": self.table("{{ topic }}")}, source={"topics": f"^{self.name}_.*"})
        said = self.penstock("check", status=1)
        self.assertRegex(said, rf"failure .*{self.name}_a.* does not exist")
        self.assertIn(f"there is no record to try in {self.name}_quiet", said)

    def test_the_demo_says_where_a_kafka_sink_has_written(self):
        self.pipeline({"relay": {"type": "kafka", "topic": "other"}})
        (self.folder / "in.json").write_text("{}")
        said = self.penstock("demo", "--input", "in.json")
        self.assertIn("to relay, on the embedded broker; your cluster got nothing", said)

    def test_a_no_break_space_is_named(self):
        good = "source:\n  brokers: b\n  topics: [t]\n  group: g\nsinks:\n  out: {type: stdout}\n"
        for right, wrong in (
            ("group: ", "group:\xa0"),
            ("  topics", "\xa0 topics"),
            ("sinks:", "sinks:\xa0"),
            ("type: ", "type:\u202f"),
        ):
            self.file.write_text(good.replace(right, wrong))
            self.assertRegex(
                self.penstock("validate", status=2),
                r"orders.yaml:\d+:\d+: here is .*no-break space",
            )
        self.file.write_text(good + "name: 'a:\xa0b'")
        self.assertNotIn("no-break", self.penstock("validate"))


class Choosing(Rig):
    def chosen(self, *flags):
        self.said = self.penstock("preview", "--json", *flags)
        return [json.loads(line)["sinks"][0]["data"]["n"] for line in self.out.splitlines()]

    def test_by_partition_offset_key_and_condition(self):
        service = Receiver(answer=b"{}")
        self.pipeline(
            transforms=[{"http": {"url": service.url + "{{ value.n }}", "into": "value.x"}}]
        )
        self.produce([*numbered(0, 400), b"{oops"])
        self.assertEqual(self.chosen("--key", "k7"), [7])
        self.assertEqual(self.chosen("--partition", "1", "--offset", "3"), [7])
        self.assertEqual(self.chosen("--partition", "1", "--offset", "3", "-n", "2"), [7, 9])
        self.assertEqual(
            self.chosen("--partition", "1", "--where", "value.n < 9", "-n", "2"), [5, 7]
        )
        self.assertEqual(
            self.chosen("--where", "value.n % 150 == 0", "--from", "earliest"), [0, 150, 300]
        )
        self.assertEqual(len(service.bodies), 9)
        self.assertEqual(self.chosen("--key", "k7", "--search", "10"), [])
        self.assertIn("found 0 records among up to 10 of each partition", self.said)
        self.assertIn("invalid_json", self.penstock("preview", "--key", "k400"))
        self.assertIn(
            "--offset needs one partition", self.penstock("preview", "--offset", "1", status=2)
        )
        self.assertIn("leave nothing", self.penstock("preview", "--partition", "9", status=2))
        self.assertRegex(
            self.penstock("preview", "--where", "vlaue.n == 1", status=2), '--where: .*"value"'
        )

    def test_a_key_is_compared_as_it_is_decoded(self):
        self.pipeline(source={"key_format": "json"})
        self.send([("o-1", {"n": 1}), ({"id": 2}, {"n": 2}), (3, {"n": 3})])
        self.assertEqual(
            [self.chosen("--key", key) for key in ("o-1", '{"id": 2}', "3")], [[1], [2], [3]]
        )


class Tap(Rig):
    def tap(self, *flags):
        process = self.start("tap", self.file.name, *flags)
        self.assertIn("following", process.stderr.readline())
        return process

    def test_it_shows_new_records_and_leaves_the_group_alone(self):
        self.pipeline(script="value.double = value.n * 2")
        self.produce(numbered(0, 20))
        process = self.tap("--where", "value.n % 10 == 5", "-n", "2")
        self.produce(numbered(20, 40))
        said = self.end(process)
        self.assertEqual(
            [line for line in said.splitlines() if "+ " in line],
            [f"    + value.double: {n}" for n in (50, 70)],
        )
        self.assertNotIn(
            self.name, [each.group_id for each in ADMIN.list_consumer_groups().result().valid]
        )
        self.assertEqual((self.group.commits(), self.written()), ([], []))

    def test_it_keeps_to_its_rate_and_stays_live(self):
        self.pipeline()
        began = time.monotonic()
        process = self.tap("--rate", "2", "-n", "6", "--json", "--brief")
        load = Load(BROKERS, self.topic, 500, lambda n: (str(n), json.dumps({"n": n})))
        self.addCleanup(load.stop)
        self.assertIn("to stay within --rate", self.end(process))
        self.assertGreater(time.monotonic() - began, 2)
        shown = [json.loads(line)["sinks"][0]["data"]["n"] for line in self.out.splitlines()]
        self.assertEqual(len(shown), 6)
        self.assertGreater(shown[-1], 100)

    def test_it_ends_when_its_reader_leaves(self):
        self.pipeline()
        process = self.tap()
        process.stdout.close()
        self.produce(numbered(0, 1))
        self.assertEqual(process.wait(60), 0)

    def test_it_sends_no_post_unasked(self):
        look_up = {"url": f"http://127.0.0.1:{free_port()}/", "method": "POST", "into": "value.x"}
        self.pipeline(transforms=[{"http": look_up}])
        self.assertIn("--send-look-ups", self.penstock("tap", status=2))


CASES = """\
# Kept by hand.
tests:
  - name: passes
    input: {value: {n: 1}}
    expect: {sinks: {out: [{n: 1, double: 2}]}}   # stays as it is

  - name: in a block
    expect:
      sinks:
        out:
          - {n: 2}

    # about the input
    input:
      value: {n: 2, text: "${x", number: "12"}
  - name: in braces
    input: {value: {n: 3}}
    expect: {dropped: true}  # was "}"
  - {name: "all in braces", input: {value: {n: 0}}, expect: {sinks: {gone: []}}}
  - name: without any
    input:
      value: {n: -1}
""".replace("${x", "$${x")


class Update(Rig):
    def setUp(self):
        super().setUp()
        self.cases = self.folder / "orders.test.yaml"
        self.pipeline(
            script="if value.n == 0 then return false elseif value.n < 0 then reject('no') end value.double = value.n * 2"
        )

    def test_only_the_outdated_expectations_change(self):
        expected = (
            CASES.replace(
                "        out:\n          - {n: 2}",
                '        out: [{n: 2, text: "$${x", number: "12", double: 4}]',
            )
            .replace("{dropped: true}", "{sinks: {out: [{n: 3, double: 6}]}}")
            .replace("{sinks: {gone: []}}", "{dropped: true}")
            + "    expect:\n      dead_letter: script_error\n"
        )
        for start, line_end in ("", "\n"), ("\ufeff", "\r\n"):
            self.cases.write_bytes((start + CASES.replace("\n", line_end)).encode())
            self.cases.chmod(0o640)
            said = self.penstock("test", "--update")
            self.assertEqual(
                self.cases.read_bytes().decode(), start + expected.replace("\n", line_end)
            )
            self.assertEqual(self.cases.stat().st_mode & 0o777, 0o640)
            self.assertIn(
                'updated: in braces\n-    expect: {dropped: true}  # was "}"\n+    expect: {sinks',
                said,
            )
            self.assertIn("5 tests passed", said)
            self.assertEqual(self.penstock("test", "--update"), "orders.yaml: 5 tests passed\n")

    def test_json_and_addresses(self):
        self.pipeline({"api": {"type": "http", "url": "http://shop.example/{{ value.n }}"}})
        expect = {"to": {"api": [{"url": "/1"}]}, "sinks": {"api": []}}
        tests = [{"name": str(n), "input": {"value": {"n": n}}, "expect": expect} for n in (1, 2)]
        self.cases.write_text(
            json.dumps({"tests": [*tests, {"name": "new", "input": {"value": 1}}]}, indent=1)
        )
        self.assertEqual(self.report("test", "--update")["passed"], 3)
        first, second, _ = json.loads(self.cases.read_text())["tests"]
        self.assertEqual(first["expect"], expect | {"sinks": {"api": [{"n": 1}]}})
        self.assertEqual(second["expect"]["to"], {"api": [{"url": "http://shop.example/2"}]})

    def test_what_cannot_be_written_leaves_the_file_alone(self):
        shared = "tests:\n- {name: a, input: {value: {n: 1}}, expect: &e {dropped: true}}\n"
        shared += "- {name: b, input: {value: {n: 0}}, expect: *e}\n"
        for text in shared, 'tests:\n- name: a\n  input:\n    value: |+\n      {"n": 1}\n\n':
            self.cases.write_text(text)
            self.assertIn("cannot be updated safely", self.penstock("test", "--update", status=2))
            self.assertEqual(self.cases.read_text(), text)
        self.variables = {"API_TOKEN": "hunter22"}
        self.pipeline(
            transforms=[{"set": {"value.t": "params.t"}, "params": {"t": "${API_TOKEN}"}}]
        )
        self.cases.write_text("tests: [{name: a, input: {value: {}}, expect: {dropped: true}}]")
        self.assertIn("its result has a secret", self.penstock("test", "--update", status=1))
        self.assertNotIn("hunter22", self.cases.read_text())
