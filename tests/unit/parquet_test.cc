// Which values a column takes. tests/interop reads the files back.
#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string parquet_sink(const std::string& keys) {
  return "sinks: {o: {type: file, dir: out, format: parquet, " + keys + "}}";
}

std::string schema_of(Offline& pipeline) {
  return join(pipeline.plan().sinks.front().sink->schema(), ", ");
}

}  // namespace

TEST_CASE("a declared type takes only the values that it holds unchanged", "[parquet]") {
  const auto [type, fitting, others] = GENERATE(table<const char*, Lines, Lines>({
      {"int",
       {"-2147483648", "5.0", "1E3", R"("7")"},
       {"2147483648", "0.5", "true", R"(" -7")", "[]"}},
      {"long", {"9223372036854775807"}, {"9223372036854775808", "1e999999999999999999999"}},
      {"float", {"0.1", "16777215", R"("NaN")"}, {"0.30000000000000004", "16777217", "1e39"}},
      {"double",
       {"19.90", "0.10000000000000001", "5e-324"},
       {"9007199254740993", "1e309", "1e-400", "0.100000000000000000001"}},
      {"decimal(4,2)",
       {"99.99", "-0", "1.500", "15e-1", "0e99"},
       {"100", "0.001", "1e-99999999999999999999", R"("")"}},
      {"string", {"20", "false", R"("")"}, {"{}", R"("\ud83d")"}},
      {"boolean", {"true"}, {"1", R"("true")"}},
      {"timestamp",
       {R"("2026-03-15 08:00")", R"("2026-03-15T08:00:00.123456000+02:00")", "1773561600000", "0"},
       {R"("2026-03-15T08:00:00.1234567Z")", R"("15/03/2026")", R"("2026-02-30")", "1773561600"}},
      {"timestamp_ns", {R"("2026-03-15T08:00:00.123456789Z")"}, {R"("2300-01-01")"}},
      {"local_timestamp", {R"("2026-03-15T08:00:00")"}, {R"("2026-03-15T08:00:00Z")"}},
      {"date", {R"("2026-03-15")"}, {R"("2026-03-15T08:00:00")", R"("0000-01-01")"}},
      {"time", {R"("23:59:59.999999")"}, {R"("24:00:00")", R"("08:00Z")", "0"}},
      {"uuid",
       {R"("123E4567-e89b-12d3-a456-426614174000")"},
       {R"("123e4567-e89b-12d3-a456-4266141740-0")"}},
  }));
  Offline pipeline{parquet_sink(fmt::format("schema: {{a: '{}'}}", type))};
  for (const std::string& value : fitting)
    CHECK(pipeline(R"({"a":)" + value + '}') == R"({"a":)" + value + '}');
  for (const std::string& value : others)
    CHECK_CONTAINS(pipeline(R"({"a":)" + value + '}'), R"(type_mismatch: field "a" is )");
}

TEST_CASE("a field without a declared type gets the narrowest that holds all its values",
          "[parquet]") {
  const auto [values, type] = GENERATE(table<Lines, std::string>({
      {{"null", "1"}, "long"},
      {{"1", "1.0"}, "double"},
      {{"18446744073709551615"}, "decimal(38,0)"},
      {{"0.25", "9007199254740993"}, "decimal(38,2)"},
      {{"1e300", "9007199254740993"}, "json"},
      {{"1", R"("1")"}, "json"},
      {{R"("a")", R"("\ud83d")"}, "json"},
      {{R"("2026-03-15")", R"("2026-03-15T08:00:00Z")"}, "string"},
      {{R"("2026-03-15T08:00:00")"}, "local_timestamp"},
      {{"[]", "[null]", "[[true]]"}, "[[boolean]]"},
      {{"{}", R"({"b":1})", R"({"c":""})"}, "{b: long, c: string}"},
      {{R"({"b":1})", "[1]", R"({"b":1})"}, "json"},
  }));
  Offline pipeline{parquet_sink("")};
  for (const std::string& value : values)
    CHECK(pipeline(R"({"a":)" + value + '}').starts_with('{'));
  CHECK(schema_of(pipeline) == "a: " + type);
}

