"""A column of every type that Debezium reads from Postgres and MariaDB, with hard values.

Each has SQL that gives the same text for equal values in the source and in its mirror.
"""

from dataclasses import dataclass, replace

# Random, so that it does not compress and Postgres stores it out of line.
BIG = "(SELECT string_agg(md5(random()::text), '') FROM generate_series(1, 300))"


@dataclass
class Column:
    type: str
    values: list[str]
    # With {} for the column. By default, its value in the source's type.
    as_text: str = ""
    # For MariaDB: the type of a mirror that is made by hand, and the SQL that reads the mirror.
    mirror_type: str = ""
    mirror_text: str = "{}"
    # Debezium also reads arrays of it.
    has_array: bool = False
    # The event's schema does not tell its type, so only a table that is made by hand can mirror it.
    is_unnamed: bool = False


def scalar(kind, *literals, as_text="", has_array=False):
    values = [f"'{each}'::{kind}" for each in literals]
    return Column(kind, values, as_text, has_array=has_array)


def both(kind, *literals, as_text=""):
    return scalar(kind, *literals, as_text=as_text, has_array=True)


def unnamed(column):
    return replace(column, is_unnamed=True)


def array_of(column):
    elements = ", ".join([*column.values, "NULL"])
    values = [f"ARRAY[{elements}]", f"'{{}}'::{column.type}[]"]
    element = (column.as_text or f"{{}}::text::{column.type}").format("e")
    as_text = f"CASE WHEN {{0}} IS NOT NULL THEN ARRAY(SELECT {element} FROM unnest({{0}}) e) END"
    return Column(f"{column.type}[]", values, as_text)


TIMES = ["1899-12-31 23:59:59.000001", "1971-02-03 04:05:06.789", "2026-03-15 18:42:42.123456"]
FAR_TIMES = ["0044-03-15 12:00:00 BC", "12345-06-07 08:09:10.111", "infinity", "-infinity"]
DAYS = ["1969-07-20", "1970-01-01", "2026-03-15"]

POSTGRES = [
    both("boolean", "true", "false"),
    both("smallint", "-32768", "0"),
    both("integer", "2147483647", "-1"),
    both("bigint", "9007199254740993", "-9223372036854775808"),
    both("oid", "4294967295"),
    both("real", "0.1", "3.4028235e38", "NaN", "-Infinity"),
    both("float8", "0.1", "5e-324", "1.7976931348623157e308", "NaN", "Infinity"),
    both("numeric(40, 10)", "-123456789012345678901234567890.0000000001", "0"),
    both("numeric", "1.505", "-1e30", "0"),
    scalar("money", "-12.34", "92233720368547758.07", as_text="{}::numeric"),
    both("char(5)", "ab", "abcde"),
    both("varchar(20)", "", 'é "q" \\ 🙂'),
    both("text", "NULL", "a,b{c}", "line\nbreak\ttab", "2026-03-15T08:00:00Z"),
    scalar("citext", "MiXed"),
    both("bytea", "\\x00ff", "", "plain"),
    scalar("bit(1)", "1", "0", as_text="{}::int"),
    scalar("bit(10)", "0000000101", "1100000000", "0000000000"),
    unnamed(scalar("varbit(20)", "101", "100000000001")),
    both("date", *DAYS),
    scalar("date", "0044-03-15 BC", "12345-06-07", "infinity", "-infinity"),
    both("time", "00:00", "23:59:59.999999"),
    scalar("time(3)", "12:34:56.789"),
    scalar("time(0)", "24:00"),
    both("timetz", "12:34:56.789+02", "00:00+00", as_text="{}::timetz AT TIME ZONE 'UTC'"),
    both("timestamp", *TIMES),
    scalar("timestamp", *FAR_TIMES),
    scalar("timestamp(3)", *TIMES, *FAR_TIMES),
    both("timestamptz", *(f"{each}+02" for each in TIMES)),
    scalar("timestamptz", *FAR_TIMES),
    scalar(
        "interval", "90.5 seconds", "-36 hours -0.000001 seconds", as_text="extract(epoch FROM {})"
    ),
    both("uuid", "123e4567-e89b-12d3-a456-426614174000"),
    both("json", '{"a": [1.10, null]}', '"text"', "null", "[[1], 2]", as_text="{}::jsonb"),
    both("jsonb", '{"n": 1e400, "s": "\\"x\\""}', '"5"', "5", "null", "false", "[]"),
    scalar("xml", '<a b="c">é</a>'),
    scalar("hstore", 'a=>1, "b c"=>NULL, "q\\""=>"\\\\"', "", as_text="to_jsonb({})"),
    scalar("point", "(1.5,-2)", "(0,1e-300)"),
    scalar("circle", "<(1,2),0.5>"),
    scalar("line", "{1,-1,0.5}"),
    unnamed(scalar("lseg", "[(0,0),(1,2)]")),
    unnamed(scalar("box", "(2,3),(0,1)")),
    unnamed(scalar("path", "[(0,0),(1,2),(3,1)]", "((0,0),(1,2),(3,1))")),
    unnamed(scalar("polygon", "((0,0),(1,2),(3,1))")),
    scalar("ltree", "a.b.c"),
    scalar("tsvector", "cat:2 fat:1A"),
    both("inet", "192.0.2.1/24", "2001:db8::1"),
    both("cidr", "192.0.2.0/24"),
    both("macaddr", "08:00:2b:01:02:03"),
    both("macaddr8", "08:00:2b:01:02:03:04:05"),
    both("int4range", "[1,5)", "empty"),
    both("int8range", "(,5]"),
    both("numrange", "[1.50,2.5]"),
    both("daterange", "[2026-01-01,2026-02-01)"),
    both("tsrange", "[2026-01-01 10:00,)"),
    both("tstzrange", "[2026-01-01 10:00+02,2026-01-02 00:00+00)"),
    scalar("mood", "glad", "so so"),
    # Debezium cannot send a NULL in such an array.
    Column("mood[]", ["'{glad,so so}'"]),
    scalar("quantity", "7"),
]
POSTGRES += [array_of(column) for column in POSTGRES if column.has_array]
# An update that leaves these alone does not send them.
LARGE = [
    Column("text", [BIG]),
    Column("bytea", [f"{BIG}::bytea"]),
    Column("jsonb", [f"jsonb_build_array({BIG})"]),
    Column("hstore", [f"hstore('k', {BIG})"], "to_jsonb({})"),
    Column("text[]", [f"ARRAY[{BIG}]"]),
    Column("bytea[]", [f"ARRAY[{BIG}::bytea]"]),
    Column("jsonb[]", [f"ARRAY[to_jsonb({BIG})]"]),
    Column("int[]", ["ARRAY(SELECT (random() * 2e9)::int FROM generate_series(1, 3000))"]),
    Column("bigint[]", ["ARRAY(SELECT (random() * 9e18)::int8 FROM generate_series(1, 1500))"]),
    Column("uuid[]", ["ARRAY(SELECT gen_random_uuid() FROM generate_series(1, 800))"]),
]
POSTGRES_SETUP = """
CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
CREATE TYPE mood AS ENUM ('glad', 'so so'); CREATE DOMAIN quantity AS int CHECK (VALUE > 0);
"""


