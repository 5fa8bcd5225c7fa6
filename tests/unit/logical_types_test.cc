// The types that a sink finds on its cells, from each format and through the steps.

#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string type_name(LogicalType type) {
  constexpr auto id_names = std::to_array<std::string_view>(
      {"plain",           "undeclared", "parsed_json", "int32",    "int64",
       "uint64",          "float32",    "float64",     "decimal",  "variable_decimal",
       "bytes",           "uuid",       "json",        "date",     "timestamp",
       "local_timestamp", "time",       "duration",    "interval", "nested"});
  const std::string_view name = id_names.at(std::to_underlying(type.id));
  if (type.id == LogicalType::Id::decimal)
    return fmt::format("{}({},{})", name, type.precision, type.scale);
  return type.scale == 0 ? std::string{name} : fmt::format("{}({})", name, type.scale);
}

// Such as `{a: [int32 1, plain null]}`.
std::string with_types(Document& document, NodeId node) {
  if (!document.is_container(node))
    return fmt::format("{} {}", type_name(document.type(node)), document.text(node));
  const bool is_object = document.is(node, Kind::object);
  Lines members;
  for (const Member member : document.members(node)) {
    members.push_back((is_object ? fmt::format("{}: ", member.name) : "") +
                      with_types(document, member.value));
  }
  return fmt::format("{}{}{}", is_object ? '{' : '[', join(members, ", "), is_object ? '}' : ']');
}

std::string with_types(const Cell& cell) {
  if (cell.type().id != LogicalType::Id::nested)
    return fmt::format("{} {}", type_name(cell.type()), cell.text());
  Document document;
  return with_types(document, document.parse_in_pages(cell.text(), cell.element_types()).value());
}

struct OneSchemaRegistry final : Services {
  std::shared_ptr<const Call> ask(size_t /*service*/, CallRequest /*question*/,
                                  std::string /*record*/, const Wake& /*wake*/) override {
    auto call = std::make_shared<Call>();
    call->result = std::make_shared<const CallResponse>(CallResponse{.schema = schema});
    call->is_done = true;
    return call;
  }
  bool has_room() override { return true; }

  std::shared_ptr<const Schema> schema;
};

// `name: type value` for each field that a table gets, or the dead letter's message.
Lines typed_fields(const std::string& value, const std::string& steps,
                   std::shared_ptr<const Schema> schema = nullptr) {
  Offline pipeline{
      fmt::format("source: {{brokers: b, topics: [t], group: g{}}}\n"
                  "transforms: {}\n"
                  "limits: {{script_time: 1m}}\n"
                  "sinks: {{db: {{type: postgres, url: 'postgresql://localhost/d', table: t}}}}",
                  schema ? ", format: registry, registry: {url: 'http://localhost'}" : "", steps)};
  OneSchemaRegistry registry;
  registry.schema = std::move(schema);
  config::Problems problems;
  Processor processor{pipeline.plan(), &registry, problems};
  auto chunk = std::make_shared<Chunk>(Partition{"t"}, 0);
  chunk->append({.offset = 0, .value = value});
  PartitionBacklog backlog;
  backlog.add(chunk);
  Lines fields;
  while (!backlog.is_empty()) {
    const auto processed = processor.process(backlog);
    if (!processed) continue;
    for (const Item& item : processed->items) {
      const auto cells = item.cells.subspan(pipeline.plan().sinks.front().slots.size() - 1);
      for (size_t i = 0; i + 1 < cells.size(); i += 2)
        fields.push_back(fmt::format("{}: {}", cells[i].text(), with_types(cells[i + 1])));
    }
    for (const Rejection& each : processed->rejections) fields.push_back(each.letter.error.message);
  }
  return fields;
}

Lines registry_fields(const char* format, const std::string& text, const std::string& payload,
                      const std::string& steps) {
  return typed_fields("\0\0\0\0\1"s + payload, steps,
                      compile_schema(format, std::array{SchemaText{"s", text}}).value());
}

