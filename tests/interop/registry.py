"""A stand-in for the part of Confluent's Schema Registry that serializers and Penstock use."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from google.protobuf.descriptor_pb2 import FileDescriptorProto


class Registry:
    def __init__(self, proto_sources: dict[str, str] | None = None) -> None:
        """A real registry takes a compiled .proto file and gives back its text. This one looks it up."""
        self.reads: list[str] = []
        self.outage: int | None = None
        self.authorization: str | None = None
        self._proto_sources = proto_sources or {}
        self._schemas: list[dict[str, Any]] = []
        self._subjects: dict[str, list[int]] = {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self._reply(*registry._get(self._path(), self.headers["Authorization"]))

            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self._reply(200, registry.register(self._path()[1], body))

            def _path(self) -> list[str]:
                return [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]

            def _reply(self, status: int, body: Any) -> None:
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject: str, given: dict[str, Any]) -> dict[str, Any]:
        schema = {key: given[key] for key in ("schema", "schemaType", "references") if key in given}
        if schema.get("schemaType") == "AVRO":
            del schema["schemaType"]
        if schema not in self._schemas:
            self._schemas.append(schema)
        number = self._schemas.index(schema) + 1
        versions = self._subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        return schema | {"subject": subject, "id": number, "version": versions.index(number) + 1}

    def _get(self, path: list[str], authorization: str | None) -> tuple[int, Any]:
        self.reads.append("/".join(path))
        if self.outage or (self.authorization and authorization != self.authorization):
            return self.outage or 401, {"error_code": self.outage or 401, "message": "not now"}
        match path:
            case ["schemas", "types"]:
                return 200, ["AVRO", "JSON", "PROTOBUF"]
            case ["schemas", "ids", number] if 0 < int(number) <= len(self._schemas):
                return 200, self._as_text(int(number))
            case ["schemas", "ids", number]:
                return 404, {"error_code": 40403, "message": f"Schema {number} not found"}
            case ["subjects", subject, "versions", version] if subject in self._subjects:
                number = self._subjects[subject][int(version) - 1]
                found = {"subject": subject, "id": number, "version": int(version)}
                return 200, self._as_text(number) | found
            case ["subjects", _, "versions", _]:
                return 404, {"error_code": 40401, "message": "Subject not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _as_text(self, number: int) -> dict[str, Any]:
        schema = self._schemas[number - 1]
        if schema.get("schemaType") != "PROTOBUF":
            return schema
        name = FileDescriptorProto.FromString(base64.b64decode(schema["schema"])).name
        return schema | {"schema": self._proto_sources[name]}
