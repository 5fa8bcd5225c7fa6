"""Rows whose parents come from another topic."""

from .rig import Rig, eventually

TABLES = "CREATE TABLE parent (n int PRIMARY KEY); CREATE TABLE child (n int PRIMARY KEY, parent int REFERENCES parent);"


class ForeignKeys(Rig):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.sql(TABLES)
        self.parents = self.create_topic(self.topic + ".parent")

    def both_tables(self, **settings):
        table = f"{{{{ topic == '{self.topic}' and 'child' or 'parent' }}}}"
        source = {"topics": [self.topic, self.parents]}
        self.pipeline(
            {"db": self.table(table, **settings)}, source=source, limits={"shutdown": "4s"}
        )

    def test_the_dead_letter_names_both_remedies(self):
        self.produce([{"n": 1, "parent": 1}])
        self.both_tables()
        self.assertIn('use "children" or foreign_keys: wait', self.penstock("check"))
        self.catch_up()
        self.assertRegex(
            str(self.letters()), "postgres_23503.*foreign_keys: wait.*foreign_keys: unchecked"
        )

    def test_children_wait_in_order_while_their_parents_go_on(self):
        count = 30_000
        for delivery in ("at_least_once", "exactly_once"):
            with self.subTest(delivery):
                self.setUp()
                self.produce({"n": n, "parent": n // 10} for n in range(count))
                self.both_tables(foreign_keys="wait", foreign_key_wait="1h", delivery=delivery)
                member = self.member()
                eventually(lambda member=member: "it waits up to 1h" in member.log)
                self.reload(member)
                self.produce(({"n": n} for n in range(count // 10) if n != 2000), self.parents)
                eventually(lambda: self.group.committed() == 20_000)
                self.assertEqual(self.rows("child"), list(range(20_000)))
                member.stop()
                self.produce([{"n": 2000}], self.parents)
                self.catch_up()
                self.assertEqual((self.rows("child"), self.letters()), (list(range(count)), []))

    def test_orphans_that_were_read_together_are_given_up_together(self):
        self.produce([{"n": 0}], self.parents)
        self.produce({"n": n, "parent": n % 2} for n in range(400))
        self.both_tables(foreign_keys="wait", foreign_key_wait="3s")
        # With a wait for each, this would take ten minutes.
        self.catch_up()
        self.assertEqual((self.rows("child"), len(self.letters())), (list(range(0, 400, 2)), 200))
        self.produce([{"n": 1}], self.parents)
        self.catch_up()
        self.assertEqual(self.report("dlq replay", "--execute")["results"], {"delivered": 200})

    def test_unchecked_needs_a_role_that_may(self):
        self.sql(
            f"CREATE ROLE {self.name} LOGIN; GRANT ALL ON SCHEMA {self.name} TO {self.name};"
            f"GRANT ALL ON parent, child TO {self.name}"
        )
        self.produce([{"n": 1, "parent": 1}])
        self.both_tables(foreign_keys="unchecked", url=self.url.replace("app@", f"{self.name}@"))
        remedy = "GRANT SET ON PARAMETER session_replication_role"
        self.assertIn(remedy, self.penstock("check", status=1))
        member = self.member()
        eventually(lambda: remedy in member.log)
        self.sql(f"{remedy} TO {self.name}")
        self.await_commits()
        self.assertEqual((self.rows("child"), self.letters()), ([1], []))