// A record whose only field is `v`.
Lines avro_fields(const std::string& type, const std::string& payload,
                  const std::string& steps = "[]") {
  return registry_fields(
      "AVRO", R"({"type":"record","name":"R","fields":[{"name":"v","type":)" + type + "}]}",
      payload, steps);
}

// Likewise. `schema` is the inside of the field's schema.
Lines connect_fields(const std::string& schema, const std::string& json,
                     const std::string& steps = "[{use: unwrap_connect}]") {
  return typed_fields(R"({"schema":{"type":"struct","fields":[{"field":"v",)" + schema +
                          R"(}]},"payload":{"v":)" + json + "}}",
                      steps);
}

std::string avro_long(int64_t number) {
  std::string bytes;
  auto zigzag = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) bytes += static_cast<char>(zigzag | 0x80);
  return bytes + static_cast<char>(zigzag);
}

std::string avro_string(const std::string& text) { return avro_long(std::ssize(text)) + text; }

const std::string avro_lines = R"({"type":"array","items":{"type":"record","name":"L","fields":[
    {"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}},
    {"name":"tag","type":"bytes"},
    {"name":"a\"b","type":"string"},
    {"name":"day","type":["null",{"type":"int","logicalType":"date"}]}]}})";
const std::string avro_line = "\x04\x07\xC6\x02t\x02s\x02\x02";
const std::string typed_line =
    R"({price: decimal(5,2) 19.90, tag: bytes t, a"b: plain s, day: date 1970-01-02})";

std::string avro_lines_payload(int count) {
  std::string payload = avro_long(count);
  for (int i = 0; i < count; ++i) payload += avro_line;
  return payload + '\0';
}

}  // namespace

TEST_CASE("logical types: Avro's reach a cell, alone and in an array", "[types]") {
  const auto [type, payload, expected] = GENERATE(table<std::string, std::string, std::string>({
      {R"("int")", "\x02", "int32 1"},
      {R"("long")", "\x02", "int64 1"},
      {R"("float")", "\0\0\xC0\x3F"s, "float32 1.5"},
      {R"("double")", "\0\0\0\0\0\0\xF8\x7F"s, "float64 NaN"},
      {R"("bytes")", "\x02\xFF", "bytes \xFF"},
      {R"({"type":"bytes","logicalType":"decimal","precision":5,"scale":2})", "\x04\x07\xC6",
       "decimal(5,2) 19.90"},
      {R"({"type":"bytes","logicalType":"decimal","precision":1000,"scale":1})", "\x02\x01",
       "decimal(0,1) 0.1"},
      {R"({"type":"bytes","logicalType":"decimal","scale":256})", "\x02\x01",
       "variable_decimal 0." + std::string(255, '0') + "1"},
      {R"({"type":"bytes","logicalType":"big-decimal"})", "\x06\x02\xF9\x04",
       "variable_decimal -0.07"},
      {R"({"type":"int","logicalType":"date"})", "\x02", "date 1970-01-02"},
      {R"({"type":"int","logicalType":"date"})", avro_long(3'000'000), "date 3000000"},
      {R"({"type":"long","logicalType":"date"})", "\x02", "int64 1"},
      {R"({"type":"int","logicalType":"time-millis"})", "\x02", "time(3) 00:00:00.001"},
      {R"({"type":"long","logicalType":"timestamp-micros"})", "\x02",
       "timestamp(6) 1970-01-01T00:00:00.000001Z"},
      {R"({"type":"long","logicalType":"local-timestamp-millis"})", "\x02",
       "local_timestamp(3) 1970-01-01T00:00:00.001"},
      {R"({"type":"fixed","name":"D","size":12,"logicalType":"duration"})",
       "\1\0\0\0\2\0\0\0\xBC\x0B\0\0"s, "interval(3) P1M2DT3.004S"},
      {R"({"type":"fixed","name":"U","size":16,"logicalType":"uuid"})", "0123456789abcdef",
       "uuid 30313233-3435-3637-3839-616263646566"},
      {R"({"type":"string","logicalType":"uuid"})",
       avro_string("30313233-3435-3637-3839-616263646566"),
       "uuid 30313233-3435-3637-3839-616263646566"},
      {R"({"type":"string","connect.name":"io.debezium.data.Json"})", avro_string(R"({"a":1})"),
       R"(json {"a":1})"},
  }));
  CHECK(avro_fields(type, payload) == Lines{"v: " + expected});
  CHECK(
      avro_fields(R"({"type":"array","items":)" + type + "}", "\x04" + payload + payload + '\0') ==
      Lines{fmt::format("v: [{0}, {0}]", expected)});
}

