// Wrong settings of the HTTP, Elasticsearch and Kafka sinks and of formats, and what their slots
// refuse.

#include "support/offline.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("a wrong setting of a sink is an error that names the remedy", "[settings]") {
  const std::string api = "type: http, url: 'http://h/', ";
  const std::string search = "type: elasticsearch, url: 'http://h/', index: i, ";
  const std::string topic = "type: kafka, topic: t, ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {api + "envelope: '{\"a\": {{ records }}}'", "needs format: json_array"},
      {api + "format: json_array, envelope: '{}'", "needs {{ records }}"},
      {api + "format: json_array, envelope: '[{{ value }}]'", "takes no other record data"},
      {api + "format: json_array, envelope: '[\"{{ records }}\"]'", "without quotes"},
      {api + "format: json_array, envelope: '[{{ records }}, {{ records }}]'", "must be JSON"},
      {api + "response: {per: batch, items: a}", "does not go with per: batch"},
      {api + "sign: {scheme: standard_webhooks, secret: 'not base64!'}", "must be base64"},
      {api + "sign: {scheme: standard_webhooks, secret: whsec_YWJj, header: X}", "remove it"},
      {api + "sign: {scheme: standard_webhooks, secret: YWJj}, compression: gzip", "read text"},
      {topic + "concurrency: auto", "\"concurrency\" must be"},
      {topic + "format: registry", "needs the registry's address"},
      {topic + "key_subject: s", "needs key_format: registry"},
      {search + "tombstones: delete", "needs \"id\""},
      {search + "version: timestamp", "needs \"id\""},
      {search + "id: key, data_stream: true, tombstones: delete", "never change"},
      {search + "api_key: abcd, basic_auth: {username: u}", "keep one"},
      {search + "id: key, tombstones: delete, version: value.v",
       "warning: a tombstone has no value"},
      {"type: elasticsearch, url: 'http://h', index: 'a{{ timestamp }}', id: key, tombstones: "
       "delete",
       "may not find its document's index"},
      {search + "compression: zstd", "use gzip"},
      {"type: elasticsearch, url: 'http://h/_bulk', index: i", "address alone"},
      {"type: elasticsearch, url: 'http://h', index: 'Logs-{{ topic }}'", "lower case"},
      {"type: file, path: f, escape_formulas: false", "needs format: csv"}};
  for (const auto& [keys, problem] : cases)
    CHECK_CONTAINS(Offline{"sinks: {s: {" + keys + "}}"}.problems(), problem);
}

TEST_CASE("a wrong schema file is an error in the pipeline file", "[settings]") {
  const std::vector<std::pair<std::string, std::string>> files{
      {"a.avsc", R"({"type": "recrod"})"},
      {"nameless.avsc", R"({"type": "record", "fields": []})"},
      {"typeless.avsc", R"({"type": "record", "name": "a", "fields": [{"name": "b"}]})"},
      {"two.proto", "syntax = 'proto3'; package p; message A {} message B {}"},
      {"broken.proto", "syntax = 'proto3';\r\n\r\nmessage {"},
      {"loop.proto", "syntax = 'proto3'; import 'loop.proto'; message A {}"},
      {"lacking.proto", "syntax = 'proto3'; import 'gone.proto'; message A { Gone g = 1; }"}};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"format: protobuf", "needs \"schema\""},
      {"format: avro, registry: {url: 'http://h'}", "write format: registry"},
      {"key_format: avro", "needs \"key_schema\""},
      {"format: int32", "\"format\" must be"},
      {"schema: a.avsc", "needs format: avro"},
      {"format: avro, message: A", "needs format: protobuf"},
      {"format: avro, schema: gone.avsc", "gone.avsc"},
      {"format: avro, schema: a.avsc", "a.avsc is no Avro schema: the type \"recrod\""},
      {"format: avro, schema: nameless.avsc", "a type's name is missing"},
      {"format: avro, schema: typeless.avsc", R"("type", "items" or "values" is missing)"},
      {"format: protobuf, schema: a.avsc", "no descriptor set"},
      {"format: protobuf, schema: [two.proto, two.proto]", "at most 1 file"},
      {"format: protobuf, schema: two.proto", "several messages; name one of p.A, p.B"},
      {"format: protobuf, schema: two.proto, message: C", "no message \"C\""},
      {"format: protobuf, schema: broken.proto", "line 3"},
      {"format: protobuf, schema: loop.proto", "imports itself"},
      {"format: protobuf, schema: lacking.proto", "Gone of A.g is not defined"}};
  for (const auto& [keys, problem] : cases)
    CHECK_CONTAINS(
        (Offline{"source: {brokers: b, topics: t, group: g, " + keys + "}\n", files}.problems()),
        problem);
}

TEST_CASE("a record that the bulk API would refuse is refused first", "[settings]") {
  Offline pipeline{
      "sinks: {s: {type: elasticsearch, url: 'http://h', index: '{{ value.i }}', id: value.id, "
      "version: value.v, body: value.doc}}"};
  const auto run = [&](const std::string& change) {
    return pipeline(R"({"i": "a", "id": 7, "v": "1970-01-01T00:00:01Z", "doc": {}, )" + change +
                    "}");
  };
  CHECK(run(R"("id": {"a": 1})") == R"(a|{"a": 1}|1000000|{})");
  for (const char* index : {".security", "A", "a,b", "<a>", "_all", "", "a b", "a\\n"})
    CHECK(run(fmt::format(R"("i": "{}")", index)).starts_with("invalid_index"));
  CHECK(run(R"("id": "")").starts_with("invalid_id"));
  CHECK(run(fmt::format(R"("id": "{:513}")", "x")).starts_with("invalid_id"));
  CHECK(run(R"("id": null)").starts_with("missing_value"));
  CHECK(run(R"("v": -1)").starts_with("invalid_version"));
  CHECK(run(R"("doc": [])").starts_with("not_an_object"));
}

TEST_CASE("CSV for programs keeps text that looks like a formula", "[settings]") {
  const bool escapes = GENERATE(true, false);
  Offline pipeline{fmt::format(
      "sinks: {{s: {{type: file, path: o.csv, format: csv, columns: {{'=a': value}}{}}}}}",
      escapes ? "" : ", escape_formulas: false")};
  REQUIRE(pipeline.writer()->write(batch_of(*pipeline.process(records_of({R"("@x")"}))),
                                   Clock::now() + 10s));
  CHECK(pipeline.scratch.lines("o.csv") == (escapes ? Lines{"'=a", "'@x"} : Lines{"=a", "@x"}));
}

}  // namespace penstock
