"""Random nested schemas, and for each value both its JSON and what a reader must give for it."""

import datetime
import json
import struct
import uuid
from decimal import Decimal

EPOCH = datetime.datetime(1970, 1, 1)
LETTERS = 'ab "\\\n\0é漢😀\x7f'


def integer(chance, bits):
    edge = 2 ** (bits - 1)
    return chance.choice(
        [0, -1, -edge, edge - 1, chance.randrange(-edge, edge), chance.randrange(9)]
    )


def text(chance):
    return "".join(chance.choices(LETTERS, k=chance.choice([0, 1, 1, 3, 90])))


def moment(chance):
    return EPOCH + datetime.timedelta(microseconds=chance.randrange(-(10**15), 10**16))


def scalar(chance, kind):
    if kind.startswith("decimal"):
        precision, scale = map(int, kind[8:-1].split(","))
        digits = chance.choice([precision, chance.randint(1, precision)])
        number = Decimal(f"{chance.randrange(1 - 10**digits, 10**digits)}e-{scale}")
        return chance.choice([f"{number:f}", f"{number:e}", f'"{number:f}"']), number
    if kind == "timestamp":
        zone = datetime.timezone(datetime.timedelta(minutes=chance.choice([0, 330, -480])))
        time = moment(chance).replace(tzinfo=zone)
        return f'"{time.isoformat()}"', time
    if kind in ("local_timestamp", "date", "time"):
        time = moment(chance)
        time = time if kind == "local_timestamp" else getattr(time, kind)()
        return f'"{time.isoformat()}"', time
    if kind == "uuid":
        value = uuid.UUID(bytes=chance.randbytes(16))
        return f'"{value}"', value.bytes
    if kind == "json":
        written = json.dumps(chance.choice([1.5, text(chance), [1, {"a": None}], {}]))
        return written, written
    value = {
        "boolean": lambda: chance.random() < 0.5,
        "int": lambda: integer(chance, 32),
        "long": lambda: integer(chance, 64),
        "float": lambda: struct.unpack("f", struct.pack("f", chance.uniform(-1e6, 1e6)))[0],
        "double": lambda: chance.choice(
            [0.0, -0.0, 19.9, chance.random() * 10 ** chance.randint(-300, 300)]
        ),
        "string": lambda: text(chance),
        "bytes": lambda: text(chance),
    }[kind]()
    return json.dumps(
        value, ensure_ascii=chance.random() < 0.5
    ), value.encode() if kind == "bytes" else value


INFERRED = ["boolean", "long", "double", "string", "date", "timestamp", "local_timestamp"]
DECLARED = [*INFERRED, "int", "float", "time", "uuid", "bytes", "json"]
DECLARED += ["decimal(9,2)", "decimal(18,0)", "decimal(19,19)", "decimal(38,9)"]


def make_type(chance, scalars, depth):
    shape = chance.random() if depth < 4 else 1
    if depth == 0 or shape < 0.2:
        return {
            f"f{n}{chance.choice(['', '.é ', '-x'])}": make_type(chance, scalars, depth + 1)
            for n in range(chance.randint(1, 6 - depth))
        }
    if shape < 0.4:
        return [make_type(chance, scalars, depth + 1)]
    if shape < 0.5 and scalars is DECLARED:
        return {"*": make_type(chance, scalars, depth + 1)}
    return chance.choice(scalars)


def make_value(chance, kind, nulls, is_row=False):
    if not is_row and chance.random() < nulls:
        return "null", None
    if isinstance(kind, str):
        return scalar(chance, kind)
    count = chance.choice([0, 1, 1, 2, 4]) if nulls else 1
    if isinstance(kind, list):
        items = [make_value(chance, kind[0], nulls) for _ in range(count)]
        return f"[{','.join(each[0] for each in items)}]", [each[1] for each in items]
    if "*" in kind:
        fields = {text(chance): make_value(chance, kind["*"], nulls) for _ in range(count)}
        expected = {name: each[1] for name, each in fields.items()}
    else:
        names = [name for name in chance.sample(list(kind), len(kind)) if chance.random() >= nulls]
        fields = {name: make_value(chance, kind[name], nulls) for name in names}
        expected = {name: fields[name][1] if name in fields else None for name in kind}
    return (
        f"{{{','.join(f'{json.dumps(name)}:{each[0]}' for name, each in fields.items())}}}",
        expected,
    )


def as_expected(value, kind):
    """Takes away the differences in how readers hand over maps, UUIDs and JSON."""
    if value is None:
        return None
    if kind == "uuid":
        return value if isinstance(value, bytes) else uuid.UUID(str(value)).bytes
    if isinstance(kind, str):
        return value.decode() if kind == "json" and isinstance(value, bytes) else value
    if isinstance(kind, list):
        return [as_expected(each, kind[0]) for each in value]
    if "*" in kind:
        pairs = [tuple(each.values()) if isinstance(each, dict) else each for each in value]
        return {name: as_expected(each, kind["*"]) for name, each in pairs}
    return {name: as_expected(value[name], each) for name, each in kind.items()}