TEST_CASE("a row that is refused adds no column", "[parquet]") {
  Offline pipeline{parquet_sink("schema: {id: int}, unknown_fields: add_columns")};
  CHECK_CONTAINS(pipeline(R"({"new":1,"id":"x"})"), "type_mismatch");
  std::string wide = R"({"by_key":{"k":0)";
  for (int i = 0; i < 4999; ++i) wide += fmt::format(R"(,"k{}":0)", i);
  CHECK_CONTAINS(pipeline(wide + "}}"), R"(too_many_columns: field "by_key.k4998")");
  CHECK_CONTAINS(pipeline(R"({"\ud800":1})"), "invalid_field_name");
  wide = R"({"list":[)" +
         wide.substr(wide.find('{', 1), wide.find(R"(,"k4000")") - wide.find('{', 1)) + '}';
  for (int i = 0; i < 6000; ++i) wide += ",{}";
  CHECK_CONTAINS(pipeline(wide + "]}"), "more than 20,000,000 values");
  CHECK(schema_of(pipeline) == "id: int");
  CHECK(pipeline(R"({"id":"x","id":1})").starts_with('{'));
}

TEST_CASE("columns make the row, and leave the record as it is for other sinks", "[parquet]") {
  Offline pipeline{R"(sinks:
  o: {type: file, dir: out, format: parquet, columns: {"*": value, a: offset, none: value.missing}}
  p: {type: file, dir: out, format: parquet, schema: {a: int}, unknown_fields: reject})"};
  CHECK(pipeline(R"({"a":1})") == R"({"a":40,"none":null} + {"a":1})");
  CHECK_CONTAINS(pipeline(R"({"a":1,"b":2})"), R"(unknown_field: field "b" is not in "schema")");
}

TEST_CASE("wrong settings for Parquet and S3 name their fix", "[parquet]") {
  const auto [keys, words] = GENERATE(table<std::string, std::string>({
      {"path: a, format: parquet", R"(needs "dir")"},
      {"dir: a, schema: {a: int}", "needs format: parquet"},
      {"dir: a, compression: snappy", "needs format: parquet"},
      {"dir: a, format: parquet, unknown_fields: ignore", R"(without a "schema")"},
      {"dir: a, format: parquet, schema: {a: {b: integer}}",
       R"("a.b" has the unknown type "integer")"},
      {"dir: a, format: parquet, schema: {a: 'decimal(39,2)'}", "up to 38 digits"},
      {"dir: a, format: parquet, schema: {a: decimal(12,2)}", "put it in quotes"},
      {"dir: a, format: parquet, schema: {a: [int, long]}", "one type for all its values"},
      {"dir: a, format: parquet, schema: [a]", "a type for each field"},
      {"dir: a, s3: {region: x}", "starts with s3://"},
      {"dir: 's3://{{ key }}/a'", "may not choose the bucket"},
      {"dir: 's3://b{{ key }}'", "may not choose the bucket"},
      {"dir: 's3://'", "s3://BUCKET/FOLDER"},
      {"dir: 's3://b/../c'", "cannot be called .."},
      {"dir: 's3://b', s3: {endpoint: 'http://host/b'}", R"(the bucket goes in "dir")"},
      {"dir: 's3://b', s3: {access_key_id: a}", R"(needs "secret_access_key")"},
      {"dir: 's3://b', s3: {kms_key_id: a}", "needs encryption: aws:kms"},
      {"dir: 's3://b', roll: {size: 40GiB}", "at most 32GiB"},
      {"path: 's3://b/a'", R"("dir" also takes s3://)"},
  }));
  CHECK_CONTAINS(Offline{"sinks: {o: {type: file, " + keys + "}}"}.problems(), words);
}

TEST_CASE("a Kafka sink's timestamp is milliseconds or a time", "[kafka sink]") {
  Offline pipeline{"sinks: {o: {type: kafka, topic: t, timestamp: value.at, body: '1'}}"};
  CHECK(pipeline(R"({"at":1.5e3})").starts_with("1500|"));
  CHECK(pipeline(R"({"at":"1970-01-01T01:00:02+01:00"})").starts_with("2000|"));
  for (const char* wrong : {"-2", "0.5", R"("soon")", "{}"})
    CHECK_CONTAINS(pipeline(fmt::format(R"({{"at":{}}})", wrong)), "invalid_timestamp");
}

}  // namespace penstock
