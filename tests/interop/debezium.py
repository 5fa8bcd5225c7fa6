"""make debezium: a real Debezium reads a table, and configs/debezium.yaml must mirror it."""

import os
import subprocess
import sys
from pathlib import Path

from ..services.kafka import connect_standalone, fetch_libraries
from ..services.machine import CACHE, ROOT, wait_for
from ..services.member import Member
from ..services.scratch import Services, running

PLUGINS = CACHE / "debezium-3.7.1"

COLUMNS = """id bigint PRIMARY KEY, name text, price numeric(40, 10), loose numeric, real float8,
  day date, clock time, local timestamp, local_ms timestamp(3), moment timestamptz, span interval,
  raw bytea, tag uuid, doc jsonb, tags text[], prices numeric(8, 2)[], is_on boolean,
  big_text text NOT NULL, big_raw bytea, big_doc jsonb, big_tags text[], big_numbers int[]"""

# Random, so that it does not compress and is stored out of line.
BIG = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 500))"
ROW = f"""'é "q"', -123456789012345678901234567890.0000000001, 1.505, 0.1, '1969-07-20',
  '23:59:59.999999', '1899-12-31 23:59:59.000001', '9999-12-31 23:59:59.999',
  '2026-03-15 18:42:42.123456+02', '36 hours 0.000001 seconds', '\\x00ff', gen_random_uuid(),
  '{{"n": 1.10, "a": [null]}}', '{{a,"b,c",NULL}}', '{{-0.01,5}}', true, {BIG}, {BIG}::bytea,
  jsonb_build_array({BIG}), ARRAY[{BIG}],
  ARRAY(SELECT (random() * 2e9)::int FROM generate_series(1, 3000))"""

CHANGES = [
    f"INSERT INTO source VALUES (9007199254740993, {ROW}), (5, {ROW})",
    "INSERT INTO source (id, big_text) VALUES (3, 'short'), (4, 'short')",
    "UPDATE source SET name = NULL, price = price + 1 WHERE id IN (1, 5)",
    "UPDATE source SET id = 30, local = 'infinity', moment = '-infinity' WHERE id = 3",
    "DELETE FROM source WHERE id IN (2, 4)",
    "ALTER TABLE source REPLICA IDENTITY FULL",
    "UPDATE source SET id = 50 WHERE id = 5",
]


def start_debezium(services: Services) -> subprocess.Popen[bytes]:
    fetch_libraries(Path(__file__).with_name("debezium.xml"), PLUGINS / "postgres")
    connector = {
        "name": "shop",
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": services.postgres.port,
        "database.user": "app",
        "database.dbname": "postgres",
        "topic.prefix": "shop",
        "table.include.list": "public.source",
        "publication.autocreate.mode": "filtered",
    }
    converter = "org.apache.kafka.connect.json.JsonConverter"
    worker = {"key.converter": converter, "value.converter": converter, "plugin.path": PLUGINS}
    command = connect_standalone(services.kafka.address, services.folder, worker, connector)
    with (services.folder / "connect.log").open("wb") as log:
        return subprocess.Popen(command, stdout=log, stderr=log)


def main() -> int:
    with running() as services:
        query = services.postgres.query
        query("ALTER SYSTEM SET wal_level = logical")
        query(f"CREATE TABLE source ({COLUMNS}); CREATE TABLE target ({COLUMNS})")
        query(f"INSERT INTO source VALUES (1, {ROW}), (2, {ROW})")
        services.postgres.crash()
        services.postgres.start()
        services.kafka.create_topic("shop.public.source", 3)
        os.environ |= {
            "BROKERS": services.kafka.address,
            "TOPIC": "shop.public.source",
            "TABLE": "target",
            "DATABASE_URL": services.postgres.url,
        }
        pipeline = services.folder / "debezium.yaml"
        pipeline.write_text((ROOT / "configs" / "debezium.yaml").read_text())

        def rows(table: str) -> str:
            return query(f"SELECT * FROM {table} ORDER BY id")

        debezium = start_debezium(services)
        with Member(Path(sys.argv[1]), pipeline) as member:
            try:
                for change in ["SELECT 'the snapshot'", *CHANGES]:
                    query(change)
                    wait_for(change[:60], lambda: rows("source") == rows("target"), 90)
            except TimeoutError:
                print((services.folder / "connect.log").read_text()[-3000:], member.log, sep="\n")
                for table in ("source", "target"):
                    for row in rows(table).splitlines():
                        print(table, [cell[:44] for cell in row.split("|")])
                raise
            finally:
                debezium.kill()
            is_clean = member.stop() == 0 and "dead-lettered 0" in member.log.splitlines()[-1]
            print("The target equals the source after each change." if is_clean else member.log)
            return 0 if is_clean else 1


sys.exit(main())