TEST_CASE("logical types: Protobuf's reach a cell, alone and in an array", "[types]") {
  // The payload is field 1.
  const auto [type, payload, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"sint32", "\x08\x01", "int32 -1"},
      {"uint32", "\x08\x01", "int64 1"},
      {"int64", "\x08\x01", "int64 1"},
      {"uint64", "\x08\x01", "uint64 1"},
      {"float", "\x0D\0\0\xC0\x3F"s, "float32 1.5"},
      {"bytes", "\x0A\x01\xFF", "bytes \xFF"},
      {"google.protobuf.Int32Value", "\x0A\x02\x08\x01", "int32 1"},
      {"google.protobuf.Timestamp", "\x0A\x02\x08\x01", "timestamp(9) 1970-01-01T00:00:01.000Z"},
      {"google.protobuf.Duration", "\x0A\x02\x08\x03", "duration(9) 3.000s"},
      {"google.type.Date", "\x0A\x07\x08\xEA\x0F\x10\x03\x18\x0F", "date 2026-03-15"},
      {"google.type.TimeOfDay", "\x0A\x02\x08\x12", "time(9) 18:00:00.000"},
      {"confluent.type.Decimal", "\x0A\x05\x0A\x01\xF9\x18\x02", "variable_decimal -0.07"},
  }));
  const auto fields_of = [](const std::string& declared, const std::string& bytes) {
    return registry_fields("PROTOBUF", R"(syntax = "proto3";
        import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto";
        import "google/protobuf/duration.proto"; import "google/type/date.proto";
        import "google/type/timeofday.proto"; import "confluent/type/decimal.proto";
        message M { )" + declared + " v = 1; }",
                           '\0' + bytes, "[]");
  };
  CHECK(fields_of(type, payload) == Lines{"v: " + expected});
  CHECK(fields_of("repeated " + type, payload + payload) ==
        Lines{fmt::format("v: [{0}, {0}]", expected)});
}

TEST_CASE("logical types: Connect's reach a cell, alone and in an array", "[types]") {
  const std::string decimal = R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal",
      "parameters":{"scale":"2","connect.decimal.precision":"5"})";
  const auto [schema, json, expected] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {R"("type":"int16")", "1", "int32 1"},
      {R"("type":"int64")", "1", "int64 1"},
      {R"("type":"float")", "1.50", "float32 1.50"},
      {R"("type":"bytes")", R"("/w==")", "bytes \xFF"},
      {R"("type":"int32","name":"date")", "1", "int32 1"},
      {decimal, R"("B8Y=")", "decimal(5,2) 19.90"},
      {decimal, "19.90", "decimal(5,2) 19.90"},
      {R"("type":"struct","name":"io.debezium.data.VariableScaleDecimal")",
       R"({"scale":2,"value":"+Q=="})", "variable_decimal -0.07"},
      {R"("type":"string","name":"io.debezium.data.Uuid")",
       R"("30313233-3435-3637-3839-616263646566")", "uuid 30313233-3435-3637-3839-616263646566"},
      {R"("type":"string","name":"io.debezium.time.ZonedTimestamp")", R"("2026-03-15T18:42:42Z")",
       "timestamp(9) 2026-03-15T18:42:42Z"},
      {R"("type":"int32","name":"io.debezium.time.Date")", "-2147472691", "date -infinity"},
      {R"("type":"int64","name":"io.debezium.time.MicroTime")", "86400000000", "time(6) 24:00:00"},
      {R"("type":"double","name":"io.debezium.time.MicroDuration")", "1.5",
       "duration(6) 1.5 microseconds"},
  }));
  CHECK(connect_fields(schema, json) == Lines{"v: " + expected});
  CHECK(connect_fields(R"("type":"array","items":{)" + schema + "}",
                       fmt::format("[{0}, null, {0}]", json)) ==
        Lines{fmt::format("v: [{0}, plain null, {0}]", expected)});
}

