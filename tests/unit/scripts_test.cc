#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string after(const std::string& body, const std::string& value = "{}") {
  return Offline{script_pipeline(body)}(value);
}

}  // namespace

TEST_CASE("integers keep 64 bits, and longer numbers their digits", "[scripts]") {
  CHECK(after("value.next = value.id + 2", R"({"id":9007199254740993})") ==
        R"({"id":9007199254740993,"next":9007199254740995})");
  CHECK(after("record.value = {value[1], value[2], type(value[1]), value[1] > 1, 'n' .. value[1], "
              "value[1] == value[3]}",
              "[123456789012345678901234,1e400,123456789012345678901235]") ==
        R"([123456789012345678901234,1e400,"number",true,"n123456789012345678901234",false])");
  CHECK(after("record.value = {0.1 + 0.2, 10 / 2, 1e5, 1e300}") ==
        "[0.30000000000000004,5,100000,1e+300]");
}

TEST_CASE("empty arrays, empty objects and nulls stay what they are", "[scripts]") {
  CHECK(after("table.remove(value.one)", R"({"tags":[],"meta":{},"note":null,"one":[7]})") ==
        R"({"tags":[],"meta":{},"note":null,"one":[]})");
  CHECK(after("record.value = {a = json.array(), n = json.null, o = {}}") ==
        R"({"a":[],"n":null,"o":{}})");
  CHECK(after("record.value = {value.n == nil, json.has(value, 'n'), json.has(value, 'x'), "
              "value.a[1] == json.null, select(2, next(value)) == json.null}",
              R"({"n":null,"a":[null]})") == "[true,true,false,true,true]");
}

TEST_CASE("table functions move elements without respelling them", "[scripts]") {
  CHECK(after("table.sort(value) table.insert(value, 1, 0) table.remove(value, 3)",
              "[3.0,1.10,2.50]") == "[0,1.10,3.0]");
  CHECK(after("record.value = table.concat(value, '-') .. #value .. type(value) .. select('#', "
              "table.unpack(value))",
              R"(["a","b"])") == R"("a-b2table2")");
}

TEST_CASE("a table that is put into a record is still the script's", "[scripts]") {
  CHECK(after("local t = {} value.t = t t.x = 1 value.t.y = value.a value.a[2] = 2",
              R"({"a":[1]})") == R"({"a":[1,2],"t":{"x":1,"y":[1,2]}})");
  CHECK(after("local t = {} value.t = t value.s = json.encode(value) t.x = 1") ==
        R"({"t":{"x":1},"s":"{\"t\":{}}"})");
  CHECK_CONTAINS(after("value.me = value"), "contains itself");
  CHECK_CONTAINS(after("local t = {} t[1] = t value.t = t"), "contains itself");
  CHECK_CONTAINS(after("value.f = print"), R"(field "f" cannot hold a function)");
  CHECK_CONTAINS(after("value.t = {1, a = 2}"), "neither an object nor an array");
  CHECK_CONTAINS(after("value.s = ('ü'):sub(1, 1)"), R"(field "s" would not be UTF-8)");
}

TEST_CASE("what a script returns keeps, drops or splits the record", "[scripts]") {
  CHECK(after("return record") == "{}");
  CHECK(after("return nil") == "{}");
  CHECK(after("return false") == "dropped");
  CHECK(after("return {}") == "dropped");
  CHECK(after("reject('no order_id')") == "script_error: no order_id");
  for (const char* body :
       {"return true", "return value", "return 1", "return {a = 1}", "return {value}"}) {
    CHECK_CONTAINS(after(body), "return the record or nothing to keep it, false to drop it");
  }
}

