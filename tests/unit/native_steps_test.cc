// The steps that work in C++, beside copies of the Lua that a release had for them.

#include <random>

#include "base/files.h"
#include "base/text.h"
#include "support/offline.h"
#include "support/seeds.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string released(const std::string& name) {
  return read_file(source_file("tests/compatibility/23ac92f/" + name + ".lua"), MiB).value();
}

template <class T>
T one_of(std::mt19937_64& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

std::string random_value(std::mt19937_64& random, int depth, bool is_object = false) {
  if (!is_object && (depth == 0 || random() % 3 == 0)) {
    return one_of(random, {"1.10", "19000", "null", "true", R"("AQI=")", R"("\u00e9")", R"("")",
                           R"("{\"a\":1}")", R"("2026-03-15 08:00:00+02:00")", "{}", "[]"});
  }
  is_object |= random() % 3 > 0;
  Lines members;
  for (const char* name : {"a", "b", "a_b", R"(\u0063)"}) {
    if (random() % 4 == 0) continue;
    members.push_back((is_object ? fmt::format(R"("{}":)", name) : "") +
                      random_value(random, depth - 1));
  }
  const std::string text = join(members, one_of(random, {",", ",", ", "}));
  return is_object ? "{" + text + "}" : "[" + text + "]";
}

// Without its braces.
std::string random_schema(std::mt19937_64& random, int depth, bool is_struct = false) {
  if (!is_struct && (depth == 0 || random() % 3 == 0)) {
    return one_of(
        random,
        {R"("type":"string")", R"("type":"int32")", R"("type":"double")", R"("type":"bytes")",
         R"("type":"string","name":"io.debezium.data.Json")",
         R"("type":"int32","name":"io.debezium.time.Date")",
         R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"})"});
  }
  if (!is_struct && random() % 3 == 0) {
    return fmt::format("{}:{{{}}}",
                       one_of(random, {R"("type":"array","items")", R"("type":"map","values")"}),
                       random_schema(random, depth - 1));
  }
  return fmt::format(R"("type":"struct","fields":[{{"field":"a",{}}},{{"field":"c",{}}}])",
                     random_schema(random, depth - 1), random_schema(random, depth - 1));
}

// A message starts with the script's name, which differs.
std::string outcome(Offline& pipeline, const std::string& value) {
  const std::string result = pipeline(value);
  return result.starts_with("script_error") ? "rejected" : result;
}

// Also shows each value's type, where a sink would see one.
std::string typed_outcome(Offline& pipeline, const std::string& value) {
  const auto processed = pipeline.process(records_of({value}));
  std::string text = processed->rejections.empty() ? "" : "rejected";
  for (const Item& item : processed->items) {
    for (const Cell& cell : item.cells) {
      text += fmt::format("|{} {}", cell.text(), std::to_underlying(cell.type().id));
      for (const TypeMark& mark : cell.element_types())
        text += fmt::format(" {}:{}", mark.position, std::to_underlying(mark.type.id));
    }
  }
  return text;
}

}  // namespace

TEST_CASE("a step gives the same bytes as a copy of its released script", "[library]") {
  const auto [name, params] = GENERATE(table<std::string, std::string>({
      {"keep", "fields: [value.a, value.c]"},
      {"keep", "fields: [value.a.b, 'value.b[*].a', 'value.c[*]']"},
      {"flatten", ""},
      {"flatten", "field: 'value.a[*]', separator: '.'"},
      {"flatten", "field: value.b, separator: ''"},
      {"hash", "fields: [value.a.b, 'value.b[*]']"},
      {"parse_time", "fields: value.a.b, unit: days"},
      {"parse_time", "fields: 'value.a[*].b'"},
  }));
  Offline step{fmt::format("transforms: [{{use: {}, params: {{{}}}}}]", name, params)};
  Offline copy{fmt::format("transforms: [{{lua: my.lua, params: {{{}}}}}]", params),
               {{"my.lua", released(name)}}};
  // The released `flatten` also took the spaces out of the containers around a value that it left.
  const auto spaceless = [&flattens = name](std::string text) {
    if (flattens == "flatten") replace_all(text, ", ", ",");
    return text;
  };
  int changed = 0;
  for (const uint64_t seed : seeds(1000)) {
    std::mt19937_64 random{seed};
    const std::string value = random_value(random, 3, true);
    INFO(name << " " << params << " on " << value);
    const std::string result = outcome(step, value);
    REQUIRE(spaceless(result) == spaceless(outcome(copy, value)));
    changed += result != value && result != "rejected" ? 1 : 0;
  }
  CHECK(changed > 0);
}

TEST_CASE("a payload gets the same values and types as from the released module", "[library]") {
  const std::string sink = "\nsinks: {db: {type: postgres, url: 'postgres://h/d', table: t}}";
  std::string script = released("unwrap_connect");
  replace_all(script, "penstock.connect", "connect");
  Offline step{"transforms: [{use: unwrap_connect}]" + sink};
  Offline copy{"transforms: [{lua: my.lua}]" + sink,
               {{"my.lua", script}, {"connect.lua", released("connect")}}};
  int decoded = 0;
  // There are more schemas than are remembered, and each comes again after the others.
  for (const uint64_t seed : seeds(3000)) {
    std::mt19937_64 for_schema{seed / 2 % 500};
    std::mt19937_64 random{seed};
    const std::string value =
        fmt::format(R"({{"schema":{{{}}},"payload":{}}})", random_schema(for_schema, 3, true),
                    random_value(random, 3, true));
    INFO(value);
    const std::string result = typed_outcome(step, value);
    REQUIRE(result == typed_outcome(copy, value));
    decoded += result.contains("2022-01-08") || result.contains("2.58") ? 1 : 0;
  }
  CHECK(decoded > 10);
  const std::string named = R"({"schema":"orders-v1","payload":{"a":1}})";
  CHECK(typed_outcome(copy, named).starts_with("|"));
  CHECK(typed_outcome(step, named) == typed_outcome(copy, named));
}

TEST_CASE("a copy of the released unwrap_debezium still runs", "[library]") {
  Offline copy{"transforms: [{lua: my.lua}]", {{"my.lua", released("unwrap_debezium")}}};
  CHECK(copy(R"({"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":)"
             R"([{"field":"d","type":"int32","name":"io.debezium.time.Date"}]}]},)"
             R"("payload":{"op":"c","after":{"d":1}}})") == R"({"d":"1970-01-02"})");
}

TEST_CASE("a path goes to the same places as in the released module", "[library]") {
  const std::string path = GENERATE("value", "value.a", "value.a.b", "value[*]", "value.a[2]",
                                    "value.a[*].b", "value.b[*][*]", "key.a", "headers.x");
  const std::string before =
      GENERATE("", "record.value.a = {b = 1}", "record.value.a = {{b = 2}, json.null, {1}}");
  const auto with = [&](const std::string& module) {
    return fmt::format(R"(
local path = require("{}").parse("{}")
return function(record)
  {}
  local seen = {{}}
  path:each_place(record, function(parent, key) seen[#seen + 1] = type(parent[key]) .. key end)
  path:change(record, function(value, raw)
    seen[#seen + 1] = type(value) .. json.encode(raw)
    if #seen % 3 == 0 then return nil end
    return #seen % 3 == 1 and raw or #seen
  end)
  record.value = {{seen = table.concat(seen, " "), rest = record.value}}
end)",
                       module, path, before);
  };
  const std::string pipeline = "transforms: [{lua: my.lua}]";
  Offline now{pipeline, {{"my.lua", with("penstock.path")}}};
  Offline copy{pipeline, {{"my.lua", with("path")}, {"path.lua", released("path")}}};
  for (const uint64_t seed : seeds(200)) {
    std::mt19937_64 random{seed};
    const std::string value = random_value(random, 3, true);
    INFO(path << " after " << before << " on " << value);
    const std::string result = now(value);
    REQUIRE(result.contains(R"("seen":)"));
    REQUIRE(result == copy(value));
  }
}

TEST_CASE("json.follow stops at the last part, at true, or where the way ends", "[library]") {
  const auto after = [](const std::string& arguments) {
    return Offline{script_pipeline("record.value = json.array({json.follow(" + arguments + ")})")}(
        R"({"a":[{"b":1},null]})");
  };
  CHECK(after("record, {'value', 'a', 1, 'c'}") == R"([{"b":1},"c",4])");
  CHECK(after("value, {'value', 'a', true, 'b'}, 2") == R"([[{"b":1},null],true,3])");
  for (const char* lost : {"value, {'a', 2, 'b'}", "value, {'x', 'y'}", "value, {}",
                           "'text', {'len'}", "value, {'a'}, 0"})
    CHECK(after(lost) == "[]");
  CHECK_CONTAINS(after("value, 'a'"), "table expected");
}

TEST_CASE("a script can recurse through a path as deep as JSON nests", "[library]") {
  Offline pipeline{"transforms: [{lua: my.lua}]", {{"my.lua", R"(
local path = require("penstock.path").parse("value[1]")
local function depth(value)
  local below = 0
  path:change({value = value}, function(inner) below = depth(inner) return inner end)
  return below + 1
end
return function(record) record.value = depth(record.value) end)"}}};
  CHECK(pipeline(std::string(250, '[') + std::string(250, ']')) == "250");
}

TEST_CASE("type, ipairs and json.is_object treat a record's parts like tables", "[library]") {
  const auto result_of = [](const std::string& body) {
    std::string text = Offline{script_pipeline("local out = '' " + body + " record.value = out")}(
        R"({"a":[1,null,3],"o":{"1":1},"n":1e400})");
    std::erase(text, '"');
    return text;
  };
  const auto elements = [&](const std::string& before, const std::string& of) {
    return result_of(before + " for i, v in ipairs(" + of + ") do out = out .. i .. type(v) end");
  };
  CHECK(elements("", "value.a") == "1number2null3number");
  CHECK(elements("value.a[2] = nil", "value.a") == "1number");
  CHECK(elements("value.a[4] = {}", "value.a") == "1number2null3number4table");
  CHECK(result_of("local f, a = ipairs(value.a) out = type(f(a, 3)) .. select(2, f({7}, 0))") ==
        "nil7");
  CHECK(elements("out = '-'", "value.o") == "-");
  CHECK(elements("", "{true, 's', print, value.n, json.raw(value, 'n'), record}") ==
        "1boolean2string3function4number5raw6table");
  CHECK(result_of("for _, v in ipairs({value, {}, {a = 1}, value.a, {1}, json.array(), json.null, "
                  "'s', value.n}) do out = out .. (json.is_object(v) and 'y' or 'n') end") ==
        "yyynnnnnn");
}

TEST_CASE("flatten tells apart names that look alike, and finds those that repeat", "[library]") {
  Offline pipeline{"transforms: [{use: flatten}]"};
  CHECK(pipeline(R"({"a1b2c":1,"a3b4c":2,"o":{"":3}})") == R"({"a1b2c":1,"a3b4c":2,"o_":3})");
  CHECK(pipeline(R"({"a":1,"b":{"x":1,"x":2},"a":{"y":3}})") == R"({"b_x":2,"a_y":3})");
  CHECK_CONTAINS(pipeline(R"({"a":{"b":1},"c":{"d":1},"a_b":2})"), R"(would be called "a_b")");
  CHECK_CONTAINS(pipeline(R"({"a_b":2,"a":{"b":1}})"), R"(would be called "a_b")");
}

TEST_CASE("a field that occurs twice cannot bring back what keep removes", "[library]") {
  Offline pipeline{"transforms: [{use: keep, params: {fields: value.a.b}}]"};
  CHECK(pipeline(R"({"a":{"secret":1},"a":{"b":2,"secret":3}})") == R"({"a":{"b":2}})");
}

TEST_CASE("the reshaping helpers take a script's own edits, and large records", "[library]") {
  const auto after = [](const std::string& body, const std::string& value = R"({"a":{"b":1}})") {
    return Offline{script_pipeline(body)}(value);
  };
  CHECK(after("value.c = {d = {e = 2}} json.flatten(value, '-') value.f = 3") ==
        R"({"a-b":1,"c-d-e":2,"f":3})");
  CHECK(after("value.a_b = 2 value.taken = json.flatten(value, '_')") ==
        R"({"a":{"b":1},"a_b":2,"taken":"a_b"})");
  CHECK(after("value.c = {d = 2, e = 3} json.keep(value, {c = {e = true}})") == R"({"c":{"e":3}})");
  CHECK(after("record.value = json.decode_payload({payload = 1, schema = {name = "
              "'io.debezium.time.Date'}}).payload") == R"("1970-01-02")");
  CHECK_CONTAINS(after("value.a.c = value json.flatten(value, '_')"), "contains itself");
  CHECK_CONTAINS(after("json.keep({}, {})"), "script_error");
  CHECK_CONTAINS(Offline{"transforms: [{filter: 'json.keep(value, {})'}]"}("{}"),
                 "an expression cannot change the record");

  Lines nested;
  Lines flat;
  for (int i = 0; i < 30'000; ++i) {
    nested.push_back(fmt::format(R"("f{0}":{{"n":{0}}})", i));
    flat.push_back(fmt::format(R"("f{0}_n":{0})", i));
  }
  const std::string large = "{" + join(nested, ",") + "}";
  CHECK((after("json.flatten(value, '_')", large) == "{" + join(flat, ",") + "}"));
  CHECK(after("json.keep(value, {f29999 = {n = true}})", large) == R"({"f29999":{"n":29999}})");
}

}  // namespace penstock
