// What lua/library.test.yaml cannot say: spelling, order, and faults in `params`.

#include "transform/library.h"

#include "base/files.h"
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
