#include <filesystem>
#include <thread>

#include "base/text.h"
#include "file/disk_publisher.h"
#include "staging/staged_writer.h"
#include "support/offline.h"
#include "support/owner.h"
#include "support/test.h"

namespace penstock {
namespace {

std::vector<std::unique_ptr<CheckpointWriter>> open_lanes(Offline& pipeline, size_t lanes) {
  std::vector<std::unique_ptr<CheckpointWriter>> writers;
  for (auto& each : pipeline.plan().sinks.front().sink->open(pipeline.plan().sink_context(), lanes))
    writers.push_back(std::get<1>(std::move(each)));
  return writers;
}

// The values of a worker's chunk, as if they came from another partition.
struct PartitionItems {
  PartitionItems(Offline& pipeline, int32_t number, const Lines& values)
      : partition{"orders", number},
        chunk(pipeline.process(records_of(values))),
        items(chunk->items) {
    for (Item& item : items) {
      Message& message = messages.emplace_back(*item.message);
      message.partition = &partition;
      item.message = &message;
      batch.push_back(&item);
    }
  }

  Partition partition;
  std::unique_ptr<ProcessedChunk> chunk;
  std::vector<Item> items;
  std::deque<Message> messages;
  std::vector<const Item*> batch;
};

// Its first file throws when its bytes are taken, and has then lost them.
struct FailingFormat : FileFormat {
  struct LossyEncoder : Encoder {
    void add(const Item& /*item*/) override {}
    [[nodiscard]] size_t size() const override { return 0; }
    [[nodiscard]] size_t buffered_bytes() const override { return 0; }
    SinkResult<std::string> take(bool /*is_last*/) override {
      if (!std::exchange(has_failed, true)) throw std::bad_alloc{};
      return "the rest";
    }
    bool has_failed = false;
  };

