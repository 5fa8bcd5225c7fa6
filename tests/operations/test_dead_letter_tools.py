"""Looking into dead letters: their causes, `dlq show`, the dry run and `dlq discard`."""

import json

from ..services.machine import free_port
from ..services.network import Receiver
from .rig import FILE, Rig, eventually, numbered

ENDLESS = {"stop_after": "never"}


class Causes(Rig):
    def causes(self, *flags):
        return [
            (each["about"], each["letters"]) for each in self.report("dlq list", *flags)["causes"]
        ]

    def test_columns_are_told_apart(self):
        self.sql("CREATE TABLE t (a int, b int, c int)")
        self.produce(
            {column: f"column x{n} "}
            for column, count in zip("abc", (300, 101, 100), strict=True)
            for n in range(count)
        )
        self.pipeline({"db": self.table()}, dead_letter=ENDLESS)
        self.catch_up()
        self.assertEqual(self.causes(), [("column a", 300), ("column b", 101), ("column c", 100)])
        self.assertEqual(self.causes("--message", "column b"), [("column b", 101)])
        self.assertRegex(self.penstock("dlq list"), r"postgres_22P02 +sink +db +column a +300")

    def test_fields_and_constraints_are_told_apart(self):
        self.sql(
            "CREATE TABLE t (n int CONSTRAINT small CHECK (n < 5) CONSTRAINT even CHECK (n % 2 = 0))"
        )
        cast = {
            "use": "cast",
            "params": {"fields": {"value.n": "integer", "value.l[*]": "integer"}},
        }
        self.pipeline({"db": self.table()}, transforms=[cast])
        self.produce(
            [{"n": "x"}] * 4
            + [{"l": [1] * n + ["y"]} for n in range(3)]
            + [{"n": 6}, {"n": 8}, {"n": 1}]
        )
        self.catch_up()
        self.assertEqual(
            self.causes(),
            [("value.n", 4), ("value.l[*]", 3), ("constraint small", 2), ("constraint even", 1)],
        )


class Show(Rig):
    def test_the_record_and_its_trace_through_the_file_of_today(self):
        self.pipeline(script="if value.n > 0 then reject('too large') end")
        self.assertIn("no dead letter matches", self.penstock("dlq show", status=1))
        self.produce([*numbered(0, 3), b"\x1b[2J\xff"], headers={"trace": "t-1"})
        self.catch_up()
        self.pipeline(script="value.n = value.n + 10")
        said = self.penstock("dlq show", "--record", f"{self.topic}-1-0")
        for part in (
            ", pending\n",
            "error: script_error: too large",
            "key: k1",
            "header: trace=t-1",
            'value: {"n": 1}',
            "+ value.n: 11",
        ):
            self.assertIn(part, said)
        self.assertNotIn("\x1b", self.penstock("dlq show", "--stage", "decode"))
        self.penstock("dlq show", "--message", "too large", "-n", "5", "--json")
        shown = [json.loads(line) for line in self.out.splitlines()]
        self.assertEqual(sorted(each["trace"]["sinks"][0]["data"]["n"] for each in shown), [11, 12])
        self.assertTrue(shown[0]["letter"]["pending"])

    def test_neither_it_nor_a_dry_run_sends_a_post_unasked(self):
        self.pipeline(script="reject('no')")
        self.produce(numbered(0, 1))
        self.catch_up()
        service = Receiver(answer=b"{}")
        self.pipeline(
            transforms=[{"http": {"url": service.url, "method": "POST", "into": "value.x"}}]
        )
        self.assertIn("--send-look-ups", self.penstock("dlq show"))
        self.assertIn(
            "They were not tried: a look-up that is not a GET", self.penstock("dlq replay")
        )
        self.assertEqual(service.bodies, [])
        self.assertIn("+ value.x: {}", self.penstock("dlq show", "--send-look-ups"))


