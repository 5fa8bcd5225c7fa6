"""A batch acts on Postgres as its records would, one by one."""

import json
import os
import random
from collections import defaultdict

from .rig import POSTGRES, Rig, producer

SEED = int(os.environ.get("PENSTOCK_TEST_SEED", "1"))
# The records keep to one family of ids for a while, so later ones do not cover up a difference.
FAMILIES, IDS, TURNS = 14, 4, 9
DEFERRED = "DEFERRABLE INITIALLY DEFERRED"
DELETES = {"tombstones": "delete"}
UPSERT = {"mode": "upsert"} | DELETES
TEMPLATE = {"table": "{{ headers.table }}"}
SQL = {
    "sql": "INSERT INTO t (id, parent) VALUES ($1, $2) "
    "ON CONFLICT (id) DO UPDATE SET parent = EXCLUDED.parent",
    "args": ["value.id", "value.parent"],
}


def table(name="t", more="", key="PRIMARY KEY", **columns):
    """Half of the ids exist at the start."""
    listed = ", ".join(f"{c} int {columns.get(c, '')}" for c in ("parent", "code", "v", "n"))
    return (
        f"CREATE TABLE {name} (id int {key}, {listed}{more});"
        f"INSERT INTO {name} (id) SELECT generate_series(0, {FAMILIES * IDS - 1}, 2);"
    )


def trigger(when, body, each="ROW", on="t"):
    return (
        f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; "
        f"RETURN coalesce(NEW, OLD); END $$;"
        f"CREATE TRIGGER f {when} ON {on} FOR EACH {each} EXECUTE FUNCTION f();"
    )


# Each entry has what the table held at the time, and the number of entries before it.
LOG = "CREATE TABLE log (place int, what text, seen text);"
NOTE = (
    "INSERT INTO log SELECT (SELECT count(*) FROM log), concat(TG_OP, NEW.id, OLD.id), "
    "(SELECT concat(count(*), ' ', sum(n)) FROM t)"
)
PAIRS = (
    f"CREATE TABLE pairs (a int REFERENCES t ON DELETE CASCADE, b int REFERENCES t {{}});"
    f"INSERT INTO pairs SELECT id, id + 2 FROM t WHERE id % {IDS} = 0;"
)
KNOWN = "CREATE TABLE known (n int PRIMARY KEY); INSERT INTO known SELECT generate_series(0, 7);"
NOTE_IF_KNOWN = (
    "BEGIN INSERT INTO notes VALUES (NEW.n); EXCEPTION WHEN foreign_key_violation THEN NULL; END"
)
PARTITIONS = (
    "CREATE TABLE t (id int PRIMARY KEY, parent int, n int) PARTITION BY HASH (id);"
    "CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
    "CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);"
)
COUNTING = (
    "CREATE FUNCTION total() RETURNS int LANGUAGE plpgsql STABLE "
    "AS 'BEGIN RETURN (SELECT count(*) FROM t); END';"
)


def make_records(rng):
    """Each is a table, an id and a value."""
    records = []
    for family in range(FAMILIES):
        ids = range(family * IDS, (family + 1) * IDS)
        for _ in range(TURNS):
            fields = {"parent": rng.choice([*ids, None]), "code": rng.choice(ids)}
            shape = rng.choice([("parent",), ("code",), ("parent", "code")])
            value = {"id": rng.choice(ids), "v": rng.randrange(4), "n": rng.randrange(-1, 9)}
            value |= {name: fields[name] for name in shape}
            records.append((rng.choice("tu"), value["id"], value if rng.random() < 0.75 else None))
    return records


