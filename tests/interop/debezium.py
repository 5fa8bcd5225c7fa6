"""A real Debezium in Kafka Connect, with the JSON converter or with Apicurio's for Avro."""

import subprocess
import zipfile
from pathlib import Path

from ..services.kafka import connect_standalone, fetch_libraries
from ..services.machine import CACHE

PLUGINS = CACHE / "debezium-3.7.1"
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"
AVRO_CONVERTER = "io.apicurio.registry.utils.converter.AvroConverter"


def converters(name, **settings):
    return {
        f"{side}.converter{suffix}": value
        for side in ("key", "value")
        for suffix, value in {"": name, **{f".{key}": v for key, v in settings.items()}}.items()
    }


def as_json(has_schemas=True):
    settings = {"schemas.enable": has_schemas, "replace.null.with.default": False}
    return converters(JSON_CONVERTER, **settings)


def as_avro(registry_url):
    settings = {
        "url": f"{registry_url}/apis/registry/v2",
        "auto-register": True,
        "as-confluent": True,
        "headers.enabled": False,
        "serializer.dereference-schema": True,
    }
    named = {f"apicurio.registry.{key}": value for key, value in settings.items()}
    return converters(AVRO_CONVERTER, **named) | {"schema.name.adjustment.mode": "avro"}


def start_debezium(brokers, folder, connectors):
    fetch_libraries(Path(__file__).with_name("debezium.xml"), PLUGINS / "debezium")
    # Without this list, Connect would have to search every class for the converter.
    if not (manifest := PLUGINS / "debezium" / "converters.jar").exists():
        with zipfile.ZipFile(manifest, "w") as jar:
            jar.writestr(
                "META-INF/services/org.apache.kafka.connect.storage.Converter", AVRO_CONVERTER
            )
    worker = as_json() | {"plugin.path": PLUGINS}
    options = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command = connect_standalone(brokers, folder, worker, *connectors, options=options)
    with (folder / "connect.log").open("wb") as log:
        return subprocess.Popen(command, stdout=log, stderr=log)
