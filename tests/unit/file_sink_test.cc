#include "support/offline.h"
#include "support/small_disk.h"
#include "support/test.h"

namespace penstock {
namespace {

struct FileSink {
  explicit FileSink(const std::string& path = "new/out.jsonl")
      : pipeline{"sinks: {o: {type: file, path: " + path + "}}"} {}

  WriteResult write(const std::vector<TestRecord>& records) {
    return writer->write(batch_of(*pipeline.process(records)), Clock::now() + 10s);
  }
  [[nodiscard]] std::string content() const { return pipeline.scratch.read("new/out.jsonl"); }

  Offline pipeline;
  std::unique_ptr<Writer> writer = pipeline.writer();
};

}  // namespace

TEST_CASE("a file that is renamed or deleted is made anew at its path", "[file sink]") {
  FileSink sink;
  const Scratch& scratch = sink.pipeline.scratch;
  REQUIRE(sink.write({{"1"}, {"2"}}));
  std::filesystem::rename(scratch.path("new/out.jsonl"), scratch.path("old.jsonl"));
  REQUIRE(sink.write({{"3"}}));
  CHECK(scratch.read("old.jsonl") == "1\n2\n");
  CHECK(sink.content() == "3\n");
  std::filesystem::remove_all(scratch.path("new"));
  REQUIRE(sink.write({{"4"}}));
  CHECK(sink.content() == "4\n");
}

TEST_CASE("a torn last line is cut off, however long it is", "[file sink]") {
  const std::string whole = GENERATE("", "1\n2\n");
  FileSink sink;
  sink.pipeline.scratch.write("new/out.jsonl",
                              whole + "\"" + std::string(GENERATE(3, 200'000), 'x'));
  REQUIRE(sink.write({{"3"}}));
  CHECK(sink.content() == whole + "3\n");
}

TEST_CASE("a write that does not fit is an outage, and leaves nothing of itself", "[file sink]") {
  FileSink sink;
  REQUIRE(sink.write({{"1"}}));
  const WriteResult result = [&] {
    const SmallDisk disk{7};
    return sink.write({{"22"}, {"333"}});
  }();
  REQUIRE_FALSE(result);
  CHECK(result.error().verdict == Verdict::unavailable);
  CHECK_CONTAINS(result.error().message, "make room");
  REQUIRE(sink.write({{"22"}, {"333"}}));
  CHECK(sink.content() == "1\n22\n333\n");
}

TEST_CASE("a path that cannot be synced never counts as written", "[file sink]") {
  const WriteResult result = FileSink{"/dev/null"}.write({{"1"}});
  REQUIRE_FALSE(result);
  CHECK_CONTAINS(result.error().message, "is not a plain file");
}

TEST_CASE("an end that may hold whole records is never cut off", "[file sink]") {
  const std::string csv = ", format: csv, columns: {id: offset, v: value}";
  const auto [format, before, cause] = GENERATE_COPY(table<std::string, std::string, std::string>(
      {{csv, "id,v\n1,5\" disk\n2,b\n3,c\n", "stray quote at byte 9"},
       {csv, "id,v\n1,5\" disk\n", "stray quote at byte 9"},
       {csv, "id,v\n1,\"a\n2,b\n3,c\n", "in the row that starts at byte 6"},
       {csv, "id,v\n1,\"a\n2,\"b\"\n", "stray quote at byte 13"},
       {csv, "id,v\n1,a\"\n2,\"b\n\"\n", "stray quote at byte 9"},
       {csv, "id,v\n1,a\r2,b\r", "in the row that starts at byte 6"},
       {", format: csv, columns: {v: value}", "v\n\"a\nb\n", "in the row that starts at byte 3"},
       {"", "1\n2\r3\r", "carriage return"},
       {", format: lines", "a\r" + std::string(200'000, 'b'), "carriage return"}}));
  FileSink sink{"new/out.jsonl" + format};
  sink.pipeline.scratch.write("new/out.jsonl", before);
  const WriteResult refused = sink.write({{"7"}});
  REQUIRE_FALSE(refused);
  CHECK(refused.error().blameless);
  CHECK_CONTAINS(refused.error().message, cause);
  CHECK_CONTAINS(refused.error().message, "correct the file or move it away");
  CHECK(sink.content() == before);
  std::filesystem::remove(sink.pipeline.scratch.path("new/out.jsonl"));
  CHECK(sink.write({{"7"}}));
}

TEST_CASE("a CSV row is cut off at whichever byte it was torn", "[file sink]") {
  const std::string whole = "id,v\n1,\"a,\n\"\"b\"\n";
  const std::string row = "2,\"c, \"\"d\"\"\r\ne\nf\"\n";
  FileSink sink{"new/out.jsonl, format: csv, columns: {id: offset, v: value}"};
  for (size_t length = 0; length < row.size(); ++length) {
    sink.pipeline.scratch.write("new/out.jsonl", whole + row.substr(0, length));
    sink.writer = sink.pipeline.writer();
    REQUIRE(sink.write({{"7"}}));
    CHECK(sink.content() == whole + "40,7\n");
  }
}

TEST_CASE("a CSV file gets one header, and a row torn within quotes is cut off", "[file sink]") {
  const auto [before, kept] = GENERATE(table<std::string, std::string>(
      {{"", "id,v\n"},
       {"id", "id,v\n"},
       {"id,v\n1,\"a\nb\"\n2,\"c\n", "id,v\n1,\"a\nb\"\n"},
       {"\xEF\xBB\xBFid,v\r\n1,a\r\n", "\xEF\xBB\xBFid,v\r\n1,a\r\n"}}));
  FileSink sink{"new/out.jsonl, format: csv, columns: {id: offset, v: value}"};
  sink.pipeline.scratch.write("new/out.jsonl", before);
  REQUIRE(sink.write({{"7"}}));
  REQUIRE(sink.write({{"8"}}));
  CHECK(sink.content() == kept + "40,7\n40,8\n");
}

TEST_CASE("a CSV file with other columns is left alone", "[file sink]") {
  FileSink sink{"new/out.jsonl, format: csv, columns: {id: offset}"};
  sink.pipeline.scratch.write("new/out.jsonl", "id,name\n1,a");
  CHECK_CONTAINS(sink.write({{"7"}}).error().message, "starts with another header");
  CHECK(sink.content() == "id,name\n1,a");
}

}  // namespace penstock
