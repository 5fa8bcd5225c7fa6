"""Postgres servers that are at a limit, or behind a pooler."""

import os
import subprocess

from ..services.clients import Load
from ..services.postgres import Postgres
from .rig import BROKERS, Rig, eventually, numbered

IMPATIENT = {"attempts": 2, "backoff": "10ms", "max_backoff": "100ms"}


class Servers(Rig):
    def own_server(self, **settings):
        self.folder.chmod(0o755)
        server = Postgres(self.folder / "postgres")
        server.create()
        self.addCleanup(server.crash)
        server.configure(shared_buffers="32MB", fsync="off", **settings)
        server.start()
        self.url = server.url
        return server

    def assert_waits_for(self, remedy, cause, **sink):
        """One record meets the state of the server, and is written once that is remedied."""
        self.create_topic(self.dlq)
        self.pipeline({"db": self.table(**sink)}, retry=IMPATIENT | {"outage": "1s"})
        self.produce([{"n": 1}])
        self.assertRegex(self.penstock("run", "--until-end", status=1), f"unavailable.*{cause}")
        remedy()
        self.catch_up()
        self.assertEqual((self.rows(), self.consume(self.dlq)), ([1], []))

    def test_the_stop_before_a_wraparound_is_an_outage(self):
        server = self.own_server(wal_level="logical")
        self.sql("CREATE TABLE t (n int)")
        # As in real life, a forgotten slot keeps the vacuum from helping.
        self.sql("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
        server.use_up_transaction_ids()

        def remedy():
            self.sql("SELECT pg_drop_replication_slot('forgotten')")
            writing = ["psql", "-X", server.url, "-c", "SELECT pg_current_xact_id()"]
            server.crash()
            server.configure(autovacuum_naptime="1s")
            server.start()
            eventually(lambda: not subprocess.run(writing, capture_output=True).returncode)

        self.assert_waits_for(remedy, "wraparound")

    def test_a_row_lock_that_outlasts_all_attempts_is_an_outage(self):
        self.sql("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1)")
        holder = self.enterContext(
            subprocess.Popen(
                ["psql", "-XqAt", self.url], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        )
        holder.stdin.write(b"BEGIN; DELETE FROM t RETURNING n;\n")
        holder.stdin.flush()
        self.assertEqual(holder.stdout.readline(), b"1\n")
        self.assert_waits_for(
            lambda: holder.communicate(b"COMMIT;"), "holds a lock", mode="upsert", timeout="900ms"
        )

    def test_a_batch_that_passes_a_limit_of_the_server_is_halved(self):
        # TimescaleDB gives this code for a transaction that decompresses too many rows.
        self.sql(
            "CREATE TABLE t (n int); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "IF (SELECT count(*) FROM t WHERE xmin = pg_current_xact_id()::xid) > 10 THEN "
            "RAISE configuration_limit_exceeded; END IF; RETURN NULL; END $$; "
            "CREATE TRIGGER f AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()"
        )
        self.pipeline(
            {"db": self.table(batch={"wait": "200ms"})}, retry=IMPATIENT | {"outage": "5s"}
        )
        self.produce(numbered(0, 100))
        self.assertIn("configuration_limit_exceeded", self.catch_up())
        self.assertEqual(self.rows(), list(range(100)))

    def test_a_sequence_that_has_outgrown_its_column_costs_no_part_of_a_split_record(self):
        self.sql(
            "CREATE SEQUENCE s START 2147483648; CREATE TABLE t (id int DEFAULT nextval('s'), n int)"
        )
        split = "return {record:with({n = 1}), record:with({n = 2})}"
        self.pipeline({"db": self.table(delivery="exactly_once")}, script=split)
        self.produce(numbered(0, 1))
        member = self.member()
        eventually(lambda: "has outgrown" in member.log)
        self.sql("ALTER TABLE t ALTER id TYPE bigint")
        self.await_commits()
        self.assertEqual((member.stop(), self.rows()), (0, [1, 2]))

    def test_many_tables_take_few_connections_and_leave_room_for_locks(self):
        tables, rounds = 1100, 3
        server = self.own_server(max_connections=10, max_locks_per_transaction=20)
        self.sql(
            f"DO $$ BEGIN FOR i IN 0..{tables - 1} LOOP "
            "EXECUTE format('CREATE TABLE t%s (n int PRIMARY KEY)', i); COMMIT; END LOOP; END $$"
        )
        sink = self.table(
            f"t{{{{ value.n % {tables} }}}}",
            concurrency=1,
            batch={"records": tables, "wait": "200ms"},
        )
        self.pipeline({"db": sink})
        self.produce(numbered(0, tables * rounds), partition=0)
        self.assertNotRegex(self.catch_up(), "shared memory|unavailable")
        self.assertLess(int(server.query("SELECT sum(sessions) FROM pg_stat_database")), 30)
        counting = (
            "SELECT DISTINCT query_to_xml('SELECT count(*) FROM ' || tablename, false, true, '') "
            "::text ~ '>{}<' FROM pg_tables WHERE tablename ~ '^t\\d*{}$'"
        )
        for digit in range(10):
            self.assertEqual(self.sql(counting.format(rounds, digit)), ["t"])

    def test_exactly_once_holds_through_pgbouncer_across_crashes(self):
        self.sql(
            "CREATE TABLE copied (n int, at timestamp); CREATE TABLE ran (LIKE copied);"
            "CREATE TABLE tree (n int PRIMARY KEY, parent int REFERENCES tree INITIALLY DEFERRED)"
        )
        pooled = {
            "type": "postgres",
            "url": os.environ["PENSTOCK_TEST_POSTGRES_POOLED"],
            "delivery": "exactly_once",
            "offsets_table": f"{self.name}.offsets",
        }
        inserting = f"INSERT INTO {self.name}.ran VALUES ($1, $2)"
        self.create_topic(self.dlq)
        self.pipeline(
            {
                "copied": pooled | {"table": f"{self.name}.copied"},
                "tree": pooled | {"table": f"{self.name}.tree"},
                "ran": pooled | {"sql": inserting, "args": ["value.n", "value.at"]},
            },
            source={"instance_id": "only"},
        )
        at = "2026-07-01 12:00:00 Europe/Berlin"
        load = Load(BROKERS, self.topic, 300, lambda n: (str(n), f'{{"n":{n},"at":"{at}"}}'))
        self.addCleanup(load.stop)
        for _ in range(3):
            before = len(self.rows("ran"))
            member = self.member()
            eventually(lambda least=before + 100: len(self.rows("ran")) > least)
            member.kill()
        load.stop()
        self.catch_up()
        for table in ("copied", "tree", "ran"):
            self.assertEqual(self.rows(table), sorted(load.acknowledged))
        self.assertEqual(self.consume(self.dlq), [])
        self.assertEqual(
            self.sql("SELECT at FROM copied UNION SELECT at FROM ran"), ["2026-07-01 10:00:00"]
        )
