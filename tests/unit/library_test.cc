// What lua/library.test.yaml cannot say: spelling, order, and faults in `params`.

#include "transform/library.h"

#include "base/files.h"
#include "base/text.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string use(const std::string& name, const std::string& params) {
  return fmt::format("transforms: [{{use: {}, params: {{{}}}}}]", name, params);
}

}  // namespace

TEST_CASE("each script of the library has cases and a place in the manual", "[library]") {
  REQUIRE(library_scripts().size() > 10);
  for (const std::string& name : library_scripts()) {
    CHECK_CONTAINS(read_file(source_file("lua/library.yaml"), MiB).value(), "use: " + name + "\n");
    CHECK_CONTAINS(read_file(source_file("docs/library.md"), MiB).value(), "| `" + name + "` |");
    CHECK_CONTAINS(Offline{use(name, "feilds: [value.a]")}.problems(), R"(unknown param "feilds")");
  }
}

TEST_CASE("what the library moves keeps its spelling and its order", "[library]") {
  const std::string fields =
      R"("z":1.10,"a":1E3,"m":123456789012345678901234,"s":"\u00e9","n":null,"e":[])";
  const std::string object = "{" + fields + "}";
  CHECK(Offline{use("flatten", "")}(object) == object);
  CHECK(Offline{use("keep", "fields: [value.e, value.n, value.s, value.m, value.a, value.z]")}(
            object) == object);
  CHECK(Offline{use("split", "")}("[5.0," + object + "]") == "5.0 + " + object);
  CHECK(Offline{use("parse_json", "")}(R"("1.10")") == "1.10");
  CHECK(Offline{use("unwrap_cloudevents", "")}(R"({"specversion":"1.0","data":1.10})") == "1.10");
  CHECK(Offline{use("unwrap_debezium", "")}(R"({"op":"c","after":)" + object + "}") == object);
}

TEST_CASE("names in snake case", "[library]") {
  const auto [name, snake] = GENERATE(table<std::string, std::string>({
      {"eventId", "event_id"},
      {"EventID", "event_id"},
      {"HTTPStatus", "http_status"},
      {"userIDs", "user_ids"},
      {"IDsSeen", "ids_seen"},
      {"address2Line", "address2_line"},
      {"First Name", "first_name"},
      {"x-trace--id", "x_trace_id"},
      {"@timestamp", "timestamp"},
      {"_id", "_id"},
      {"ORDER_NO", "order_no"},
      {"größeCm", "größe_cm"},
      {"$", "$"},
      {"", ""},
  }));
  CHECK(to_snake_case(name) == snake);
  CHECK(to_snake_case(snake) == snake);
}

TEST_CASE("Debezium's placeholder is left out in every shape", "[library]") {
  const auto value = GENERATE(
      as<std::string>{}, R"("a>?")", R"("YT4/")", R"("YT4_")", R"("613e3f")", R"(["a>?"])",
      R"(["YT4/"])", R"({"a>?":"a>?"})", R"("{\"a>?\":\"a>?\"}")", "[97,62,63]",
      "[97.00,62.00,63.00]", R"(["1970-04-08","1970-03-04","1970-03-05"])",
      R"(["00:00:00.000097","00:00:00.000062","00:00:00.000063"])",
      R"([{"scale":0,"value":"YQ=="},{"scale":0,"value":"Pg=="},{"scale":0,"value":"Pw=="}])");
  const auto setting = GENERATE("placeholder: 'a>?'", "placeholder: 'hex:613e3f'");
  Offline pipeline{use("unwrap_debezium", setting)};
  CHECK(pipeline(R"({"op":"u","after":{"a":)" + value + R"(,"b":[97,62,64]}})") ==
        R"({"b":[97,62,64]})");
}

TEST_CASE("a sink's own steps change nothing for the others", "[library]") {
  Offline pipeline{R"(sinks:
  a: {type: stdout, transforms: [{set: {value.in.n: "2"}}, {filter: value.keep}]}
  b: {type: file, path: b, when: value.both})"};
  CHECK(pipeline(R"({"in":{"n":1},"keep":1,"both":1})") ==
        R"({"in":{"n":2},"keep":1,"both":1} + {"in":{"n":1},"keep":1,"both":1})");
  const auto dropped = pipeline.process(records_of({"{}"}));
  CHECK(dropped->counts.dropped == 1);
  CHECK(dropped->counts.unrouted == 0);
  CHECK_CONTAINS(
      Offline{"sinks: {a: {type: stdout, transforms: [{http: {url: 'http://h', into: value.a}}]}}"}
          .problems(),
      "cannot stand under a sink");
}