class DryRun(Rig):
    def fail_all(self, values, sinks):
        self.produce(values)
        self.pipeline(sinks, "reject('no')", dead_letter=ENDLESS)
        self.catch_up()

    def assert_foretells(self, expected, status=1):
        before = self.rows()
        dry_run = self.report("dlq replay")["dry_run"]
        self.assertEqual((dry_run["results"], self.rows()), (expected, before))
        self.assertEqual(self.report("dlq replay", "--execute", status=status)["results"], expected)
        return dry_run

    def test_it_foretells_the_replay_with_constraints_and_triggers(self):
        self.sql(
            "CREATE TABLE parents (n int PRIMARY KEY); INSERT INTO parents VALUES (1); "
            "CREATE TABLE t (n int PRIMARY KEY CHECK (n % 100 != 1), qty int, "
            "parent int REFERENCES parents DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (2); "
            "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'never'; END $$; "
            "CREATE TRIGGER no BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.n = 3) EXECUTE FUNCTION no()"
        )
        sinks = {"db": self.table(delivery="exactly_once")}
        self.fail_all([*numbered(0, 500), {"n": 600, "qty": "x"}, {"n": 602, "parent": 9}], sinks)
        self.pipeline(
            sinks, "if value.n == 4 then reject('still') end return value.n ~= 5 and record"
        )
        self.assertIn(
            "Dry run: 501 of 502 would now pass the steps. Expected result: delivered 491, dropped 1, failed 10.",
            self.penstock("dlq replay"),
        )
        dry_run = self.assert_foretells({"delivered": 491, "dropped": 1, "failed": 10})
        self.assertEqual(
            {(each["error_type"], each["about"]) for each in dry_run["failures"]},
            {
                ("postgres_23514", "constraint t_n_check"),
                ("postgres_23505", "constraint t_pkey"),
                ("postgres_P0001", ""),
                ("script_error", ""),
                ("postgres_22P02", "column qty"),
                ("postgres_23503", "constraint t_parent_fkey"),
            },
        )

    def test_children_statements_and_tables_that_records_choose(self):
        self.sql(
            "CREATE TABLE t (n int PRIMARY KEY); CREATE TABLE parts (n int, m int CHECK (m > 0))"
        )
        self.sql("CREATE TABLE totals (n int CHECK (n != 1)); CREATE TABLE x0 (n int)")
        children = [{"table": "parts", "rows": "value.parts", "parent": {"n": "n"}}]
        sinks = {
            "tree": self.table(mode="upsert", children=children),
            "sql": {
                "type": "postgres",
                "url": self.url,
                "sql": "INSERT INTO totals VALUES ($1)",
                "args": ["value.n"],
            },
        }
        self.fail_all([{"n": n, "parts": [{"m": n}]} for n in range(4)], sinks)
        self.pipeline(sinks | {"chosen": self.table("x{{ value.n // 3 }}")})
        dry_run = self.report("dlq replay")["dry_run"]
        self.assertEqual(dry_run["results"], {"delivered": 1, "failed": 3})
        self.assertEqual(
            {each["component"] for each in dry_run["failures"]}, {"tree", "sql", "chosen"}
        )
        self.assertEqual([self.rows(table) for table in ("t", "parts", "totals", "x0")], [[]] * 4)

    def test_it_changes_no_table_and_names_the_sinks_that_it_could_not_ask(self):
        self.sql("CREATE TABLE t (n int)")
        self.fail_all([{"n": 1, "extra": 2}], FILE)
        sinks = {
            "grows": self.table(unknown_fields="add_columns"),
            "new": self.table("fresh", create=True),
            "down": self.table(
                url=f"postgresql://app@127.0.0.1:{free_port()}/x", delivery="exactly_once"
            ),
        }
        self.pipeline(FILE | sinks)
        dry_run = self.report("dlq replay")["dry_run"]
        self.assertEqual(
            (dry_run["results"], sorted(dry_run["unasked_sinks"])),
            ({"delivered": 1}, ["down", "new", "out"]),
        )
        columns = (
            f"SELECT column_name FROM information_schema.columns WHERE table_schema = '{self.name}'"
        )
        self.assertEqual((self.sql(columns), self.written()), (["n"], []))


class Discard(Rig):
    def test_it_closes_letters_in_the_history_and_can_be_undone(self):
        self.produce(numbered(0, 6))
        self.pipeline(script="reject(value.n < 4 and 'a load test' or 'real')")
        self.catch_up()
        self.pipeline()
        chosen = ["--message", "load test"]
        self.assertIn("4 dead letters to close", self.penstock("dlq discard", *chosen))
        self.assertEqual(
            (self.report("dlq list")["pending"], self.report("dlq history")["runs"]), (6, [])
        )
        self.assertEqual(
            self.report("dlq discard", *chosen, "--reason", "not ours", "--execute")["discarded"], 4
        )
        (run,) = self.report("dlq history")["runs"]
        self.assertEqual(
            (run["results"], run["reason"], run["filters"], run["outcome"]),
            ({"discarded": 4}, "not ours", '--message "load test"', "done"),
        )
        self.assertEqual(self.penstock("dlq list").count(" discarded "), 4)
        self.assertIn("nothing to discard", self.penstock("dlq discard", *chosen, "--execute"))
        self.penstock("dlq replay", "--execute")
        self.assertEqual(self.written(), [4, 5])
        self.penstock("dlq replay", *chosen, "--again", "--execute")
        self.assertEqual(self.written(), list(range(6)))
        self.assertNotIn(" discarded ", self.penstock("dlq list"))

    def test_a_record_that_fails_again_later_is_pending_again(self):
        self.produce(numbered(0, 2))
        self.pipeline(script="reject('no')")
        self.catch_up()
        self.penstock("dlq discard", "--execute")
        self.penstock("offsets reset", "--to", "earliest", "--execute")
        self.catch_up()
        report = self.report("dlq list")
        self.assertEqual((report["total"], report["pending"]), (4, 2))

    def test_an_empty_filter_discards_nothing(self):
        self.produce(numbered(0, 2))
        self.pipeline(script="reject('no')")
        self.catch_up()
        for flag in "--message", "--record", "--error-type", "--id", "--stage":
            self.penstock("dlq discard", flag, "", "--execute", status=2)
        self.assertEqual(self.report("dlq list")["pending"], 2)

    def test_it_does_not_fence_a_member_that_writes_in_transactions(self):
        out = self.create_topic(f"{self.name}-out")
        sinks = {"relay": {"type": "kafka", "topic": out, "delivery": "exactly_once"}}
        self.pipeline(sinks, "if value.n == 0 then reject('no') end", {"instance_id": "a"})
        member = self.member()
        self.produce(numbered(0, 4))
        eventually(lambda: len(self.consume(out)) == 3 and self.consume(self.dlq))
        self.assertEqual(self.report("dlq discard", "--execute")["discarded"], 1)
        self.produce(numbered(4, 6))
        eventually(lambda: len(self.consume(out)) == 5)
        self.assertNotRegex(member.log, "fence|unavailable| error ")