  [[nodiscard]] std::string_view group_of(const Item& /*item*/) const override { return ""; }
  [[nodiscard]] std::unique_ptr<Encoder> make_encoder() const override {
    return std::make_unique<LossyEncoder>();
  }
};

}  // namespace

TEST_CASE("after an exception in one lane, no other lane publishes the partition's files",
          "[staging]") {
  Offline pipeline{"sinks: {o: {type: file, dir: out}}"};
  const auto settings = config::fields_of<file::FileSettings>(pipeline.plan().sinks[0].settings);
  Staging staging{std::make_unique<FailingFormat>(),
                  file::make_disk_publisher(file::Layout::read("o", settings, {}), real_disk()),
                  MiB};
  auto writers = make_staged_writers(std::move(staging), MiB, 2);
  Owner failing{std::move(writers[0])};
  Owner other{std::move(writers[1])};
  other.update.partition.number = 4;
  other.update.to = 41;

  CHECK_THROWS_AS(std::ignore = failing.write(batch_of(*pipeline.process(records_of({"1"})))),
                  std::bad_alloc);
  CHECK(other.write({}).error().verdict == Verdict::fatal);
  CHECK(pipeline.scratch.files("out").empty());
}

TEST_CASE("while one partition cannot be published, every lane finds the sink down", "[staging]") {
  Offline pipeline{"sinks: {o: {type: file, dir: out}}"};
  auto writers = open_lanes(pipeline, 2);
  Owner stuck{std::move(writers[0])};
  Owner other{std::move(writers[1])};
  other.update.partition.number = 4;
  other.update.to = 41;
  REQUIRE(stuck.write({}));
  const std::string obstacle = pipeline.scratch.path("out/.penstock/g/o/orders-3/.1-1.part");
  std::filesystem::create_directory(obstacle);
  REQUIRE(stuck.write(batch_of(*pipeline.process(records_of({"1"})))));
  REQUIRE(stuck.update.is_behind);

  CHECK(other.write({}).error().verdict == Verdict::unavailable);
  std::filesystem::remove(obstacle);
  CHECK(other.write({}));
  CHECK(pipeline.scratch.read("out/orders-3-00000000000000000040.jsonl") == "1\n");
}

TEST_CASE("a late claim for a released partition leaves the later claim alone", "[staging]") {
  Offline pipeline{"sinks: {o: {type: file, dir: out}}"};
  auto writers = open_lanes(pipeline, 2);
  Owner earlier{std::move(writers[0])};
  Owner later{std::move(writers[1])};
  earlier.is_released = true;
  REQUIRE(later.write({}));

  CHECK(earlier.write({}).error().verdict == Verdict::stale);
  REQUIRE(later.write(batch_of(*pipeline.process(records_of({"1"})))));
  CHECK(later.update.stored.next == 41);
}

TEST_CASE("lanes stage their partitions at once, and each record lands once and in order",
          "[staging]") {
  constexpr size_t lanes = 4;
  Offline pipeline{
      "limits: {memory: 1MiB}\n"
      "sinks: {o: {type: file, dir: out, roll: {size: 700KiB}, delivery: exactly_once}}"};
  // Together they pass the memory budget, so lanes also spill each other's files.
  Lines values;
  for (int i = 0; i < 60; ++i) values.push_back(fmt::format(R"("{:20000}")", i));
  std::deque<PartitionItems> partitions;
  std::deque<Owner> owners;
  for (auto& writer : open_lanes(pipeline, lanes)) {
    partitions.emplace_back(pipeline, static_cast<int32_t>(owners.size()), values);
    owners.emplace_back(std::move(writer)).update.partition = partitions.back().partition;
  }
  std::atomic<int> failures = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(lanes);
    for (size_t lane = 0; lane < lanes; ++lane) {
      threads.emplace_back([&, lane] {
        for (size_t i = 0; i < values.size(); i += 3) {
          const Batch batch = Batch{partitions[lane].batch}.subspan(i, 3);
          failures += owners[lane].write(batch, i + 3 == values.size()) ? 0 : 1;
        }
      });
    }
  }
  REQUIRE(failures == 0);
  for (size_t lane = 0; lane < lanes; ++lane) {
    CHECK(owners[lane].update.stored.next == 100);
    std::string content;
    for (const std::string& name : pipeline.scratch.files("out")) {
      if (name.starts_with(fmt::format("out/orders-{}-", lane)))
        content += pipeline.scratch.read(name);
    }
    CHECK(content == join(values, "\n") + '\n');
  }
}

TEST_CASE("a lane's late write is not staged under a later claim by another lane", "[staging]") {
  Offline pipeline{"sinks: {o: {type: file, dir: out, concurrency: 2}}"};
  auto writers = open_lanes(pipeline, 2);
  Owner earlier{std::move(writers[0])};
  Owner later{std::move(writers[1])};
  const auto chunk = pipeline.process(records_of({"1"}));
  REQUIRE(earlier.write({}));
  REQUIRE(later.write({}));

  CHECK(earlier.write(batch_of(*chunk)).error().verdict == Verdict::stale);
  CHECK(earlier.update.is_fenced);
  REQUIRE(later.write(batch_of(*chunk)));
  CHECK(pipeline.scratch.files("out") == Lines{"out/orders-3-00000000000000000040.jsonl"});
  CHECK(pipeline.scratch.read("out/orders-3-00000000000000000040.jsonl") == "1\n");
}

TEST_CASE("staged records beyond a quarter of limits.memory leave memory", "[staging]") {
  const bool has_room = GENERATE(false, true);
  Offline pipeline{fmt::format("limits: {{memory: {}}}\nsinks: {{o: {{type: file, dir: out}}}}",
                               has_room ? "2MiB" : "1MiB")};
  Owner owner{pipeline.checkpoint_writer()};
  REQUIRE(owner.write(batch_of(*pipeline.process({{fmt::format(R"("{:300000}")", "")}})), false));
  CHECK(std::filesystem::exists(pipeline.scratch.path("out/.penstock/g/o/orders-3/.1-1.part")) ==
        !has_room);
  CHECK(pipeline.scratch.files("out").empty());
}

}  // namespace penstock
