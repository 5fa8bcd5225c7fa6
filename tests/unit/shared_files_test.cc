// Files that two partitions share, with the power cut, the disk full or a rival's claim at every
// step.
#include <random>

#include "file/disk_publisher.h"
#include "file/file_formats.h"
#include "sink/write_once.h"
#include "staging/shared_writer.h"
#include "support/forgetful_disk.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

// The records from offset 40 on of two partitions. Each line is its partition and its offset.
struct SharedArchive {
  static constexpr Offset end = 48;

  SharedArchive() {
    layout.group = "g";
    for (size_t number = 0; number < partitions.size(); ++number) {
      Lines values;
      for (Offset offset = 40; offset < end; ++offset)
        values.push_back(fmt::format("{}{}", number + 1, offset));
      const auto& chunk = chunks.emplace_back(pipeline.process(records_of(values)));
      for (Item item : chunk->items) {
        Message& message = messages.emplace_back(*item.message);
        message.partition = &partitions.at(number);
        item.message = &message;
        items.at(number).push_back(item);
      }
      std::ranges::copy(values, std::back_inserter(all));
    }
  }

  std::unique_ptr<CheckpointWriter> new_member() {
    return std::move(
        make_shared_writers({file::make_shared_files(file::make_disk_publisher(layout, disk),
                                                     file::make_file_format(layout)),
                             SIZE_MAX, std::make_shared<Spool>("", "")},
                            16 * MiB, 1)
            .front());
  }

  static WriteResult write(CheckpointWriter& member, Batch batch,
                           std::span<CheckpointUpdate> updates) {
    const auto trust_log = [](const Checkpoints&, Deadline) { return std::vector<Partition>{}; };
    return write_once(member, {batch, updates}, trust_log, Clock::now() + std::chrono::seconds{20});
  }

  // As a member would, in two rounds. Returns false if it was fenced.
  bool deliver() {
    const auto member = new_member();
    std::array<CheckpointUpdate, 2> updates{
        {{partitions[0], {.next = 40}}, {partitions[1], {.next = 40}}}};
    for (const Offset to : {Offset{44}, end}) {
      std::vector<const Item*> batch;
      for (size_t number = 0; number < updates.size(); ++number) {
        for (Offset offset = to - 4; offset < to; ++offset)
          batch.push_back(&items.at(number).at(offset - 40));
        updates.at(number).to = to;
        updates.at(number).must_flush = true;
      }
      for (int tries = 0; updates[0].stored.next < to || updates[1].stored.next < to; ++tries) {
        REQUIRE(tries < 4);
        if (write(*member, batch, updates)) batch.clear();
        if (updates[0].is_fenced || updates[1].is_fenced) return false;
        promised = std::max(promised, std::min(updates[0].stored.next, updates[1].stored.next));
      }
    }
    return true;
  }

  bool deliver_until(int step, const std::function<void()>& interfere) {
    return disk.run_until(step, interfere, [this] { deliver(); });
  }

  [[nodiscard]] Lines content() const { return disk.visible_lines(layout.root); }

  void check_promise() const {
    const Lines found = content();
    REQUIRE(std::ranges::adjacent_find(found) == found.end());
    for (const std::string& line : all)
      REQUIRE((std::stoi(line) % 100 >= promised || std::ranges::binary_search(found, line)));
  }

  Offline pipeline{"sinks: {o: {type: file, dir: 'out/{{ value % 2 }}', delivery: exactly_once}}"};
  file::Layout layout = file::Layout::read(
      "o", config::fields_of<file::FileSettings>(pipeline.plan().sinks.front().settings),
      {.first_cell = 1});
  ForgetfulDisk disk;
  std::array<Partition, 2> partitions{{{"orders", 0}, {"orders", 1}}};
  std::vector<std::unique_ptr<ProcessedChunk>> chunks;
  std::deque<Message> messages;
  std::array<std::vector<Item>, 2> items;
  Lines all;
  Offset promised = 40;
};

}  // namespace

TEST_CASE("shared files lose and repeat nothing in a power cut at any step", "[file sink]") {
  const unsigned percent_surviving = GENERATE(0, 50, 100);
  std::mt19937 random{percent_surviving};
  const auto survives = [&] { return random() % 100 < percent_surviving; };
  const auto cut = [] { throw ForgetfulDisk::PowerCut{}; };
  int step = 1;
  for (;; ++step) {
    CAPTURE(percent_surviving, step);
    SharedArchive archive;
    if (!archive.deliver_until(step, cut)) break;
    archive.disk.cut_power(survives);
    archive.check_promise();
    archive.deliver_until(static_cast<int>(1 + random() % 60), cut);
    archive.disk.cut_power(survives);
    archive.check_promise();
    REQUIRE(archive.deliver());
    archive.disk.cut_power(survives);
    REQUIRE(archive.content() == archive.all);
  }
  CHECK(step > 100);
}

TEST_CASE("shared files lose and repeat nothing if the disk is full at any step", "[file sink]") {
  int step = 1;
  for (;; ++step) {
    CAPTURE(step);
    SharedArchive archive;
    if (!archive.deliver_until(step, [] { throw DiskError{"full"}; })) break;
    REQUIRE(archive.content() == archive.all);
    CHECK(archive.disk.visible_files(archive.layout.root).size() == 4);
  }
  CHECK(step > 100);
}

TEST_CASE("shared files lose and repeat nothing if a rival claims either partition at any step",
          "[file sink]") {
  const size_t taken = GENERATE(0, 1);
  int fenced = 0;
  for (int step = 1;; ++step) {
    CAPTURE(taken, step);
    SharedArchive archive;
    const auto claim = [&] {
      CheckpointUpdate update{archive.partitions.at(taken), {.next = 40}};
      std::ignore = SharedArchive::write(*archive.new_member(), {}, {&update, 1});
    };
    if (!archive.deliver_until(step, [&] {
          if (!archive.disk.is_any_locked()) claim();
        }))
      break;
    archive.check_promise();
    fenced += archive.content() != archive.all ? 1 : 0;
    REQUIRE(archive.deliver());
    REQUIRE(archive.content() == archive.all);
  }
  CHECK(fenced > 10);
}

}  // namespace penstock
