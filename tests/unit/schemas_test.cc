// Payloads that no serializer writes. tests/interop has those that real ones do.

#include "decode/schema.h"

#include "support/test.h"

namespace penstock {
namespace {

// With the kind of each scalar, which JSON does not show of bytes.
std::string kinds_of(Document& document, NodeId node) {
  if (!document.is_container(node))
    return fmt::format("{} {},", describe(document, node), document.text(node));
  std::string kinds;
  for (const Member member : document.members(node)) kinds += kinds_of(document, member.value);
  return kinds;
}

std::string read(const char* type, const std::string& text, const std::string& payload) {
  const auto schema = compile_schema(type, std::array{SchemaText{"s", text}});
  if (!schema) return schema.error();
  Document document;
  const auto node = (*schema)->decode({payload}, document);
  if (!node) return node.error().type + ": " + node.error().message;
  std::string json;
  if (!document.write(*node, json)) return "unwritable";
  // Read as a large record is, it must come to the same.
  Document paged{0};
  const NodeId same = (*schema)->decode({payload}, paged).value();
  std::string same_json;
  CHECK((paged.write(same, same_json) && same_json == json));
  CHECK(kinds_of(paged, same) == kinds_of(document, *node));
  return json;
}

std::string avro(const std::string& text, const std::string& payload) {
  return read("AVRO", text, payload);
}

std::string protobuf(const std::string& text, const std::string& payload) {
  return read("PROTOBUF", R"(syntax = "proto3"; )" + text, '\0' + payload);
}

}  // namespace

TEST_CASE("a few bytes of Avro cannot take unbounded memory or stack", "[schemas]") {
  CHECK_CONTAINS(avro(R"({"type":"array","items":"null"})", "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F"),
                 "record_too_large: decoded, it takes more than the limit of 128MiB");
  CHECK_CONTAINS(avro(R"({"type":"record","name":"R","fields":[{"name":"r","type":"R"}]})", ""),
                 "nested deeper than 256 levels");
  CHECK_CONTAINS(avro(R"("string")", "\xFE\xFF\xFF\xFF\x0Fx"), "ends too early");
}

TEST_CASE("Avro that breaks the rules is refused", "[schemas]") {
  const auto [schema, payload, message] = GENERATE(table<std::string, std::string, std::string>({
      {R"("string")", "\x02\xE9", "not UTF-8"},
      {R"("string")", "\x01", "length is negative"},
      {R"("boolean")", "\x02", "neither 0 nor 1"},
      {R"("int")", "\x80\x80\x80\x80\x10", "more than 32 bits"},
      {R"("long")", std::string(10, '\xFF') + '\1', "more than 64 bits"},
      {R"(["null","int"])", "\x04", "a union of 2 has no entry 2"},
      {R"([["null"]])", "", "a union is a branch of a union"},
      {R"({"type":"record","name":"R"})", "", R"("fields" is not a list)"},
      {"record R {}", "", "not JSON"},
  }));
  CHECK_CONTAINS(avro(schema, payload), message);
}

TEST_CASE("Avro's rarer forms", "[schemas]") {
  CHECK(avro(R"({"type":"array","items":"int"})", "\x03\x04\x02\x04\x02\x06\x00"s) == "[1,2,3]");
  CHECK(avro(R"({"type":"bytes","logicalType":"big-decimal"})", "\x02\xF9\x04") == "-0.07");
  CHECK(avro(R"(["null",{"type":"bytes","logicalType":"decimal","scale":2}])", "\x02\x02\x05") ==
        "0.05");
  CHECK(avro(R"({"type":"map","values":["bytes","string"]})",
             "\x06\x02k\0\x02\xFF\x02\"\x02\x08/w==\x02z\0\0\0"s) ==
        R"({"k":"/w==","\"":"/w==","z":""})");
  CHECK(avro(R"({"type":"long","logicalType":"timestamp-nanos"})", "\x01") ==
        R"("1969-12-31T23:59:59.999999999Z")");
  CHECK(avro(R"({"type":"long","logicalType":"timestamp-millis"})",
             "\xFE" + std::string(8, '\xFF') + '\1') == "9223372036854775807");
  CHECK(avro(R"({"type":"long","logicalType":"date"})", "\x02") == "1");
  CHECK(avro(R"({"type":"long","connect.name":"io.debezium.time.MicroTime"})", "\x02") ==
        R"("00:00:00.000001")");
  CHECK(avro(R"({"type":"fixed","name":"D","size":12,"logicalType":"duration"})",
             "\1\0\0\0\2\0\0\0\xBC\x0B\0\0"s) == R"("P1M2DT3.004S")");
  CHECK(avro(R"({"type":"fixed","name":"U","size":16,"logicalType":"uuid"})", "0123456789abcdef") ==
        R"("30313233-3435-3637-3839-616263646566")");
  CHECK(avro(R"("bytes")", "\xFF") == R"("/w==")");
}