TEST_CASE("logical types: a Connect type is the same in Avro and in JSON", "[types]") {
  const auto [name, count, expected] = GENERATE(table<std::string, int64_t, std::string>({
      {"org.apache.kafka.connect.data.Timestamp", 1, "timestamp(3) 1970-01-01T00:00:00.001Z"},
      {"io.debezium.time.NanoTimestamp", -1, "local_timestamp(9) 1969-12-31T23:59:59.999999999"},
      {"io.debezium.time.MicroTimestamp", 9'223'372'036'825'200'000, "local_timestamp(6) infinity"},
      {"io.debezium.time.Timestamp", -9'223'372'036'832'400'000, "local_timestamp(3) -infinity"},
      {"io.debezium.time.MicroTimestamp", INT64_MAX, "local_timestamp(6) infinity"},
      {"io.debezium.time.Timestamp", -63'517'780'800'000, "local_timestamp(3) -63517780800000"},
      {"io.debezium.time.MicroTime", 1, "time(6) 00:00:00.000001"},
      {"io.debezium.time.MicroTime", 90'000'000'000, "time(6) 90000000000"},
      {"io.debezium.time.MicroTime", -1, "time(6) -1"},
      {"io.debezium.time.MicroDuration", 1500, "duration(6) 1500 microseconds"},
  }));
  CHECK(avro_fields(R"({"type":"long","connect.name":")" + name + R"("})", avro_long(count)) ==
        Lines{"v: " + expected});
  CHECK(connect_fields(R"("type":"int64","name":")" + name + '"', std::to_string(count)) ==
        Lines{"v: " + expected});
}

TEST_CASE("logical types: a duration that Avro has as a double", "[types]") {
  CHECK(avro_fields(R"({"type":"double","connect.name":"io.debezium.time.MicroDuration"})",
                    "\0\0\0\0\0\0\xF8\x3F"s) == Lines{"v: duration(6) 1.5 microseconds"});
}

TEST_CASE("logical types: Connect's decimal in Avro needs its scale", "[types]") {
  const std::string type =
      R"({"type":"bytes","connect.name":"org.apache.kafka.connect.data.Decimal")";
  CHECK(avro_fields(type + R"(,"connect.parameters":{"scale":"2"}})", "\x04\x07\xC6") ==
        Lines{"v: decimal(0,2) 19.90"});
  CHECK(avro_fields(type + "}", "\x02x") == Lines{"v: bytes x"});
}

TEST_CASE("logical types: Connect's JSON text is parsed, and a bad value is rejected", "[types]") {
  const std::string json = R"("type":"string","name":"io.debezium.data.Json")";
  CHECK(connect_fields(json, R"("{\"a\": 1}")") == Lines{R"(v: plain {"a": 1})"});
  CHECK(connect_fields(json, R"("1.50")") == Lines{"v: parsed_json 1.50"});
  CHECK(connect_fields(json, R"("false")") == Lines{"v: plain false"});
  CHECK(connect_fields(json, R"("not sent")") == Lines{"v: plain not sent"});
  CHECK_CONTAINS(connect_fields(R"("type":"bytes")", R"("?")").at(0), "not base64");
  CHECK_CONTAINS(connect_fields(R"("name":"io.debezium.time.Date")", R"("x")").at(0),
                 "io.debezium.time.Date: the value is not an integer");
  CHECK_CONTAINS(
      connect_fields(R"("name":"org.apache.kafka.connect.data.Decimal")", R"("AA==")").at(0),
      "has no scale");
}

TEST_CASE("logical types: typing a value does not change the text around it", "[types]") {
  Offline pipeline{"transforms: [{use: unwrap_connect}]"};
  CHECK(
      pipeline(R"({"schema":{"type":"array","items":{"type":"double"}},"payload":[1.0,  2E0]})") ==
      "[1.0,  2E0]");
}

TEST_CASE("logical types: steps that move a value keep its type", "[types]") {
  // The larger record is decoded as text in pages, and the smaller one as nodes.
  const int count = GENERATE(2, 8000);
  const auto after = [&](const std::string& steps) {
    return avro_fields(avro_lines, avro_lines_payload(count), "[" + steps + "]");
  };
  const std::string all = "[" + join(Lines(count, typed_line), ", ") + "]";
  const std::string first = "{set: {value: 'value.v[1]'}}, ";
  const Lines line{"price: decimal(5,2) 19.90", "tag: bytes t", R"(a"b: plain s)",
                   "day: date 1970-01-02"};

  CHECK((after("{filter: '#value.v > 1'}") == Lines{"v: " + all}));
  CHECK((after("{set: {value.w: value.v}}, {rename: {value.w: value.x.y}}, {remove: [value.v]}") ==
         Lines{"x: {y: " + all + "}"}));
  CHECK(after("{set: {value: 'value.v[2]'}}") == line);
  CHECK(after(first + "{set: {value: '{n = value}'}}, {use: flatten}, "
                      "{use: keep, params: {fields: [value.n_price, value.n_tag]}}") ==
        Lines{"n_price: decimal(5,2) 19.90", "n_tag: bytes t"});
  const Lines parts = after("{use: split, params: {field: value.v}}");
  REQUIRE(parts.size() == count * line.size());
  CHECK(Lines(parts.end() - 4, parts.end()) == line);

  const std::string edited = after("{set: {'value.v[1].tag': '1 + 1'}}").at(0);
  CHECK(edited.starts_with(
      R"(v: [{price: decimal(5,2) 19.90, tag: plain 2, a"b: plain s, day: date 1970-01-02}, )" +
      typed_line));
  CHECK(edited.ends_with(typed_line + "]"));
}