TEST_CASE("a split under a sink is bounded as any other is", "[library]") {
  Offline pipeline{R"(limits: {script_memory: 8MiB}
sinks: {a: {type: stdout, transforms: [{use: split, params: {field: value.a, into: value.b}}]}})"};
  const std::string record =
      R"({"pad":")" + std::string(100'000, 'x') + R"(","a":[)" + join(Lines(1000, "1"), ",") + "]}";
  CHECK(pipeline(record).starts_with("script_memory: "));
}

TEST_CASE("wrong params are errors in the file", "[library]") {
  const auto [name, params, message] = GENERATE(table<std::string, std::string, std::string>({
      {"mask", "", "params.fields is missing"},
      {"mask", "fields: []", "a list with at least one entry"},
      {"mask", "fields: [customer.name]",
       R"(starts at value, key or headers, such as value.customer.name, not "customer.name")"},
      {"mask", "fields: topic", "starts at value"},
      {"mask", "fields: value.a, keep_last: few", "params.keep_last must be a whole number"},
      {"cast", "fields: {value.a: int}", "must be one of string, integer"},
      {"cast", "fields: [value.a]", "a map whose keys are paths"},
      {"split", "field: 'value.a[*]'", "a path without [*]"},
      {"keep", "fields: [key.a]", "no field of the value"},
      {"parse_time", "fields: value.a, zone: Berlin",
       R"(params.zone: there is no time zone "Berlin")"},
      {"require", "", "give params.fields or params.types"},
      {"masc", "", R"(did you mean "mask"?)"},
  }));
  CHECK_CONTAINS(Offline{use(name, params)}.problems(), message);
}

TEST_CASE("a copy of a library script runs as the operator's own", "[library]") {
  Offline pipeline{"transforms: [{lua: my.lua, params: {fields: value.a}}]",
                   {{"my.lua", std::string{library_text("mask.lua").value()}}}};
  CHECK(pipeline(R"({"a":1})") == R"({"a":"***"})");
}

TEST_CASE("hash and base64 give the published values", "[library]") {
  const auto value_of = [](const std::string& lua) {
    return Offline{script_pipeline("record.value = " + lua)}("{}");
  };
  CHECK(value_of("hash.md5('abc')") == R"("900150983cd24fb0d6963f7d28e17f72")");
  CHECK(value_of("hash.sha1('abc')") == R"("a9993e364706816aba3e25717850c26c9cd0d89d")");
  CHECK(value_of("hash.sha512('abc'):sub(1, 16)") == R"("ddaf35a193617aba")");
  CHECK(value_of("hash.sha256(12) == hash.sha256('12')") == "true");
  CHECK_CONTAINS(value_of("hash.sha256(0.1)"), "string expected");
  CHECK(value_of(R"(base64.encode('\255\254'))") == R"("//4=")");
  CHECK(value_of("base64.decode('//4=') == base64.decode('__4')") == "true");
  CHECK_CONTAINS(value_of("base64.decode('a*b')"),
                 "p.yaml:3: base64.decode: the text is not base64");
}

TEST_CASE("raw values carry numbers and bytes that Lua would change", "[library]") {
  const auto after = [](const std::string& body) {
    return Offline{script_pipeline(body)}(R"({"a":19.90})");
  };
  CHECK(after("value.b = json.raw(value, 'a') value.c = value.a") ==
        R"({"a":19.90,"b":19.90,"c":19.9})");
  CHECK(
      after(
          R"(record.value = {json.decimal('\255\0', 3), json.decimal('\1', -2), json.bytes('\255'), json.number(' 1.0 '), json.number('1x') or false})") ==
      R"([-0.256,100,"/w==",1.0,false])");
  CHECK(after("local o = json.object() o.z = 1 o.a = 2 record.value = o") == R"({"z":1,"a":2})");
  CHECK_CONTAINS(after("value.b = json.raw(value, 'a').x"), "script_error");
  CHECK_CONTAINS(after("json.decimal(('x'):rep(2000), 0)"), "more than the limit of 1024");
}

}  // namespace penstock
