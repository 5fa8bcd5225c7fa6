// Payloads that no serializer writes. tests/interop has those that real ones do.

#include "decode/schema.h"

#include "support/test.h"

namespace penstock {
namespace {

std::string read(const char* type, const std::string& text, const std::string& payload) {
  const auto schema = compile_schema(type, std::array{SchemaText{"s", text}});
  if (!schema) return schema.error();
  Document document;
  const auto node = (*schema)->decode(payload, document);
  if (!node) return node.error().type + ": " + node.error().message;
  std::string json;
  return document.write(*node, json) ? json : "unwritable";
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
  CHECK(avro(R"({"type":"bytes","logicalType":"big-decimal"})", "\x06\x02\xF9\x04") == "-0.07");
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
