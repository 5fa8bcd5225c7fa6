"""Keys of a pipeline file whose effect shows only on the real services."""

import os
import pty
import signal
import subprocess

from confluent_kafka import TopicPartition
from confluent_kafka.admin import ConfigResource

from ..services.machine import free_port
from ..services.network import Receiver
from .rig import ADMIN, FILE, PROGRAM, Rig, eventually, numbered, producer


class Settings(Rig):
    partitions = 1

    def letters(self, header="dlq.error.type", topic=None):
        return [each["headers"][header] for each in self.consume(topic or self.dlq)]

    def lines(self):
        return (self.folder / "out.jsonl").read_text().splitlines()


class Source(Settings):
    def test_two_topics_keep_their_own_offsets_through_a_crash(self):
        other = self.create_topic(f"{self.name}-other")
        self.sql("CREATE TABLE t (n int)")
        files = {"type": "file", "dir": "out", "delivery": "exactly_once"}
        sinks = {"db": self.table(delivery="exactly_once"), "files": files}
        self.pipeline(sinks, source={"topics": [self.topic, other]})
        self.produce(numbered(0, 10))
        self.produce(numbered(10, 13), other)
        member = self.member()
        eventually(lambda: len(self.rows()) == 13)
        member.kill()
        self.produce(numbered(13, 15), other)
        self.catch_up()
        self.assertEqual((self.rows(), self.written("out/*.jsonl")), (list(range(15)),) * 2)
        stored = self.sql("SELECT next_offset FROM penstock_offsets ORDER BY length(topic)")
        self.assertEqual(stored, ["10", "5"])

    def lose_records_while_running(self, policy):
        self.pipeline(source={"out_of_range": policy})
        self.produce(numbered(0, 2))
        member = self.member()
        self.await_commits()
        member.process.send_signal(signal.SIGSTOP)
        # The fetch that is on its way brings the first of these.
        self.produce(numbered(2, 3))
        self.produce(numbered(3, 6))
        for deleted in ADMIN.delete_records([TopicPartition(self.topic, 0, 5)]).values():
            deleted.result()
        member.process.send_signal(signal.SIGCONT)
        return member

    def test_records_that_vanish_unread_stop_a_running_member(self):
        member = self.lose_records_while_running("error")
        self.assertEqual(member.process.wait(90), 1)
        self.assertIn("records are gone", member.log)
        self.assertLess(self.group.committed(), 5)

    def test_or_are_counted_as_a_reset(self):
        member = self.lose_records_while_running("earliest")
        self.await_commits()
        self.assertEqual(member.stop(), 0)
        self.assertIn("offset resets 1", member.log)

    def test_tls_without_an_authority_trusts_the_systems(self):
        self.pipeline(source={"brokers": os.environ["PENSTOCK_TEST_BROKERS_TLS"], "tls": True})
        self.variables["SSL_CERT_FILE"] = os.environ["PENSTOCK_TEST_CERTIFICATES"] + "/ca.pem"
        self.produce(numbered(0, 1))
        self.catch_up()
        self.assertEqual(self.written(), [0])

    def test_a_key_of_bytes_and_a_quiet_log(self):
        client = producer()
        client.produce(self.topic, "1", b"\xff")
        client.flush(60)
        sinks = {"out": FILE["out"] | {"body": "key"}}
        self.pipeline(sinks, source={"key_format": "bytes"}, log={"level": "warn"})
        self.assertNotIn(" info ", self.catch_up())
        self.assertEqual(self.lines(), ['"/w=="'])


