"""The text that Confluent's registry makes of a compiled .proto file.

It is not the text that was compiled: a map is a list of entry messages, a group is a plain field,
type names are absolute, oneofs follow the other fields, and proto2 has no `syntax` line.
"""

import json
from collections.abc import Iterable

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)


def print_file(file: FileDescriptorProto) -> str:
    lines = [f'syntax = "{file.syntax}";'] if file.syntax else []
    if file.package:
        lines.append(f"package {file.package};")
    public = [file.dependency[index] for index in file.public_dependency]
    lines += [f'import "{name}";' for name in file.dependency if name not in public]
    lines += [f'import public "{name}";' for name in public]
    for message in file.message_type:
        lines += _message(message, file.syntax == "proto3")
    for enum in file.enum_type:
        lines += _enum(enum)
    return "\n".join(lines) + "\n"


def _block(head: str, lines: Iterable[str]) -> list[str]:
    return [head + " {", *(f"  {line}" for line in lines), "}"]


def _enum(enum: EnumDescriptorProto) -> list[str]:
    return _block(f"enum {enum.name}", (f"{each.name} = {each.number};" for each in enum.value))


def _message(message: DescriptorProto, is_proto3: bool) -> list[str]:
    lines = ["option map_entry = true;"] if message.options.map_entry else []
    oneofs: dict[str, list[str]] = {}
    for field in message.field:
        if field.HasField("oneof_index") and not field.proto3_optional:
            oneofs.setdefault(message.oneof_decl[field.oneof_index].name, []).append(_field(field))
        else:
            lines.append(_label(field, is_proto3) + _field(field))
    for name, fields in oneofs.items():
        lines += _block(f"oneof {name}", fields)
    for nested in message.nested_type:
        lines += _message(nested, is_proto3)
    for enum in message.enum_type:
        lines += _enum(enum)
    return _block(f"message {message.name}", lines)


def _label(field: FieldDescriptorProto, is_proto3: bool) -> str:
    if is_proto3 and field.label != field.LABEL_REPEATED and not field.proto3_optional:
        return ""
    return f"{field.Label.Name(field.label).removeprefix('LABEL_').lower()} "


def _field(field: FieldDescriptorProto) -> str:
    kind = field.type_name or field.Type.Name(field.type).removeprefix("TYPE_").lower()
    options = []
    if field.HasField("default_value"):
        is_quoted = kind in ("string", "bytes")
        default = json.dumps(field.default_value) if is_quoted else field.default_value
        options.append(f"default = {default}")
    if field.HasField("json_name"):
        options.append(f'json_name = "{field.json_name}"')
    listed = f" [{', '.join(options)}]" if options else ""
    return f"{kind} {field.name} = {field.number}{listed};"
