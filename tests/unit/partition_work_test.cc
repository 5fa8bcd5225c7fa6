#include "runtime/partition_work.h"

#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

// One partition with a chunk for each of the offsets 0 to 3.
struct FourChunks {
  explicit FourChunks(size_t most_slices) : work{most_slices, {}, nullptr} {
    for (Offset offset = 0; offset < 4; ++offset)
      work.add(Chunk::of({.partition = &only, .offset = offset, .value = "{}"}));
  }

  // Does what a worker does. Gives the end of what it hands on, or 0.
  Offset finish(const PartitionWork::Turn& turn) {
    auto& [backlog, held] = *turn.slice;
    if (!held) held = processor.process(backlog);
    const Offset end = turn.is_first ? std::exchange(held, nullptr)->end : 0;
    work.give_back(*turn.slice);
    return end;
  }

  Partition only{"t", 0};
  Offline pipeline{""};
  config::Problems problems;
  Processor processor{pipeline.plan(), nullptr, problems};
  PartitionWork work;
};

}  // namespace

TEST_CASE("several workers take one partition, and its chunks leave in order", "[workers]") {
  using enum PartitionWork::Next;
  FourChunks chunks{3};
  PartitionWork& work = chunks.work;
  const auto first = work.take();
  CHECK(work.next() == process_later);
  const auto second = work.take();
  const auto third = work.take();
  CHECK(chunks.finish(third) == 0);
  CHECK(work.next() == nothing);
  CHECK(chunks.finish(first) == 1);
  CHECK(chunks.finish(second) == 0);
  CHECK(work.next() == hand_on);
  for (const Offset end : {2, 3, 4}) CHECK(chunks.finish(work.take()) == end);
  CHECK(work.next() == nothing);
}

TEST_CASE("with one slice, a partition is with one worker at a time", "[workers]") {
  FourChunks chunks{1};
  for (const Offset end : {1, 2, 3, 4}) {
    const auto turn = chunks.work.take();
    CHECK(chunks.work.next() == PartitionWork::Next::nothing);
    CHECK(chunks.finish(turn) == end);
  }
  CHECK(chunks.work.next() == PartitionWork::Next::nothing);
}

}  // namespace penstock
