#include <filesystem>

#include "support/offline.h"
#include "support/owner.h"
#include "support/small_disk.h"
#include "support/test.h"

namespace penstock {
namespace {

struct Folder {
  explicit Folder(const std::string& keys) : pipeline{"sinks: {o: {type: file, " + keys + "}}"} {}

  WriteResult write(Owner& by, Offset first, const Lines& values, bool flushes = true) {
    return by.write(batch_of(*pipeline.process(records_of(values), first)), flushes);
  }
  // Each as `name: content`.
  [[nodiscard]] Lines files() const {
    Lines found;
    for (const std::string& name : pipeline.scratch.files("out"))
      found.push_back(name + ": " + pipeline.scratch.read(name));
    return found;
  }

  Offline pipeline;
  Owner owner{pipeline.checkpoint_writer()};
};

constexpr auto exactly_once = "dir: out, delivery: exactly_once";
constexpr auto state_file = "out/.penstock/g/o/orders-3/.state";

}  // namespace

TEST_CASE("a file appears when it rolls, and only then do its records count", "[file sink]") {
  Folder sink{"dir: out/, roll: {size: 6B}"};
  REQUIRE(sink.write(sink.owner, 40, {"1", "2"}, false));
  CHECK(sink.files().empty());
  CHECK(sink.owner.update.stored.next == 40);
  REQUIRE(sink.write(sink.owner, 42, {"3", "4"}, false));
  CHECK(sink.owner.update.stored.next == 43);
  REQUIRE(sink.owner.write({}));
  CHECK(sink.files() == Lines{"out/orders-3-00000000000000000040.jsonl: 1\n2\n3\n",
                              "out/orders-3-00000000000000000043.jsonl: 4\n"});
}

TEST_CASE("a record whose folder has a file's name is refused, and the sink goes on",
          "[file sink]") {
  Folder sink{"dir: 'out/{{ value }}'"};
  std::filesystem::create_directory(sink.pipeline.scratch.path("out"));
  sink.pipeline.scratch.write("out/README", "");
  const Failure failure = sink.write(sink.owner, 40, {R"("a")", R"("README")"}).error();
  CHECK(failure.verdict == Verdict::rejected);
  CHECK(failure.item == 1);
  REQUIRE(sink.write(sink.owner, 40, {R"("a")"}));
  CHECK(sink.pipeline.scratch.read("out/a/orders-3-00000000000000000040.jsonl") == "\"a\"\n");
}

TEST_CASE("the parts of a split record land in one file", "[file sink]") {
  Offline pipeline{splits_arrays + "sinks: {o: {type: file, dir: out, roll: {size: 1B}}}"};
  REQUIRE(
      Owner{pipeline.checkpoint_writer()}.write(batch_of(*pipeline.process({{"[1,2]"}, {"[3]"}}))));
  CHECK(pipeline.scratch.read("out/orders-3-00000000000000000040.jsonl") == "1\n2\n");
}

TEST_CASE("records that come again never overwrite a file, and exactly_once skips them",
          "[file sink]") {
  const bool is_exact = GENERATE(false, true);
  Folder sink{is_exact ? exactly_once : "dir: out"};
  REQUIRE(sink.write(sink.owner, 40, {"1"}));
  Owner next{sink.pipeline.checkpoint_writer()};
  REQUIRE(sink.write(next, 40, {"1", "2"}));
  CHECK(sink.files() == Lines{"out/orders-3-00000000000000000040.jsonl: 1\n",
                              is_exact ? "out/orders-3-00000000000000000041.jsonl: 2\n"
                                       : "out/orders-3-00000000000000000040_2.jsonl: 1\n2\n"});
}

TEST_CASE("a frozen member that wakes publishes no file", "[file sink]") {
  Folder sink{exactly_once};
  // Large enough to be on disk, or not.
  const std::string value = '"' + std::string(GENERATE(1, 3'000'000), 'x') + '"';
  REQUIRE(sink.write(sink.owner, 40, {value}, false));
  Owner next{sink.pipeline.checkpoint_writer()};
  REQUIRE(next.write({}));
  std::ignore = sink.write(sink.owner, 41, {"2"});
  CHECK(sink.owner.write({}).error().verdict == Verdict::stale);
  CHECK(sink.owner.update.is_fenced);
  CHECK(sink.files().empty());
}

TEST_CASE("record data stays within one visible folder", "[file sink]") {
  Folder sink{"dir: 'out/{{ value }}', body: offset"};
  const auto processed_chunk = sink.pipeline.process(records_of(
      {R"("../x")", R"("..")", R"("a/b")", R"(".penstock")", R"("a%2Fb")", R"("é\u0000")", R"("")",
       '"' + std::string(300, 'x') + '"', '"' + std::string(100, '/') + '"'}));
  REQUIRE(sink.owner.write(batch_of(*processed_chunk)));
  Lines folders;
  for (const std::string& file : sink.pipeline.scratch.files(""))
    folders.push_back(std::filesystem::path{file}.parent_path());
  CHECK(folders == Lines{"out/%2E.%2Fx", "out/%2E.", "out/%2Epenstock", "out/a%252Fb", "out/a%2Fb",
                         "out/é%00", ""});
  REQUIRE(processed_chunk->rejections.size() == 3);
  for (const auto& each : processed_chunk->rejections)
    CHECK(each.letter.error.type == "invalid_path");
}

TEST_CASE("a full disk is an outage for write-once files", "[file sink]") {
  Folder sink{exactly_once};
  const std::string value = '"' + std::string(500, 'x') + '"';
  const auto full = [&] {
    const SmallDisk disk{300};
    std::ignore = sink.write(sink.owner, 40, {value});
    return sink.write(sink.owner, 41, {"2"});
  }();
  CHECK(full.error().verdict == Verdict::unavailable);
  CHECK_CONTAINS(full.error().message, "make room");
  CHECK(sink.owner.update.stored.next == 40);
  CHECK(sink.files().empty());
  REQUIRE(sink.write(sink.owner, 41, {"2"}));
  CHECK(sink.files() == Lines{"out/orders-3-00000000000000000040.jsonl: " + value + "\n",
                              "out/orders-3-00000000000000000041.jsonl: 2\n"});
}

TEST_CASE("an unfinished file that is removed stops the sink, with nothing counted",
          "[file sink]") {
  Folder sink{"dir: out"};
  REQUIRE(sink.write(sink.owner, 40, {'"' + std::string(3'000'000, 'x') + '"'}, false));
  REQUIRE(
      std::filesystem::remove(sink.pipeline.scratch.path("out/.penstock/g/o/orders-3/.1-1.part")));
  CHECK(sink.owner.write({}).error().verdict == Verdict::fatal);
  CHECK(sink.owner.update.stored.next == 40);
}

TEST_CASE("a state file of format 1 opens, and its renames are finished", "[file sink]") {
  Folder sink{exactly_once};
  sink.pipeline.scratch.write(
      state_file,
      R"({"version":1,"fence":7,"next":42,"landmark_offset":41,"landmark_hash":"ab","renames":{".7-1.part":"a/old.jsonl"}})");
  sink.pipeline.scratch.write(std::filesystem::path{state_file}.replace_filename(".7-1.part"),
                              "1\n2\n");
  REQUIRE(sink.write(sink.owner, 40, {"1", "2", "3"}));
  CHECK(sink.owner.update.stored.fence == 8);
  CHECK(sink.files() ==
        Lines{"out/a/old.jsonl: 1\n2\n", "out/orders-3-00000000000000000042.jsonl: 3\n"});
}

TEST_CASE("a state file that cannot be trusted stops the sink", "[file sink]") {
  const auto [state, message] = GENERATE(table<std::string, std::string>(
      {{R"({"version":3})", "has format 3, which needs a newer Penstock"},
       {R"({"version":1,"fence")", "is damaged"},
       {R"({"version":1,"fence":1,"next":30,"landmark_offset":-1,"landmark_hash":"","renames":{}})",
        "up to offset 30, but the group is at 40"}}));
  Folder sink{exactly_once};
  sink.pipeline.scratch.write(state_file, state);
  const Failure failure = sink.write(sink.owner, 40, {"1"}).error();
  CHECK(failure.verdict == Verdict::fatal);
  CHECK_CONTAINS(failure.message, message);
}

TEST_CASE("a CSV cell stays text, and each file has its header", "[file sink]") {
  Folder sink{"dir: out, format: csv, columns: {id: offset, 'a,b': value.v}"};
  REQUIRE(sink.write(sink.owner, 40,
                     {R"({"v":"x\"y\nz"})", R"({"v":"=1+1"})", R"({"v":-1e3})", R"({"v":"-2.5"})",
                      R"({"v":""})", R"({"v":null})", R"({"v":[1,2]})"}));
  CHECK(sink.files() == Lines{"out/orders-3-00000000000000000040.csv: "
                              "id,\"a,b\"\n40,\"x\"\"y\nz\"\n41,'=1+1\n42,-1e3\n43,-2.5\n44,"
                              "\"\"\n45,\n46,\"[1,2]\"\n"});
}

TEST_CASE("settings of a file sink that do not go together are errors", "[file sink]") {
  const auto [keys, message] = GENERATE(table<std::string, std::string>(
      {{"format: jsonl", R"(needs "path", or "dir")"},
       {"path: a, dir: b", R"("dir" does not go with "path")"},
       {"path: a, compression: gzip", R"("compression" needs "dir")"},
       {"path: a, delivery: exactly_once", R"("delivery" needs "dir")"},
       {"dir: a, format: csv", R"(needs "columns")"},
       {"dir: a, format: tsv, compression: zip", R"("format" must be)"},
       {"dir: '{{ topic }}/../a'", "may not go up"},
       {"dir: a, delivery: exactly_once, order: key", "needs order: partition"}}));
  CHECK_CONTAINS(Offline{"sinks: {o: {type: file, " + keys + "}}"}.problems(), message);
}

}  // namespace penstock