def maria(kind, mirror_type, *values, as_text="{}", mirror_text="{}"):
    return Column(kind, list(values), as_text, mirror_type, mirror_text)


def binary(kind, *values):
    return maria(kind, "bytea", *values, as_text="lower(hex({}))", mirror_text="encode({}, 'hex')")


def moment(kind, mirror_type, *values):
    as_text = "date_format({}, '%Y-%m-%d %H:%i:%s.%f')"
    mirror_text = "to_char({}, 'YYYY-MM-DD HH24:MI:SS.US')"
    quoted = (f"'{each}'" for each in values)
    return maria(kind, mirror_type, *quoted, as_text=as_text, mirror_text=mirror_text)


MARIADB = [
    maria("boolean", "smallint", "true", "false", mirror_text="{}::int"),
    maria("tinyint", "smallint", "-128"),
    maria("tinyint unsigned", "smallint", "255"),
    maria("smallint unsigned", "integer", "65535"),
    maria("mediumint", "integer", "-8388608"),
    maria("int unsigned", "bigint", "4294967295"),
    maria("bigint", "bigint", "-9223372036854775808"),
    maria("bigint unsigned", "numeric(20)", "18446744073709551615"),
    maria(
        "decimal(65, 30)",
        "numeric(65, 30)",
        "-12345678901234567890.000000000000000000000000000001",
        "0",
    ),
    maria("float", "real", "0.5", "-1024.25"),
    maria("double", "float8", "0.1", "-123456.789012"),
    maria("bit(1)", "boolean", "1", "0", as_text="{} + 0", mirror_text="{}::int"),
    maria("bit(10)", "bit(10)", "5", "768", "0", as_text="lpad(bin({}), 10, '0')"),
    maria("bit(64)", "bit(64)", "18446744073709551614", as_text="lpad(bin({}), 64, '0')"),
    maria("char(5)", "varchar(5)", "'ab'"),
    maria("varchar(20)", "varchar(20)", "''", "'é \"q\" 🙂'"),
    maria("varchar(5) character set latin1", "text", "'Äß'"),
    maria("tinytext", "text", "'a'"),
    maria("longtext", "text", "repeat('xy', 4000)"),
    maria("enum('glad', 'so so')", "text", "'so so'"),
    maria("set('a', 'b', 'c')", "text", "'a,c'", "''"),
    maria("json", "jsonb", "'{\"a\": [1.10, null]}'", "'\"text\"'", "'null'"),
    binary("binary(4)", "x'00ff0102'"),
    binary("varbinary(10)", "x'00ff'", "x''"),
    binary("blob", "'plain'"),
    maria("date", "date", "'1000-01-01'", "'1970-01-01'", "'9999-12-31'"),
    maria("year", "integer", "1901", "2155"),
    maria(
        "time(6)",
        "interval",
        *("'30:00:00'", "'-01:00:00'", "'12:34:56.789012'", "'838:59:59'", "'24:00:00'"),
        as_text="time_to_sec({})",
        mirror_text="extract(epoch FROM {})::numeric(20, 6)",
    ),
    moment("datetime", "timestamp", "1000-01-01", "1971-02-03 04:05:06"),
    moment("datetime(3)", "timestamp", "9999-12-31 23:59:59.999"),
    moment("datetime(6)", "timestamp", *TIMES),
    moment("timestamp(6) NULL", "timestamptz", *TIMES[1:]),
    maria("point", "point", "point(1.5, -2)", as_text="concat('(', x({0}), ',', y({0}), ')')"),
    maria(
        "geometry",
        "jsonb",
        "st_geomfromtext('LINESTRING(0 0,1 2)')",
        as_text="lower(hex(st_asbinary({})))",
        mirror_text="encode(decode({}->>'wkb', 'base64'), 'hex')",
    ),
]