class DeadLetters(Settings):
    def test_their_topic_retention_part_and_capped_message(self):
        topic = f"{self.name}-failed"
        split = "return function(r) return {r:with(1), r:with(2)} end"
        refuse = "return function(r) if r.value == 2 then reject(('x'):rep(1e5)) end end"
        self.pipeline(
            source={"topics": f"^{self.name}.*"},
            transforms=[{"script": split}, {"script": refuse}],
            dead_letter={"topic": topic, "retention": "1h"},
        )
        self.produce([0])
        self.catch_up()
        self.assertNotIn(topic + " [", self.catch_up())
        self.assertEqual((self.lines(), self.letters("dlq.part", topic)), (["1"], ["2"]))
        self.assertLess(len(self.letters("dlq.error.message", topic)[0]), 2000)
        self.assertEqual(self.report("dlq list")["total"], 1)
        self.assertNotIn(self.dlq, ADMIN.list_topics(timeout=30).topics)
        (described,) = ADMIN.describe_configs([ConfigResource("topic", topic)]).values()
        self.assertEqual(described.result()["retention.ms"].value, "3600000")

    def test_after_an_outage_and_after_a_timeout(self):
        down = {"type": "http", "url": f"http://127.0.0.1:{free_port()}/"}
        slow = {"type": "http", "url": Receiver(60).url, "timeout": "200ms"}
        patience = {"outage": "200ms", "after_outage": "dead_letter"}
        self.pipeline({"down": down | {"retry": patience}, "slow": slow | {"retry": patience}})
        self.produce([1])
        self.catch_up()
        causes = dict(zip(self.letters("dlq.component"), self.letters(), strict=True))
        self.assertEqual((set(causes), causes["slow"]), ({"down", "slow"}, "http_timeout"))
        self.pipeline({"files": {"type": "file", "dir": "out"}}, retry=patience)
        self.assertIn("dead_letter cannot work", self.penstock("validate", status=2))


class Postgres(Settings):
    def test_a_transaction_is_flushed_and_cannot_idle_whatever_the_server_says(self):
        self.sql(
            "CREATE TABLE t (n int, flush text DEFAULT current_setting('synchronous_commit'), "
            "idle text DEFAULT current_setting('idle_in_transaction_session_timeout'))"
        )
        self.pipeline({"db": self.table(url=self.url + "%20-csynchronous_commit%3Doff")})
        self.produce(numbered(0, 1))
        self.catch_up()
        self.assertEqual(self.sql("SELECT flush, idle <> '0' FROM t"), ["on|t"])

    def test_a_reset_warns_of_rows_that_would_come_again(self):
        self.sql("CREATE TABLE t (n int)")
        self.pipeline({"db": self.table(delivery="exactly_once")})
        self.produce(numbered(0, 2))
        self.catch_up()
        for flags, warns in (((), True), (("--sinks", "keep"), False)):
            said = self.penstock("offsets reset", "--to", "earliest", *flags)
            self.assertEqual("get those records again" in said, warns)

    def test_only_a_tombstone_deletes(self):
        self.sql(
            "CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('k0', 0), ('k1', 1), ('k2', 2)"
        )
        columns = {"k": "value.k", "n": "value.n"}
        self.pipeline({"db": self.table(mode="upsert", tombstones="delete", columns=columns)})
        self.produce([b"null", b""])
        client = producer()
        client.produce(self.topic, None, "k2")
        client.flush(60)
        self.catch_up()
        self.assertEqual((self.rows(), len(self.letters())), ([0, 1], 2))

    def test_an_internal_error_is_retried_and_a_full_disk_is_an_outage(self):
        self.sql(
            "CREATE TABLE t (code text); CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN RAISE USING ERRCODE = NEW.code; END'; "
            "CREATE TRIGGER fail BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail()"
        )
        self.pipeline(
            {"db": self.table()}, retry={"attempts": 2, "backoff": "10ms", "outage": "300ms"}
        )
        self.produce([{"code": "XX000"}])
        self.catch_up()
        self.produce([{"code": "53100"}])
        self.assertIn("unavailable", self.penstock("run", "--until-end", status=1))
        self.assertEqual(
            (self.letters(), self.letters("dlq.attempts")), (["postgres_XX000"], ["2"])
        )

    def test_no_value_passes_for_an_outage_or_blames_another_row(self):
        self.sql("CREATE TABLE t (n int, path jsonpath, body jsonb); CREATE TABLE once (n int)")
        once = self.table("once", deduplicate={"id": "value.id"}, when="value.id")
        table = self.table(
            batch={"wait": "500ms"},
            columns={name: f"value.{name}" for name in ("n", "path", "body")},
        )
        self.pipeline({"db": table, "once": once}, retry={"outage": "1s"})
        odd = [{"path": "function ("}, {"body": "COPY x, line 3 \0"}, {"n": 300, "id": "\ud800"}]
        self.produce(numbered(0, 300) + odd)
        self.catch_up()
        self.assertEqual(self.rows(), list(range(301)))
        self.assertEqual(sorted(self.letters("dlq.offset")), ["300", "301", "302"])

    def test_odd_names_repeated_fields_and_fields_without_a_column(self):
        self.sql('CREATE TABLE "order" ("userId" int, "offset" int, "desc" text)')
        self.pipeline({"db": self.table("order", batch={"records": 1})})
        self.produce([b'{"userId":1,"userId":2,"offset":3,"desc":"d"}'])
        self.assertNotIn("left out", self.penstock("check"))
        self.produce([{"offset": 4, "extra": 1}] * 2)
        self.assertEqual(self.catch_up().count("extra"), 1)
        self.assertEqual(self.sql('TABLE "order"'), ["2|3|d", "|4|", "|4|"])