TEST_CASE("the parts of a split have their own ids, values and fates", "[scripts]") {
  Offline pipeline{
      script_pipeline("return {record:with(value), record:with(value), record:with(value)}", R"(
  - set: {value.id: id}
  - filter: id ~= "orders-3-40-2" or reject("second"))")};
  const auto processed_chunk = pipeline.process({{R"({"n":1.0})"}});
  REQUIRE(processed_chunk->items.size() == 2);
  CHECK(processed_chunk->items[0].cells[0].text() == R"({"n":1.0,"id":"orders-3-40-1"})");
  CHECK(processed_chunk->items[1].cells[0].text() == R"({"n":1.0,"id":"orders-3-40-3"})");
  CHECK(processed_chunk->rejections.at(0).letter.part == "2");
  CHECK(processed_chunk->rejections.at(0).letter.component == "filter-3");
}

TEST_CASE("a part has its value as it was when the part was made", "[scripts]") {
  CHECK(after("local t, parts = {}, {} for i = 1, 2 do t.i = i value.t = t parts[i] = "
              "record:with(value) end return parts") == R"({"t":{"i":1}} + {"t":{"i":2}})");
}

TEST_CASE("a split cannot make more than script_memory of a small record", "[scripts]") {
  Offline pipeline{
      script_pipeline("local parts = {} for i = 1, value.n do parts[i] = record:with({value.text}) "
                      "end return parts",
                      "limits: {script_memory: 4MiB}")};
  const auto record = [](int parts) {
    return TestRecord{fmt::format(R"({{"n":{},"text":"{:100000}"}})", parts, "")};
  };
  CHECK(pipeline.process({record(20)})->items.size() == 20);
  const auto processed_chunk = pipeline.process({record(4000)});
  CHECK(processed_chunk->items.empty());
  CHECK(processed_chunk->rejections.at(0).letter.error.type == "script_memory");
  CHECK(processed_chunk->bytes() < 5 * MiB);
}

TEST_CASE("what a script has put in two places is two things for the next step", "[scripts]") {
  CHECK(
      Offline{script_pipeline("value.billing = value.shipping", "  - remove: value.billing.email")}(
          R"({"shipping":{"email":"e"}})") == R"({"shipping":{"email":"e"},"billing":{}})");
}

TEST_CASE("a script reads the record's fields, and changes value, key and headers", "[scripts]") {
  Offline pipeline{
      script_pipeline("record.key = record.id record.headers.a = nil record.headers.all = "
                      "table.concat(record:header_values('b'))",
                      "sinks: {o: {type: stdout, body: '{key, headers.a == nil, headers.b, "
                      "headers.all, timestamp}'}}")};
  CHECK(pipeline.run({"1", "k", {{"a", "1"}, {"b", "2"}, {"b", "3"}}}) ==
        Lines{R"(["orders-3-40",true,"3","23",1700000000123])"});
  CHECK(after("record.offset = 1") == "script_error: p.yaml:3: record.offset is read-only");
  CHECK_CONTAINS(after("return record.status"), "did you mean record.value.status?");
  CHECK(
      Offline{script_pipeline("record.value = nil")}.process({{"1"}})->counts.skipped_tombstones ==
      1);
}

TEST_CASE("an error names the file and the line, and nil is not forgiven in a script",
          "[scripts]") {
  Offline pipeline{"transforms: [filter: value.a.b == nil, lua: lib/s.lua]",
                   {{"lib/s.lua",
                     "\xEF\xBB\xBFlocal m = require('m')\r\nreturn function(r)\r\n  r.value = "
                     "m.twice(r.value.a.n)\r\nend"},
                    {"lib/m.lua", "return {twice = function(n) return n * 2 end}"}}};
  CHECK(pipeline(R"({"a":{"n":2}})") == "4");
  CHECK(pipeline("{}") == "script_error: s.lua:3: attempt to index a nil value (field 'a')");
}

TEST_CASE("params keep YAML's types, and a variable stays a string", "[scripts]") {
  Offline pipeline{
      script_pipeline(
          "record.value = params",
          "    params: {a: 19, b: '19', c: [true, 1.5, no], d: '${PIN}', e: 0755, f: []}"),
      {},
      {.variables = {.extra = {{"PIN", "42"}}}}};
  CHECK(pipeline("1") == R"({"a":19,"b":"19","c":[true,1.5,"no"],"d":"42","e":"0755","f":[]})");
}

TEST_CASE("a view kept from an earlier record is an error, and what is decoded while loading lasts",
          "[scripts]") {
  Offline keeper{script_pipeline("if kept then return kept.n end kept = value")};
  CHECK(keeper(R"({"n":1})") == R"({"n":1})");
  CHECK_CONTAINS(keeper(R"({"n":2})"), "belongs to an earlier record");
  Offline lookup{R"(transforms:
  - script: |
      local rates = json.decode('{"DE":19}')
      return function(r) r.value = {rates[r.value], json.decode('{"b":1.10,"a":2}')} end)"};
  CHECK(lookup(R"("DE")") == R"([19,{"b":1.10,"a":2}])");
}

TEST_CASE("a script reaches no file, process or bytecode", "[scripts]") {
  CHECK(after("record.value = {io or os or debug or package or coroutine or load or dofile or "
              "loadfile or string.dump or 'none'}") == R"(["none"])");
  CHECK_CONTAINS(after("require('../p')"), "beside the script");
  CHECK_CONTAINS(after("setmetatable({}, {__gc = print})"),
                 "__gc would run outside the time limit");
  CHECK_CONTAINS((Offline{"transforms: [lua: b.lua]", {{"b.lua", "\x1bLuaT"}}}.problems()),
                 "binary chunk");
}

TEST_CASE("a script past its time or memory costs its own record only", "[scripts]") {
  const auto [body, type] = GENERATE(table<std::string, std::string>({
      {"while true do end", "script_timeout"},
      {"while true do pcall(function() while true do end end) end", "script_timeout"},
      {"while true do xpcall(function() while true do end end, function() while true do end end) "
       "end",
       "script_timeout"},
      {"(('a'):rep(100)):find(('a*'):rep(20) .. 'b')", "script_timeout"},
      {"local function f() return f() + 1 end f()", "script_memory"},
      {"local t = {} while true do t[#t + 1] = {} end", "script_memory"},
      {"while true do pcall(string.rep, 'x', 1e9) end", "script_memory"},
      {"hoard = {} while true do hoard = {hoard} end", "script_memory"},
      {"while true do value[#value + 1] = 1 end", "script_memory"},
      {"value[1e15] = 1", "script_memory"},
      {"table.move({}, 1, 1e15, 2)", "script_memory"},
      {"local t = {} for _ = 1, 60 do t = {t, t} end value[1] = t return", "script_memory"},
      {"reject((''):rep(1e15))", "script_error"},
      {"table.insert(setmetatable({}, {__len = function() return 1e15 end}), 1, 1)",
       "script_error"},
  }));
  INFO(body);
  Offline pipeline{
      script_pipeline("if value ~= 1 then\n" + body + " end record.value = #('x'):rep(500000)",
                      fmt::format("limits: {{script_time: {}, script_memory: 2MiB}}",
                                  type == "script_timeout" ? "50ms" : "20s"))};
  for (int round = 0; round < 2; ++round) {
    CHECK_CONTAINS(pipeline("[]"), type + ": ");
    CHECK(pipeline("1") == "500000");
  }
}

TEST_CASE("times are formatted and parsed in UTC, or in a named zone", "[scripts]") {
  const auto evaluate = [](const std::string& expression) {
    return Offline{"sinks: {o: {type: stdout, body: \"" + expression + "\"}}"}("1");
  };
  CHECK(evaluate("time.format(timestamp)") == R"("2023-11-14T22:13:20.123Z")");
  CHECK(evaluate("time.format(timestamp, '%Y-%m-%d')") == R"("2023-11-14")");
  CHECK(evaluate("time.format(timestamp, '%d %H:%M', 'Asia/Kolkata')") == R"("15 03:43")");
  CHECK(evaluate("time.parse('2023-11-15T00:13:20.123+02:00')") == "1700000000123");
  CHECK(evaluate("time.parse('14.11.2023 23:13', '%d.%m.%Y %H:%M', 'Europe/Berlin')") ==
        "1699999980000");
  CHECK(evaluate("time.now() > timestamp") == "true");
  CHECK_CONTAINS(evaluate("time.format(0, '%Y', '../../etc/passwd')"), "time.format: ");
  CHECK_CONTAINS(evaluate("time.parse('2023-02-30')"), "time.parse: ");
}

}  // namespace penstock