TEST_CASE("Protobuf's imports that a registry does not list", "[schemas]") {
  CHECK(
      protobuf(
          R"(import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
                    message M { confluent.type.Decimal d = 1 [(confluent.field_meta) = {doc: "x"}]; google.type.Date day = 2; })",
          "\x0A\x05\x0A\x01\xF9\x18\x02\x12\x07\x08\xEA\x0F\x10\x03\x18\x0F") ==
      R"({"d":-0.07,"day":"2026-03-15"})");
  CHECK_CONTAINS(
      protobuf(R"(import "other.proto"; message M { Other o = 1; })", "\x0A\x02\x08\x01"),
      "no reference that defines Other");
}

TEST_CASE("a Protobuf map is an object, as it is written and as the registry prints it",
          "[schemas]") {
  const std::string payload = "\x0A\x06\x0A\x01k\x12\x01v\x0A\x00"s;
  CHECK(protobuf("message M { map<string, bytes> tags = 1; }", payload) ==
        R"({"tags":{"k":"dg==","":""}})");
  CHECK(protobuf(
            "message M { repeated TagsEntry tags = 1; message TagsEntry { option map_entry = true; "
            "string key = 1; bytes value = 2; } }",
            payload) == R"({"tags":{"k":"dg==","":""}})");
  CHECK_CONTAINS(
      protobuf("message M { repeated E tags = 1; message E { option map_entry = true; } }",
               payload),
      "map_entry");
}

TEST_CASE("message indexes count only the messages that stand in the text", "[schemas]") {
  const std::string schema =
      "message M { map<int32, int32> m = 1; optional group G = 2 {} message N { optional int32 n = "
      "1; } }";
  CHECK(read("PROTOBUF", schema, "\x04\x00\x00\x08\x07"s) == R"({"n":7})");
  CHECK_CONTAINS(read("PROTOBUF", schema, "\x04\x00\x02"s), "name no message");
}

TEST_CASE("Protobuf's fields may take turns, and its wrappers may nest", "[schemas]") {
  CHECK(protobuf("message M { repeated int32 a = 1; repeated string b = 2; oneof o { M m = 3; bool "
                 "c = 4; } }",
                 "\x08\x01\x12\x01x\x1A\x02\x08\x09\x0A\x02\x02\x03\x20\x01\x12\x01y\x1A\x02\x08"
                 "\x04\x48\x01\x1A\x02\x08\x05") ==
        R"({"a":[1,2,3],"b":["x","y"],"m":{"a":[4,5],"b":[],"m":null,"c":null},"c":null})");
  CHECK(protobuf(
            R"(import "google/protobuf/struct.proto"; message M { google.protobuf.Struct s = 1; })",
            "\x0A\x0F\x0A\x0D\x0A\x01k\x12\x08\x32\x06\x0A\x02\x20\x01\x0A\x00"s) ==
        R"({"s":{"k":[true,null]}})");
}

TEST_CASE("Protobuf that breaks the rules is refused, and an unknown field is passed over",
          "[schemas]") {
  const std::string schema = "message M { string s = 1; M m = 2; }";
  CHECK(protobuf(schema, "\x48\x01\x0A\x01x") == R"({"s":"x","m":null})");
  CHECK_CONTAINS(protobuf(schema, "\x08\x01"), R"(wire type is not the schema's, at field "s")");
  CHECK_CONTAINS(protobuf(schema, "\x0A\x01\xE9"), "not UTF-8");
  CHECK_CONTAINS(protobuf(schema, "\0"s), "a tag is not valid");
  CHECK_CONTAINS(read("PROTOBUF", "syntax = 'proto3'; " + schema, "\x02\x02"), "name no message");
  CHECK_CONTAINS(protobuf("message M { string s; }", ""), "line 1: ");
  std::string nested;
  std::string definitions;
  for (int i = 0; i < 300; ++i) {
    const size_t size = nested.size();
    nested.insert(0, {'\x12', static_cast<char>(size | 0x80), static_cast<char>(size >> 7)});
    definitions += "message M {";
  }
  CHECK_CONTAINS(protobuf(schema, nested), "nested deeper than 256 levels");
  CHECK_CONTAINS(protobuf(definitions, ""), "nested too deeply");
}

}  // namespace penstock