class Routing(Settings):
    def test_a_sinks_params_and_a_tombstone_before_its_when(self):
        when = 'value["odd.name"].x == nil and value.n > params.least'
        sink = FILE["out"] | {"when": when, "params": {"least": 1}, "body": "params.least"}
        self.pipeline({"out": sink}, unrouted="dead_letter")
        client = producer()
        client.produce(self.topic, None, "gone")
        client.flush(60)
        self.produce(numbered(2, 3))
        self.assertIn("dead-lettered 0", self.catch_up())
        self.assertEqual(self.lines(), ["1"])

    def test_a_replayed_record_that_no_sink_wants_is_a_dead_letter_again(self):
        self.sql("CREATE TABLE t (n int CHECK (n > 0))")
        self.pipeline({"db": self.table()})
        self.produce(numbered(0, 1))
        self.catch_up()
        self.pipeline({"db": self.table(when="value.n > 0")}, unrouted="dead_letter")
        self.assertEqual(self.report("dlq replay", "--execute", status=1)["results"], {"failed": 1})
        self.assertEqual(self.letters(), ["postgres_23514", "unrouted"])

    def test_a_filter_that_leaves_nothing_is_pointed_out(self):
        self.produce([{"n": 1}, b"{"])
        self.pipeline(transforms=[{"filter": "value.m"}])
        self.catch_up()
        said = self.penstock("dlq list", "--error-type", "json")
        self.assertIn("1 record that the filters leave out", said)
        self.produce(numbered(0, 50))
        self.assertIn("none of the newest 50 would reach a sink", self.penstock("check"))

    def test_the_demo_takes_a_kafka_sink(self):
        self.pipeline({"out": {"type": "kafka", "topic": "out"}})
        (self.folder / "in.jsonl").write_text("1\n2\n")
        self.assertEqual(self.report("demo", "--input", "in.jsonl")["delivered"], {"out": 2})

    def test_a_variable_in_a_script_is_refused(self):
        script = 'return function(record) record.value = "${HOME}" end'
        (self.folder / "step.lua").write_text(script)
        for step in ({"script": script}, {"lua": "step.lua"}):
            self.pipeline(transforms=[step])
            self.assertIn("is not replaced inside Lua", self.penstock("validate", status=2))

    def test_a_registry_that_no_format_uses_is_a_warning(self):
        self.pipeline(source={"registry": {"url": "http://localhost:8081"}})
        self.assertIn('warning: "registry" is not used', self.penstock("validate"))

    def test_a_terminal_gets_no_control_character(self):
        self.pipeline({"out": {"type": "stdout", "format": "lines"}})
        self.produce(["\x1b[2Jä"])
        screen, terminal = pty.openpty()
        subprocess.run([PROGRAM, "run", self.file, "--until-end"], stdout=terminal, check=True)
        self.assertEqual(os.read(screen, 100).decode().lower(), "\\x1b[2jä\r\n")
