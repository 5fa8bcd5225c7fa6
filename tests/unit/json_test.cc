#include "support/offline.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("what no step assigns comes out as it came", "[json]") {
  const std::string fields =
      R"("z":9007199254740993,"w":123456789012345678901234567890,"a":5.0,"b":19.90,"d":1E3,"h":1e400,)"
      R"("m":-0,"e":[],"o":{},"n":null,"s\u00e9":"\u00e9\/\ud83d\ude00","in":{"x": [1.10, 2]})";
  CHECK(Offline{""}("{" + fields + "}") == "{" + fields + "}");
  CHECK(Offline{"transforms: [set: {value.new: 1}]"}("{" + fields + "}") ==
        "{" + fields + R"(,"new":1})");
  CHECK(Offline{script_pipeline("for _, v in pairs(value) do tostring(v) end")}(
            "{" + fields + "}") == "{" + fields + "}");
}

TEST_CASE("a byte order mark, CRLF and pretty printing give one clean line", "[json]") {
  Offline copy{""};
  CHECK(copy("\xEF\xBB\xBF{\"id\":1}\r\n") == R"({"id":1})");
  CHECK(copy("{\r\n  \"a\": [\n 1.10,\n {\"b\": \"x y\"}\n]\n}") == R"({"a":[1.10,{"b": "x y"}]})");
}

TEST_CASE("all that is not JSON is refused", "[json]") {
  Offline copy{""};
  for (const std::string& text : Lines{"",
                                       " ",
                                       "tru",
                                       "truex",
                                       "01",
                                       "01x",
                                       "-",
                                       "1.",
                                       ".5",
                                       "1e",
                                       "+1",
                                       "NaN",
                                       "[1,]",
                                       "[1 2]",
                                       "{,}",
                                       R"({"a":1,})",
                                       R"({"a"})",
                                       "{a:1}",
                                       "'a'",
                                       R"("a)",
                                       "\"a\nb\"",
                                       R"("\x")",
                                       R"("\u12g4")",
                                       R"("\u12)",
                                       "{}{}",
                                       "[",
                                       "\0"s,
                                       "\"\\\0\""s,
                                       "{\"s\":\"caf\xE9\"}",
                                       "\"\xED\xA0\x80\"",
                                       R"({"skipped":[tru]})"}) {
    INFO(text);
    CHECK(copy(text).starts_with("invalid_json: "));
  }
  CHECK_CONTAINS(copy(R"({"a":1 "b":2})"), R"(expected a comma or } at byte 8, found ""b":2}")");
}

TEST_CASE("a string's special bytes are found wherever they lie", "[json]") {
  Offline rewrite{script_pipeline("for k, v in pairs(value) do value[k] = v .. '' end")};
  // From long to short, so that each record follows one that left marks beyond its end.
  for (size_t length = 140; length-- > 0;) {
    const std::string plain(length, 'x');
    INFO(length);
    for (const char* middle : {"", R"(\")", R"(\\)", R"(\n\u0001)", "\xC3\xA9\x7F"}) {
      const std::string record = fmt::format(R"({{"{0}{1}":"{0}{1}{0}"}})", plain, middle);
      REQUIRE(rewrite(record) == record);
    }
    CHECK_CONTAINS(rewrite("\"" + plain), fmt::format("ends after {} bytes", length + 1));
    CHECK_CONTAINS(rewrite("\"" + plain + "\x1F\""), fmt::format("at byte {},", length + 2));
  }
}

TEST_CASE("nesting and size have stated limits", "[json]") {
  Offline copy{""};
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(copy(nested(256)) == nested(256));
  CHECK_CONTAINS(copy(nested(257)), "nested deeper than 256 levels");
  CHECK_CONTAINS(copy(std::string(1'000'000, '[')), "nested deeper than 256 levels");
  CHECK_CONTAINS(copy('"' + std::string(16 * MiB, 'x') + '"'),
                 "record_too_large: the value has 16,777,218 bytes");
}

TEST_CASE("of a repeated field the last one counts", "[json]") {
  std::string padding;
  // Wide objects are looked up in another way.
  for (int i = GENERATE(0, 100); i > 0; --i) padding += fmt::format(R"("f{}":0,)", i);
  const std::string twice = "{" + padding + R"("p":1,"\u0070":2})";
  CHECK(Offline{"sinks: {o: {type: stdout, body: value.p}}"}(twice) == "2");
  CHECK(Offline{script_pipeline(
            "local n = 0 for k, v in pairs(value) do n = n + v end record.value = n + value.p")}(
            twice) == "4");
  CHECK(Offline{"transforms: [remove: value.p]"}(twice) ==
        "{" + padding.substr(0, padding.size() - 1) + "}");
  CHECK(Offline{"transforms: [rename: {value.p: value.q}]"}(twice) == "{" + padding + R"("q":2})");
}

TEST_CASE("no value is a tombstone, no bytes are invalid, and null is null", "[json]") {
  Offline pipeline{
      "transforms: [set: {key: '\"seen\"'}]\nsinks: {o: {type: stdout, tombstones: write, body: "
      "'{key, value == nil}'}}"};
  CHECK(pipeline.run({std::nullopt, "k"}) == Lines{R"(["k",true])"});
  CHECK(pipeline("").starts_with("invalid_json"));
  CHECK(pipeline("null") == R"(["seen",true])");
  CHECK(Offline{""}("null") == "null");
  CHECK(Offline{""}.process({{}})->counts.skipped_tombstones == 1);
  CHECK(Offline{"sinks: {o: {type: stdout, tombstones: write}}"}.run({}) == Lines{"null"});
  CHECK(Offline{"sinks: {o: {type: stdout, tombstones: dead_letter}}"}.run({}).at(0).starts_with(
      "tombstone: "));
}

TEST_CASE("body: record is valid JSON whatever the key and headers hold", "[json]") {
  const TestRecord record{"{}",
                          "\xFF",
                          {{"null", std::nullopt},
                           {"empty", ""},
                           {"twice", "1"},
                           {"raw", "\xFF\0\x01"s},
                           {"twice", "2"}}};
  CHECK(
      Offline{"sinks: {o: {type: stdout, body: record}}"}.run(record) ==
      Lines{
          R"({"value":{},"key":{"base64":"/w=="},"headers":{"null":null,"empty":"","raw":{"base64":"/wAB"},"twice":"2"},)"
          R"("topic":"orders","partition":3,"offset":40,"timestamp":1700000000123,"id":"orders-3-40"})"});
}

TEST_CASE("text and bytes are formats too", "[json]") {
  const auto with = [](const std::string& source, const std::string& sink) {
    return fmt::format(
        "source: {{brokers: b, topics: t, group: g, {}}}\nsinks: {{o: {{type: stdout, {}}}}}",
        source, sink);
  };
  CHECK(Offline{with("format: text", "")}("a \"b\"\n\x01") == R"("a \"b\"\n\u0001")");
  CHECK(Offline{with("format: text", "")}("caf\xE9").starts_with("invalid_text: "));
  CHECK(Offline{with("format: text", "format: lines")}("a \"b\"\r\n") == "a \"b\"");
  CHECK(Offline{with("format: text", "format: lines")}("a\nb").starts_with("line_break: "));
  CHECK(Offline{with("format: bytes", "")}("\xFF\0\x01"s) == R"("/wAB")");
  Offline json_key{with("key_format: json", "body: key.id")};
  CHECK(json_key.run({"1", R"({"id":7})"}) == Lines{"7"});
  CHECK_CONTAINS(json_key.run({"1", "o-1"}).at(0), "invalid_json: the key is not JSON");
}

}  // namespace penstock
