"""Valid inputs for each target to start from."""

import json
import zlib
from typing import Any

FRAME = b"\0\0\0\0\x07"


def parts(*texts: str | bytes) -> bytes:
    return b"\n--\n".join(each.encode() if isinstance(each, str) else each for each in texts)


def avro(schema: Any, payload: bytes) -> bytes:
    return parts(json.dumps(schema, separators=(",", ":")), FRAME + payload)


def logical(base: str, name: str, /, **more: Any) -> dict[str, Any]:
    return {"type": base, "logicalType": name, **more}


def container(codec: bytes, block: bytes) -> bytes:
    sync = b"s" * 16
    header = b'\4\x16avro.schema\x0c"long"\x14avro.codec' + bytes([2 * len(codec)]) + codec
    return b"Obj\1" + header + b"\0" + sync + b"\4" + bytes([2 * len(block)]) + block + sync


LIST = {
    "type": "record",
    "name": "a.List",
    "fields": [
        {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"]}},
        {"name": "m", "type": {"type": "map", "values": {"type": "array", "items": "string"}}},
        {"name": "next", "type": ["null", "List", "float", "double", "boolean", "bytes"]},
    ],
}

PROTO3 = """syntax="proto3"; import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto"; import "confluent/type/decimal.proto";
message M { repeated sint64 a=1; map<string,M> m=2; oneof o { string s=3; M n=4; } E e=5;
google.protobuf.Timestamp t=6; google.protobuf.Value v=7; confluent.type.Decimal d=8;
fixed32 f=9; double g=10; enum E { Z=0; } message N { bytes b=1; } }"""
PROTO2 = """syntax="proto2"; message M { optional int32 a=1 [default=-3];
repeated group G=2 { optional string s=3 [default="x"]; optional M m=4; } }"""
PRINTED = """syntax="proto3"; import "google/type/dayofweek.proto"; message M { repeated AEntry a=1;
message AEntry { option map_entry=true; string key=1; google.type.DayOfWeek value=2; } }"""

SEEDS = {
    "json": [
        b'\xef\xbb\xbf{"a":[1,-2.5e+3,true,null,{}],"b\\u00e9":"\\ud83d\\ude00\\n\xc3\xa9","a":[]}\r\n'
    ],
    "path": [parts('value.a[1]["b-c"].d', "headers['x']", '{"a":[{"b-c":{"d":1}},2]}')],
    "template": [b'http://h/{{ value.a }}/{{ f({1}, \'}}\', "\\"") }}?q'],
    "time": [
        parts("2026-03-29T02:30:00.123456+02:00", "", "UTC"),
        parts("2026-03-29 02:30", "", "Europe/Berlin"),
        parts("29.03.2026 02:30:01.5", "%d.%m.%Y %H:%M:%E*S", "+05:30"),
        parts("1h30m", "%s", "UTC"),
    ],
    "avro": [
        avro(LIST, b"\x02\x02\x02k\x01\x04\x02s\x00\x00\x02\x00\x00\x00"),
        avro(logical("bytes", "decimal", scale=2), b"\x04\xff\x01"),
        avro(logical("bytes", "big-decimal"), b"\x02\x07\x02"),
        avro(logical("fixed", "duration", name="D", size=12), b"\x01" * 12),
        avro(logical("fixed", "uuid", name="U", size=16), b"\x01" * 16),
        avro(logical("int", "date"), b"\xfe\x7f"),
        avro(logical("long", "time-micros"), b"\xfe\x7f"),
        avro(logical("long", "timestamp-nanos"), b"\xff" * 9 + b"\x01"),
    ],
    "avro_file": [
        parts(json.dumps(LIST), b"\x02\x00\x00"),
        parts('"int"', b"\xc3\1\x8f\x5c\x39\x3f\x1a\xd5\x75\x72\2"),
        parts("", container(b"null", b"\2\4")),
        parts("", container(b"deflate", zlib.compress(b"\2\4", wbits=-15))),
        parts("", container(b"snappy", b"\2\4\2\4crc!")),
        parts("", container(b"zstandard", b"\x28\xb5\x2f\xfd\x20\2\x11\0\0\2\4")),
    ],
    "avro_writer": [
        parts(json.dumps(LIST), '{"e":"A","m":{"k":["s"]},"next":{"e":"B","m":{},"next":1.5}}'),
        parts(
            json.dumps(LIST | {"fields": [{"name": "b", "type": "bytes", "default": "\xff"}]}), "{}"
        ),
        parts(json.dumps(logical("fixed", "decimal", name="D", size=4, scale=2)), "-1.25e1"),
        parts(json.dumps(logical("bytes", "big-decimal")), '"1.50"'),
        parts(json.dumps(logical("fixed", "duration", name="D", size=12)), '"P1M2DT3.004S"'),
        parts(json.dumps(logical("long", "timestamp-nanos")), '"2026-03-29T02:30:00.123456789Z"'),
        parts(json.dumps(logical("int", "time-millis")), '"02:30:00.123"'),
    ],
    "proto_file": [parts(PROTO3, b"\n\2\1\2"), parts('import "a.proto"; ' + PROTO2, b"\x08\1")],
    "descriptor_set": [
        parts(b'\n\x1b\n\1f"\x16\n\1M\x12\x11\n\1a\x18\1 \1(\x0b2\2.MR\2aa', b"\n\0")
    ],
    "protobuf": [
        parts(
            PROTO3, FRAME + b"\0\n\2\1\2\x12\7\n\1k\x12\2(\1\x1a\1s2\2\x08\1:\2 \1B\5\n\1\7\x18\2"
        ),
        parts(PROTO3, FRAME + b"\4\0\0\n\1b"),
        parts(PROTO3, b"\n\1b", b"\1" + b"g" * 16 + b"\4\0\0"),
        parts(PRINTED, FRAME + b"\0\n\5\n\1k\x10\1"),
        parts(PROTO2, FRAME + b'\0\x13\x1a\1y"\2\x08\1\x14'),
    ],
}
