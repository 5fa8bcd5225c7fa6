// Exactly-once files, with the power cut or the disk full at every step.
#include <random>

#include "base/text.h"
#include "file/disk_publisher.h"
#include "file/file_formats.h"
#include "staging/staged_writer.h"
#include "support/forgetful_disk.h"
#include "support/offline.h"
#include "support/owner.h"
#include "support/test.h"

namespace penstock {
namespace {

struct Archive {
  Archive() {
    layout.group = "g";
    for (int number = 40; number < 58; ++number) values.push_back(std::to_string(number));
    processed_chunk = pipeline.process(records_of(values));
    items = batch_of(*processed_chunk);
  }

  // As a member would, from the commit to the end.
  void deliver() {
    Owner owner{
        std::move(make_staged_writers({file::make_file_format(layout),
                                       file::make_disk_publisher(layout, disk), layout.roll_size},
                                      16 * MiB, 1)
                      .front()),
        committed};
    const auto insist = [&](Batch batch, bool flushes) {
      for (int tries = 0; !owner.write(batch, flushes); ++tries) REQUIRE(tries < 3);
      // Kafka's commit trails.
      committed = std::max(committed, owner.update.stored.next - 2);
      promised = owner.update.stored.next;
    };
    for (Batch rest = Batch{items}.subspan(committed - 40); !rest.empty();) {
      const size_t count = std::min<size_t>(rest.size(), 4);
      insist(rest.first(count), false);
      rest = rest.subspan(count);
    }
    for (int tries = 0; promised < 58; ++tries) {
      REQUIRE(tries < 3);
      insist({}, true);
    }
  }

  bool deliver_until(int step, const std::function<void()>& interfere) {
    return disk.run_until(step, interfere, [this] { deliver(); });
  }

  [[nodiscard]] Lines content() const { return disk.visible_lines(layout.root); }

  void check_promise() const {
    Lines found = content();
    found.resize(promised - 40);
    REQUIRE(found == Lines{values.begin(), values.begin() + promised - 40});
  }

  Offline pipeline{
      "sinks: {o: {type: file, dir: 'out/{{ value % 2 }}/x', roll: {size: 9B}, delivery: "
      "exactly_once}}"};
  file::Layout layout = file::Layout::read(
      "o", config::fields_of<file::FileSettings>(pipeline.plan().sinks.front().settings),
      {.first_cell = 1});
  ForgetfulDisk disk;
  Lines values;
  std::unique_ptr<ProcessedChunk> processed_chunk;
  std::vector<const Item*> items;
  Offset committed = 40;
  Offset promised = 40;
};

}  // namespace

TEST_CASE("a power cut at any step, and another in the recovery, loses and repeats nothing",
          "[file sink]") {
  const unsigned percent_surviving = GENERATE(0, 30, 60, 100);
  const bool first_is_a_kill = GENERATE(false, true);
  std::mt19937 random{percent_surviving};
  const auto survives = [&] { return random() % 100 < percent_surviving; };
  const auto cut = [] { throw ForgetfulDisk::PowerCut{}; };
  int step = 1;
  for (;; ++step) {
    CAPTURE(percent_surviving, first_is_a_kill, step);
    Archive archive;

    if (!archive.deliver_until(step, cut)) break;
    if (!first_is_a_kill) archive.disk.cut_power(survives);
    archive.check_promise();
    archive.deliver_until(static_cast<int>(1 + random() % 40), cut);
    archive.disk.cut_power(survives);
    archive.check_promise();
    archive.deliver();
    archive.disk.cut_power(survives);
    REQUIRE(archive.content() == archive.values);
    REQUIRE_FALSE(
        join(archive.disk.list(archive.layout.state_folder({"orders", 3})), " ").contains(".part"));
  }
  CHECK(step > 50);
}

TEST_CASE("a disk that is full at any step loses and repeats nothing", "[file sink]") {
  int step = 1;
  for (;; ++step) {
    CAPTURE(step);
    Archive archive;

    if (!archive.deliver_until(step, [] { throw DiskError{"full"}; })) break;
    archive.disk.cut_power([] { return false; });
    REQUIRE(archive.content() == archive.values);
  }
  CHECK(step > 50);
}

}  // namespace penstock
