#include "support/offline.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("filter keeps what satisfies it, and a missing step of a path is nil", "[steps]") {
  Offline pipeline{
      "transforms:\n  - filter: value.items[1].sku ~= params.sku\n    params: {sku: x}"};
  CHECK(pipeline(R"({"items":[{"sku":"x"}]})") == "dropped");
  for (const char* kept : {R"({"items":[{"sku":"y"}]})", "{}", R"({"items":[null]})",
                           R"({"items":5})", R"({"items":true})", "7"}) {
    CHECK(pipeline(kept) == kept);
  }
  Offline path_only{"transforms: [filter: value.keep]"};
  CHECK(path_only(R"({"keep":0})") == R"({"keep":0})");
  for (const char* dropped : {R"({"keep":false})", R"({"keep":null})", "{}"})
    CHECK(path_only(dropped) == "dropped");
}

TEST_CASE("set assigns in order, makes missing objects and copies", "[steps]") {
  Offline pipeline{R"(transforms:
  - set:
      value.meta.from: topic .. "/" .. partition
      value.copy: value.a
      value.copy.x: value.a.x + 1
      value["odd.name"]: value.n
      value.list[2]: headers.trace
      value.gone: nil)"};
  CHECK(
      pipeline.run(
          {R"({"a":{"x":1,"y":1.10},"n":null,"list":[0],"gone":1})", {}, {{"trace", "t1"}}}) ==
      Lines{
          R"({"a":{"x":1,"y":1.10},"n":null,"list":[0,"t1"],"meta":{"from":"orders/3"},"copy":{"x":2,"y":1.10},"odd.name":null})"});
  CHECK(pipeline(R"({"meta":5})") ==
        "script_error: cannot set value.meta.from: a number is in the way, where an object is "
        "needed");
}

TEST_CASE("a number that JSON cannot hold is an error that names the field", "[steps]") {
  const std::string expression = GENERATE("0/0", "5/0");
  CHECK_CONTAINS(Offline{"transforms: [set: {value.ratio: " + expression + "}]"}("{}"),
                 R"(field "value.ratio" would be NaN or infinite)");
  CHECK_CONTAINS(Offline{script_pipeline("value.a = {b = {1, " + expression + "}}")}("{}"),
                 R"(script_error: field "value.a.b[2]" would be NaN)");
}

TEST_CASE("rename keeps every digit and the field's place", "[steps]") {
  Offline pipeline{
      "transforms: [rename: {value.wei: value.amount, value.x: value.deep.x, value.missing: "
      "value.m}]"};
  CHECK(pipeline(R"({"wei":123456789012345678901234,"x":null,"z":1})") ==
        R"({"amount":123456789012345678901234,"z":1,"deep":{"x":null}})");
}

TEST_CASE("remove takes out fields and elements, and passes over what is missing", "[steps]") {
  Offline pipeline{
      "transforms:\n  - remove: [value.customer.email, 'value.list[1]', value.no.such]"};
  CHECK(pipeline(R"({"customer":{"id":1,"email":"e"},"list":[1,2.0]})") ==
        R"({"customer":{"id":1},"list":[2.0]})");
  CHECK(pipeline("[1]") == "[1]");
}

TEST_CASE("a step applies only when it says so, and to tombstones only if asked", "[steps]") {
  Offline pipeline{R"(transforms:
  - {when: value.n == 1, set: {value.hit: true}}
  - {filter: key ~= "old", include_tombstones: true}
  - {filter: false, when: value == nil}
sinks: {o: {type: stdout, tombstones: write}})"};
  CHECK(pipeline(R"({"n":1})") == R"({"n":1,"hit":true})");
  CHECK(pipeline(R"({"n":2})") == R"({"n":2})");
  CHECK(pipeline.run({std::nullopt, "old"}).empty());
  CHECK(pipeline.run({std::nullopt, "new"}) == Lines{"null"});
}

TEST_CASE("each sink gets what its when matches, and an error there spares the others", "[steps]") {
  const std::string sinks =
      "sinks:\n  big: {type: stdout, when: value.n > 10, body: value.n}\n  tagged: {type: stdout, "
      "when: value.tag, body: value.tag}\n";
  Offline pipeline{sinks};
  CHECK(pipeline(R"({"n":11,"tag":"t"})") == R"(11 + "t")");
  CHECK(pipeline(R"({"tag":"t"})") == R"("t" + script_error: )" + pipeline.scratch.path("p.yaml") +
                                          ":2:23: attempt to compare number with nil");
  CHECK(pipeline.process({{R"({"n":1})"}})->counts.unrouted == 1);
  CHECK(Offline{sinks + "unrouted: dead_letter"}(R"({"n":1})").starts_with("unrouted: "));
  CHECK(Offline{"sinks: {o: {type: stdout, body: value.x}}"}("{}").starts_with(
      "missing_value: value.x is nil"));
}

TEST_CASE("an expression cannot change the record for the sinks after it", "[steps]") {
  Offline pipeline{"sinks:\n  a: {type: stdout, when: 'table.remove(value)'}\n  b: {type: stdout}"};
  const Lines results = pipeline.run({"[1]"});
  CHECK(results.at(0) == "[1]");
  CHECK_CONTAINS(results.at(1), "an expression cannot change the record");
}

TEST_CASE("record data stays data in a URL and a header", "[steps]") {
  Offline url{
      R"(sinks: {o: {type: http, url: "http://api/items/{{ value.id }}?q={{ value.q or '' }}", body: "1"}})"};
  CHECK(url(R"({"id":"a b/c?d#e+&"})") == "http://api/items/a%20b%2Fc%3Fd%23e%2B%26?q=|1");
  CHECK(url(R"({"id":9007199254740993,"q":"ü"})") ==
        "http://api/items/9007199254740993?q=%C3%BC|1");
  for (const char* value : {R"({"id":".."})", R"({"id":"."})", R"({"id":""})"})
    CHECK(url(value).starts_with("invalid_url: "));
  CHECK(url(R"({"id":")" + std::string(9000, 'x') + R"("})").starts_with("invalid_url: "));
  for (const char* value : {"{}", R"({"id":null})", R"({"id":[]})"})
    CHECK(url(value).starts_with("missing_value: value.id is "));

  Offline header{
      R"(sinks: {o: {type: http, url: "http://api", headers: {X-Id: "id {{ value }}"}}})"};
  CHECK(header(R"("a b")") == R"(id a b|"a b")");
  for (const char* value : {R"("a\r\nX-Admin: 1")", R"("a\u0000")"})
    CHECK(header(value).starts_with("invalid_header: "));
}

}  // namespace penstock
