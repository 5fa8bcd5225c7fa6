"""How a record's schema is found: contexts, GUIDs, headers, lagging nodes and TLS."""

import json
import uuid

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from ..services.https import client_tls
from .registry import Registry
from .rig import CERTIFICATES, FormatsRig, proto_class, record

IN_HEADER = {"schema.id.serializer": header_schema_id_serializer}


class FindingSchemas(FormatsRig):
    def client_in(self, context):
        return SchemaRegistryClient({"url": f"{self.registry.url}/contexts/{context}"})

    def order(self, client, field):
        """Refers to a subject of the client's own context."""
        client.register_schema("money", Schema(json.dumps(record("Money", **{field: "long"}))))
        text = json.dumps(record("Order", total="Money"))
        return Schema(text, "AVRO", [SchemaReference("Money", "money", 1)])

    def with_header(self, serializer, value, side=MessageField.VALUE):
        context = SerializationContext(self.topic, side, [])
        return serializer(value, context), context.headers

    def test_a_number_and_its_references_are_those_of_the_topics_context(self):
        self.client.register_schema("other-value", self.order(self.client, "wrong"))
        prod = self.client_in(".prod")
        value = {"total": {"cents": 5}}
        payload = AvroSerializer(prod, self.order(prod, "cents"))(value, self.as_value)
        self.assertEqual(payload[:5], b"\0\0\0\0\2")
        self.assertEqual(self.delivered(payload), [value])

    def test_a_key_and_a_value_may_have_one_number_in_two_contexts(self):
        as_key = SerializationContext(self.topic, MessageField.KEY)
        key = AvroSerializer(self.client_in(".keys"), '"string"')("k", as_key)
        value = self.avro("long", 5)
        self.assertEqual(key[:5], value[:5])
        self.source["key_format"] = "registry"
        self.assertEqual(self.delivered(value, value, key=key, body="{key, value}"), [["k", 5]] * 2)

    def test_a_context_in_the_url_serves_subjects_of_any_name(self):
        self.registry.register("other", {"schema": '"boolean"'})
        self.registry.register(":.prod:shop.Count", {"schema": '"long"'})
        self.source["registry"]["url"] += "/contexts/.prod"
        self.assertEqual(self.delivered(b"\0\0\0\0\1\x0a"), [5])

    def test_guids_and_numbers_in_headers(self):
        self.order(self.client, "wrong")
        prod = self.client_in(".prod")
        order = {"total": {"cents": 5}}
        avro = AvroSerializer(prod, self.order(prod, "cents"), conf=IN_HEADER)
        reason, money = proto_class("shop.Refund.Reason"), proto_class("shop.Money")
        checked = JSONSerializer('{"title": "N", "type": "object"}', self.client, conf=IN_HEADER)
        count = self.registry.register(f":.prod:{self.topic}-value", {"schema": '"long"'})
        by_number = ("__value_schema_id", b"\0" + count["id"].to_bytes(4))
        keys = AvroSerializer(self.client, '"string"', conf=IN_HEADER)
        key, key_headers = self.with_header(keys, "k", MessageField.KEY)
        cases = [
            (self.with_header(avro, order), order),
            (
                self.with_header(
                    ProtobufSerializer(reason, self.client, IN_HEADER), reason(text="late")
                ),
                {"text": "late"},
            ),
            (
                self.with_header(ProtobufSerializer(money, self.client, IN_HEADER), money()),
                {"cents": 0},
            ),
            (self.with_header(checked, {"n": 1}), {"n": 1}),
            ((b"\2", [("__value_schema_id", b"outdated"), by_number]), 1),
            ((b"\1" + uuid.UUID(count["guid"]).bytes + b"\4", []), 2),
        ]
        records = [(value, headers + key_headers) for (value, headers), _ in cases]
        broken = (b"\2", [("__value_schema_id", b"\1short"), *key_headers])
        self.source["key_format"] = "registry"
        got = self.delivered(broken, *records, key=key, body="{key, value}")
        self.assertEqual(got, [["k", value] for _, value in cases])
        self.assertRegex(self.log, "invalid_framing.*the header __value_schema_id holds no")

    def test_a_stray_guid_is_no_outage_of_a_registry_that_has_none(self):
        self.registry.has_guids = False
        got = self.delivered(b"\1" * 20, self.avro("long", 5), retry={"outage": "1s"})
        self.assertEqual(got, [5])
        self.assertIn("unknown_schema: the registry has no schema 01010101-0101-", self.log)

    def test_a_node_that_lags_is_asked_again(self):
        value = {"total": {"cents": 5}}
        payload = AvroSerializer(self.client, self.order(self.client, "cents"))(
            value, self.as_value
        )
        self.registry.lag = {"schemas/ids": 4, "subjects/money": 1}
        self.assertEqual(self.delivered(payload, retry={"attempts": 1}), [value])
        self.assertEqual(set(self.registry.lag.values()), {0})

    def test_tls_with_a_private_authority_and_a_client_certificate(self):
        registry = Registry(CERTIFICATES)
        self.addCleanup(registry.close)
        registry.register("count", {"schema": '"long"'})
        self.produce(b"\0\0\0\0\1\x0a")
        tls = client_tls(CERTIFICATES)
        stranger = tls | {"ca_file": str(CERTIFICATES / "other-ca.pem")}
        for wrong, says in ((stranger, "tls.ca_file"), ({"ca_file": tls["ca_file"]}, "")):
            self.source["registry"] = {"url": registry.url, "tls": wrong}
            result = self.run_to_end(retry={"outage": "100ms"})
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, f"registry has been unavailable.*{says}")
            self.assertIn("dead-lettered 0", result.stderr)
        self.assertEqual(registry.reads, [])
        self.source["registry"]["tls"] = tls
        self.assertEqual(self.delivered(), [5])