class Batches(Rig):
    partitions = 1

    def send(self, records):
        client = producer()
        for name, key, value in records:
            client.produce(
                self.topic, value and json.dumps(value), str(key), headers={"table": name}
            )
        self.assertEqual(client.flush(60), 0)

    def deliver(self, way, cases, batch_records, left_out=None):
        """For each case, its tables' rows and its dead letters, from a schema of its own."""
        schemas = {case: f"{self.name}_{way}_{case}" for case in cases}
        self.addCleanup(self.sql, f"DROP SCHEMA {', '.join(schemas.values())} CASCADE")
        self.sql(
            "".join(
                f"CREATE SCHEMA {schema}; SET search_path = {schema}; {cases[case][0]};"
                for case, schema in schemas.items()
            )
        )
        sinks = {}
        for case, schema in schemas.items():
            settings = cases[case][1]
            offsets = ", ".join(
                f"[{offset}] = true" for offset, _ in (left_out or {}).get(case, [])
            )
            sinks[case] = ({} if "sql" in settings else {"table": "t"}) | settings
            sinks[case] |= {
                "type": "postgres",
                "url": f"{POSTGRES}?options=-csearch_path%3D{schema}",
                "batch": {"records": batch_records, "wait": "200ms"},
                "concurrency": 1,
                "when": f"not ({{ {offsets} }})[offset]",
            }
        group = f"{self.name}-{way}"
        self.create_topic(f"{group}.dlq")
        self.pipeline(sinks, source={"group": group})
        self.catch_up()
        letters = defaultdict(list)
        for letter in self.consume(f"{group}.dlq"):
            headers = letter["headers"]
            letters[headers["dlq.component"]].append(
                (int(headers["dlq.offset"]), headers["dlq.error.type"])
            )
        rows = defaultdict(list)
        listed = self.sql(
            "SELECT schemaname, tablename FROM pg_tables WHERE tablename !~ '^penstock_' "
            f"AND schemaname ^@ '{self.name}_{way}_'"
        )
        query = " UNION ALL ".join(
            f"SELECT '{schema}', '{name}' || r::text FROM {schema}.{name} r"
            for schema, name in (line.split("|") for line in listed)
        )
        for line in sorted(self.sql(query)):
            rows[line.split("|")[0]].append(line.split("|")[1])
        return {case: (rows[schemas[case]], sorted(letters[case])) for case in cases}

    def hold(self, **cases):
        self.send(make_records(random.Random(SEED)))
        alone = self.deliver("alone", cases, 1)
        batched = self.deliver("batched", cases, 1000)
        # A refused record cuts its batch up. Without those, the batches stay large.
        clean = self.deliver("clean", cases, 1000, {case: alone[case][1] for case in cases})
        for case, (rows, letters) in alone.items():
            with self.subTest(case):
                self.assertLess(len(letters), FAMILIES * TURNS * 3 // 4)
                self.assertEqual(batched[case], (rows, letters))
                self.assertEqual(clean[case], (rows, []))

    def test_a_delete_does_not_overtake_the_upsert_that_saves_a_row_from_its_cascade(self):
        schema = (
            "CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t ON DELETE CASCADE);"
            "INSERT INTO t VALUES (1, NULL), (2, NULL), (3, 1), (4, 3), (9, NULL)"
        )
        self.send([("t", 9, None), ("t", 3, {"id": 3, "parent": 2}), ("t", 1, None)])
        self.assertEqual(
            self.deliver("batched", {"tree": (schema, UPSERT)}, 1000),
            {"tree": (["t(2,)", "t(3,2)", "t(4,3)"], [])},
        )

    def test_foreign_keys(self):
        self.hold(
            cascade=(table(parent="REFERENCES t ON DELETE CASCADE"), UPSERT),
            versions=(table(parent="REFERENCES t ON DELETE SET NULL"), UPSERT | {"version": "v"}),
            inserts=(table(parent="REFERENCES t"), {"mode": "insert_ignore"} | DELETES),
            two_ways=(table() + PAIRS.format(""), UPSERT),
            renames=(
                table(code="UNIQUE")
                + "UPDATE t SET code = id; CREATE TABLE uses (code int REFERENCES t (code));"
                + f"INSERT INTO uses SELECT id FROM t WHERE id % {IDS} = 0",
                UPSERT,
            ),
        )

    def test_deferred_constraints(self):
        tree = table(parent=f"REFERENCES t {DEFERRED}")
        self.hold(
            tree=(tree, UPSERT | {"delivery": "exactly_once"}),
            statement=(tree, SQL),
            elsewhere=(KNOWN + table(n=f"REFERENCES known {DEFERRED}"), UPSERT),
            two_ways=(table() + PAIRS.format(DEFERRED), {"mode": "insert_ignore"} | DELETES),
            unique=(table(code=f"UNIQUE {DEFERRED}"), UPSERT),
            caught=(
                KNOWN
                + "CREATE TABLE notes (n int REFERENCES known DEFERRABLE);"
                + table()
                + trigger("AFTER INSERT OR UPDATE", NOTE_IF_KNOWN),
                UPSERT,
            ),
        )

    def test_indexes_and_checks(self):
        self.hold(
            plain=(table(), UPSERT | {"version": "v"}),
            unique=(table(code="UNIQUE"), UPSERT),
            checked=(table(code="UNIQUE", n="CHECK (n >= 0)"), UPSERT),
            exclusion=(table(more=", EXCLUDE (code WITH =)"), {"mode": "upsert"}),
            function=(COUNTING + table(key="", more=", before int DEFAULT total()"), {}),
        )

    def test_rows_that_are_refused_for_their_values(self):
        # Whether an upsert passes this depends on what the earlier ones have left in its row.
        merged = table(n="CHECK (n >= 0)", more=", CHECK (parent <> code)")
        once = {"delivery": "exactly_once"}
        self.hold(
            merged=(merged, UPSERT),
            versions=(merged, UPSERT | {"version": "v"}),
            merged_once=(merged, UPSERT | once),
            events=(merged, {"mode": "upsert", "deduplicate": {"id": "offset // 2"}}),
            domain=(
                table()
                + "CREATE DOMAIN few AS int CHECK (VALUE < 7); ALTER TABLE t ALTER n TYPE few",
                UPSERT,
            ),
            inserts_once=(table(key="", n="CHECK (n >= 0)"), once),
            ignored=(table(code="UNIQUE", n="CHECK (n < 7)"), {"mode": "insert_ignore"}),
        )

    def test_triggers(self):
        self.hold(
            after=(LOG + table() + trigger("AFTER UPDATE", NOTE), UPSERT),
            deletes=(LOG + table() + trigger("AFTER DELETE", NOTE), UPSERT),
            statements=(LOG + table(key="") + trigger("AFTER INSERT", NOTE, "STATEMENT"), {}),
            partition=(LOG + PARTITIONS + trigger("AFTER INSERT", NOTE, on="t1"), UPSERT),
        )

    def test_tables_from_a_template(self):
        self.hold(
            one_table=(table(), UPSERT | {"table": "{{ headers.table == 't' and 't' or 'T' }}"}),
            apart=(table() + table("u"), UPSERT | TEMPLATE),
            cascade=(
                table() + table("u", parent="REFERENCES t ON DELETE CASCADE"),
                UPSERT | TEMPLATE,
            ),
            inserts=(table() + table("u", key="", parent="REFERENCES t"), TEMPLATE),
            trigger=(
                LOG + table() + table("u") + trigger("BEFORE INSERT", NOTE, on="u"),
                UPSERT | TEMPLATE,
            ),
        )
