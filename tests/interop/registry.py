"""A stand-in for the part of Confluent's Schema Registry that serializers and Penstock use."""

import base64
import binascii
import hashlib
import json
import threading
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from ..services.https import use_tls
from .proto_text import print_file

Json = dict[str, Any]
Reply = tuple[int, Any]

DEFAULT = "."
NO_SUCH_PATH = 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


def missing(code: int) -> Reply:
    what = {40401: "Subject", 40402: "Version", 40403: "Schema"}[code]
    return 404, {"error_code": code, "message": f"{what} not found"}


def split_subject(subject: str, context: str = DEFAULT) -> tuple[str, str]:
    """The context and the name of `:.prod:orders-value`."""
    if not subject.startswith(":."):
        return context, subject
    context, _, name = subject[1:].partition(":")
    return context, name


def guid_of(schema: Json) -> str:
    return str(uuid.UUID(bytes=hashlib.md5(json.dumps(schema).encode()).digest()))


def as_text(schema: str) -> str:
    """Serializers register a compiled file in base64, and people register its text."""
    try:
        return print_file(FileDescriptorProto.FromString(base64.b64decode(schema, validate=True)))
    except binascii.Error:
        return schema


@dataclass
class Context:
    """Each numbers its own schemas from 1."""

    schemas: list[Json] = field(default_factory=list)
    subjects: dict[str, list[int]] = field(default_factory=dict)


class Registry:
    def __init__(self, certificates: Path | None = None) -> None:
        self.reads: list[str] = []
        self.outage: int | None = None
        self.authorization: str | None = None
        # Releases before 8.0 have none.
        self.has_guids = True
        # For the start of a path: how many more reads of it a node that lags behind answers.
        self.lag: dict[str, int] = {}
        self._contexts: dict[str, Context] = defaultdict(Context, {DEFAULT: Context()})
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                context, path = self._place()
                subject = dict(parse_qsl(urlsplit(self.path).query)).get("subject", "")
                registry.reads.append("/".join(path))
                refusal = registry._refusal("/".join(path), self.headers["Authorization"])
                self._reply(*refusal or registry._get(context, path, subject))

            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                context, path = self._place()
                # Apicurio's converter registers by that registry's own API.
                if subject := self.headers["X-Registry-ArtifactId"]:
                    number = registry.register(subject, {"schema": json.dumps(body)})["id"]
                    self._reply(200, {"id": subject, "globalId": number, "contentId": number})
                    return
                self._reply(200, registry.register(path[1], body, context))

            def _place(self) -> tuple[str, list[str]]:
                path = [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]
                return (path[1], path[2:]) if path[0] == "contexts" else (DEFAULT, path)

            def _reply(self, status: int, body: Any) -> None:
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
                self.send_header("Content-Length", str(len(json.dumps(body))))
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificates:
            use_tls(self._server, certificates)
        self.url = f"http{'s' if certificates else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject: str, given: Json, context: str = DEFAULT) -> Json:
        schema = {key: given[key] for key in ("schema", "schemaType", "references") if key in given}
        if schema.get("schemaType") == "AVRO":
            del schema["schemaType"]
        if schema.get("schemaType") == "PROTOBUF":
            schema["schema"] = as_text(schema["schema"])
        context, subject = split_subject(subject, context)
        schemas = self._contexts[context].schemas
        if schema not in schemas:
            schemas.append(schema)
        number = schemas.index(schema) + 1
        versions = self._contexts[context].subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return self._entry(context, subject, number)

    def _entry(self, context: str, subject: str, number: int) -> Json:
        schema = self._contexts[context].schemas[number - 1]
        return schema | {
            "subject": subject if context == DEFAULT else f":{context}:{subject}",
            "version": self._contexts[context].subjects[subject].index(number) + 1,
            "id": number,
            "guid": guid_of(schema),
        }

    def _refusal(self, path: str, authorization: str | None) -> Reply | None:
        if self.outage or (self.authorization and authorization != self.authorization):
            return self.outage or 401, {"error_code": self.outage or 401, "message": "not now"}
        for start, left in self.lag.items():
            if left > 0 and path.startswith(start):
                self.lag[start] -= 1
                return missing(40403 if path.startswith("schemas") else 40401)
        return None

    def _get(self, context: str, path: list[str], subject: str) -> Reply:
        match path:
            case ["schemas", "types"]:
                return 200, ["AVRO", "JSON", "PROTOBUF"]
            case ["schemas", "ids", number] if int(number) < 2**31:
                return self._by_id(int(number), *split_subject(subject, context))
            case ["schemas", "guids", guid, *rest] if self.has_guids:
                found = [
                    (schema, {"context": name, "id": number})
                    for name, each in sorted(self._contexts.items())
                    for number, schema in enumerate(each.schemas, 1)
                    if guid_of(schema) == guid
                ]
                if rest == ["ids"]:
                    return 200, [place for _, place in found]
                return (200, found[0][0] | {"guid": guid}) if found else missing(40403)
            case ["subjects", subject, "versions", version]:
                return self._by_version(
                    -1 if version == "latest" else int(version), *split_subject(subject, context)
                )
        return NO_SUCH_PATH

    def _searched(self, context: str) -> list[str]:
        """A subject that names no context is looked for in all, and in the default one first."""
        return sorted(self._contexts) if context == DEFAULT else [context]

    def _by_id(self, number: int, context: str, subject: str) -> Reply:
        for each in self._searched(context):
            if number in self._contexts[each].subjects.get(subject, []):
                return 200, self._entry(each, subject, number)
        if context == DEFAULT or not subject:
            for other, numbers in self._contexts[context].subjects.items():
                if number in numbers:
                    return 200, self._entry(context, other, number)
        return missing(40403)

    def _by_version(self, version: int, context: str, subject: str) -> Reply:
        for each in self._searched(context):
            numbers = self._contexts[each].subjects.get(subject, [])
            if 0 < (wanted := len(numbers) if version == -1 else version) <= len(numbers):
                return 200, self._entry(each, subject, numbers[wanted - 1])
        return missing(40402 if subject in self._contexts[context].subjects else 40401)