TEST_CASE("logical types: a script's raw values keep theirs, and computed ones are plain",
          "[types]") {
  CHECK(avro_fields(avro_lines, avro_lines_payload(1), R"([{script: 'return function(record)
          local line = record.value.v[1]
          record.value = {
            a = json.raw(line, "price"), b = {json.raw(line, "day"), line.day, line.price * 2},
            c = line, d = json.decimal("\1", 1), e = {json.bytes("x")}, f = {1}}
        end'}])") == Lines{"a: decimal(5,2) 19.90",
                           "b: [date 1970-01-02, plain 1970-01-02, plain 39.8]", "c: " + typed_line,
                           "d: variable_decimal 0.1", "e: [bytes x]", "f: plain [1]"});
}

TEST_CASE("logical types: a large Connect record keeps its types when it is copied", "[types]") {
  const size_t count = 20'000;
  const Lines fields = connect_fields(
      R"("type":"array","items":{"type":"struct","fields":[{"field":"n","type":"int32"}]})",
      "[" + join(Lines(count, R"({"n": 1, "s": "x"})"), ", ") + "]",
      "[{use: unwrap_connect}, {rename: {value.v: value.w}}, {set: {value.v: value.w}}]");
  const std::string all = "[" + join(Lines(count, "{n: int32 1, s: plain x}"), ", ") + "]";
  CHECK((fields == Lines{"w: " + all, "v: " + all}));
}

TEST_CASE("logical types: plain JSON has none, and an array of one type has one mark", "[types]") {
  CHECK(typed_fields(R"({"a":1,"b":["2026-03-15"]})", "[]") ==
        Lines{"a: plain 1", R"(b: plain ["2026-03-15"])"});

  const auto schema =
      compile_avro(std::array{SchemaText{"s", R"({"type":"array","items":["null","int"]})"}});
  const std::string payload = "\x06\x02\x02\0\x02\x04\0"s;
  Document document;
  std::string json;
  std::vector<TypeMark> marks;
  REQUIRE(document.write(schema.value()->decode({payload}, document).value(), json, marks));
  CHECK(json == "[1,null,2]");
  CHECK(marks.size() == 1);
  document.clear();
  REQUIRE(document.parse(json));
  CHECK_FALSE(document.has_types());
}

}  // namespace penstock
