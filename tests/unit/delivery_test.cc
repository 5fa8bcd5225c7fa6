#include "delivery/back_pressure.h"
#include "support/delivery_rig.h"
#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

using List = std::vector<Offset>;
using Tries = std::vector<List>;
using Leaving = Delivery::Leaving;

const Failure rejected = Failure::rejected("http_422", "no");
const Failure transient{Verdict::transient, "http_500", "oops"};
const Failure unavailable{Verdict::unavailable, "http_503", "busy"};
const Failure no_connection = Failure::down("http_connection", "refused");

DeliveryPolicy one(SinkPolicy sink) {
  sink.name = "a";
  sink.title = describe_component(Stage::sink, sink.name);
  return {.sinks = {sink}};
}

DeliveryPolicy two(size_t batch = 1) {
  return {.sinks = {{.name = "a", .batch_records = batch}, {.name = "b", .batch_records = batch}}};
}

DeliveryRig::CallResponse always(const Failure& failure) {
  return [failure](Batch) -> WriteResult { return std::unexpected(failure); };
}

DeliveryRig::CallResponse failing_on(const List& bad, const Failure& failure) {
  return [=](Batch batch) -> WriteResult {
    const List offsets = offsets_of(batch);
    if (std::ranges::find_first_of(offsets, bad) != offsets.end()) return std::unexpected(failure);
    return Written{};
  };
}

}  // namespace

TEST_CASE("an unfinished record holds the commit back", "[delivery]") {
  DeliveryRig rig{one({.order = Order::none, .concurrency = 2})};
  rig.feed_range(43, 45);
  auto slow = rig.take();
  rig.settle(rig.take());
  CHECK(rig.committable() == 43);
  rig.settle(std::move(slow));
  CHECK(rig.committable() == 45);
}

TEST_CASE("gaps and dropped records never hold the commit back", "[delivery]") {
  DeliveryRig rig{one({})};
  rig.feed({{.offset = 3, .sinks = {}}, {.offset = 10}, {.offset = 20, .sinks = {}}}, 0, 25);
  CHECK(rig.committable() == 10);
  rig.run_for(0s);
  CHECK(rig.committable() == 25);
  rig.feed({}, 0, 30);
  CHECK(rig.committable() == 30);
}

TEST_CASE("a record is finished when all its parts are, and a retry spares the other sink",
          "[delivery]") {
  DeliveryRig rig{two()};
  rig.feed({{.offset = 5, .sinks = {0, 1, 0, 1}}});
  rig.sinks[1].answer = always(transient);
  rig.run_for(0s);
  CHECK(rig.committable() == 5);
  rig.sinks[1].answer = failing_on({}, transient);
  rig.run_for(1s);
  CHECK(rig.sinks[0].tries == Tries{{5}, {5}});
  CHECK(rig.sinks[1].accepted == List{5, 5});
  CHECK(rig.committable() == 6);
}

TEST_CASE("results from an earlier assignment are ignored", "[delivery]") {
  DeliveryRig rig{one({.concurrency = 2})};
  rig.feed_range(0, 1);
  auto stale = rig.take();
  rig.delivery.release(std::array{Epoch{0}}, rig.now);
  rig.delivery.accept(Epoch{0}, make_processed_chunk(0, {{.offset = 1}}, 2), rig.now);
  rig.feed_range(0, 1, 1);
  rig.settle(std::move(stale), GENERATE(WriteResult{}, WriteResult{std::unexpected(rejected)},
                                        WriteResult{std::unexpected(transient)}));
  CHECK(rig.committable(1) == 0);
  rig.run_for(5s);
  CHECK(rig.sinks[0].tries.size() == 2);
  CHECK(rig.lettered.empty());
}

TEST_CASE("a batch waits to fill only if it is told to", "[delivery]") {
  DeliveryRig rig{
      one({.batch_records = 3, .batch_bytes = GENERATE(300U, 1000U), .batch_wait = 1s})};
  rig.feed_range(0, 4);
  rig.run_for(900ms);
  CHECK(rig.sinks[0].tries == Tries{{0, 1, 2}});
  rig.run_for(200ms);
  CHECK(rig.sinks[0].tries == Tries{{0, 1, 2}, {3}});
}

TEST_CASE("a batch's bad record is found by halving, depth first and in order", "[delivery]") {
  DeliveryRig rig{one({.batch_records = 8})};
  rig.sinks[0].answer = failing_on({2}, rejected);
  rig.feed_range(0, 8);
  rig.run_for(0s);
  CHECK(rig.sinks[0].tries ==
        Tries{{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3}, {0, 1}, {2, 3}, {2}, {3}, {4, 5, 6, 7}});
  CHECK(rig.lettered == List{2});
  CHECK(rig.committable() == 8);
}

TEST_CASE("where the sink names the bad record, the batch is split there", "[delivery]") {
  DeliveryRig rig{one({.batch_records = 8})};
  Failure named = rejected;
  named.item = 5;
  rig.sinks[0].answer = failing_on({5}, named);
  rig.feed_range(0, 8);
  rig.run_for(0s);
  CHECK(rig.sinks[0].tries == Tries{{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4}, {5}, {6}, {7}});
  CHECK(rig.lettered == List{5});
}

TEST_CASE("only a single record gets all its attempts, with a backoff that doubles", "[delivery]") {
  DeliveryRig rig{
      one({.batch_records = 4, .retry = {.attempts = 4, .backoff = 1s, .max_backoff = 3s}})};
  rig.sinks[0].answer = failing_on({1}, transient);
  rig.feed_range(0, 4);
  rig.run_for(10s);
  CHECK(rig.sinks[0].tries == Tries{{0, 1, 2, 3}, {0, 1}, {0}, {1}, {1}, {1}, {1}, {2, 3}});
  CHECK(rig.letter_attempts == std::vector{4});
  const auto& at = rig.sinks[0].tried_at;
  CHECK((at[4] - at[3] >= 800ms && at[4] - at[3] <= 1210ms));
  CHECK((at[5] - at[4] >= 1600ms && at[5] - at[4] <= 2410ms));
  CHECK((at[6] - at[5] >= 2400ms && at[6] - at[5] <= 3010ms));
}

TEST_CASE("a key that is being retried holds up no other", "[delivery]") {
  DeliveryRig rig{one({.order = Order::key, .concurrency = 4, .batch_records = GENERATE(1U, 10U)})};
  rig.sinks[0].answer = failing_on({0}, transient);
  rig.feed({{0, 7}, {1, 8}, {2, 7}, {3, 8}, {4, 9}});
  rig.run_for(0s);
  std::ranges::sort(rig.sinks[0].accepted);
  CHECK(rig.sinks[0].accepted == List{1, 3, 4});
  rig.run_for(5s);
  CHECK(rig.sinks[0].accepted.back() == 2);
  CHECK(rig.lettered == List{0});
}

TEST_CASE("ten transient failures in a row are an outage, not ten bad records", "[delivery]") {
  DeliveryRig rig{one({.concurrency = 4, .batch_records = GENERATE(1U, 100U)})};
  rig.sinks[0].answer = always(transient);
  for (int partition = 0; partition < 4; ++partition) rig.feed_range(0, 100, partition);
  rig.run_for(5min);
  CHECK(rig.outages == 1);
  rig.sinks[0].answer = failing_on({}, transient);
  rig.run_for(1min);
  CHECK(rig.lettered.empty());
  CHECK(rig.sinks[0].accepted.size() == 400);
}

TEST_CASE("bad records that hold up every partition do not pass for an outage", "[delivery]") {
  DeliveryRig rig{one({.concurrency = 12})};
  List bad;
  for (int partition = 0; partition < 12; ++partition) {
    bad.push_back(100 * partition + 1 + partition);
    rig.feed_range(100L * partition, 100L * partition + 20, partition);
  }
  rig.sinks[0].answer = failing_on(bad, transient);
  rig.run_for(1min);
  std::ranges::sort(rig.lettered);
  CHECK(rig.lettered == bad);
}

TEST_CASE("an outage dead-letters nothing, is probed one write at a time, and ends in a stop",
          "[delivery]") {
  DeliveryRig rig{one({.order = Order::none, .concurrency = 8, .retry = {.outage = 1min}})};
  rig.sinks[0].answer = always(no_connection);
  rig.feed_range(0, 50);
  rig.run_for(59s);
  CHECK(rig.halt_reason().empty());
  CHECK(rig.sinks[0].tries.size() < 12);
  rig.run_for(2s);
  CHECK_CONTAINS(rig.halt_reason(), R"(sink "a" has been unavailable for 1m: refused)");
  CHECK(rig.lettered.empty());
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK(rig.committable() == 0);
}

TEST_CASE("after_outage: dead_letter moves on until the sink is back", "[delivery]") {
  DeliveryRig rig{
      one({.batch_records = 2, .retry = {.outage = 5s, .dead_letter_after_outage = true}})};
  rig.sinks[0].answer = always(no_connection);
  rig.feed_range(0, 3);
  rig.run_for(4s);
  CHECK(rig.lettered.empty());
  rig.run_for(2s);
  CHECK(rig.lettered == List{0, 1, 2});
  rig.sinks[0].answer = failing_on({}, transient);
  rig.feed_range(3, 4);
  rig.run_for(0s);
  CHECK(rig.sinks[0].accepted == List{3});
}

TEST_CASE("a record that is always unavailable while others are accepted is dead-lettered",
          "[delivery]") {
  DeliveryRig rig{one({.concurrency = 2, .batch_records = GENERATE(1U, 10U)})};
  Failure failure = unavailable;
  const bool asks_to_wait = GENERATE(false, true);
  if (asks_to_wait) failure.wait = 0s;
  rig.sinks[0].answer = failing_on({0}, failure);
  rig.feed_range(0, 3);
  for (Offset offset = 100; offset < 400; ++offset) {
    rig.feed_range(offset, offset + 1, 1);
    rig.run_for(100ms);
  }
  CHECK(rig.lettered == (asks_to_wait ? List{} : List{0}));
  CHECK(rig.committable() == (asks_to_wait ? 0 : 3));
}

TEST_CASE("a sink that stores offsets but refuses all records is down", "[delivery]") {
  DeliveryRig rig{one({.has_checkpoints = true})};
  const Failure failure = GENERATE(unavailable, no_connection);
  rig.sinks[0].answer = failing_on({0, 1, 2}, failure);
  rig.feed_range(0, 3);
  for (Offset offset = 100; offset < 800 && rig.halt_reason().empty(); ++offset) {
    rig.feed({{.offset = offset, .sinks = {}}}, 1);
    rig.run_for(1s);
  }
  CHECK(rig.committable(1) > 100);
  CHECK(rig.lettered.empty());
  CHECK(rig.outages == 1);
  CHECK_CONTAINS(rig.halt_reason(), "has been unavailable");
  CHECK_FALSE(rig.halt_reason().contains("after_outage"));
}

TEST_CASE("a sink that stores offsets moves them on while it rejects every record", "[delivery]") {
  DeliveryPolicy policy = one({.has_checkpoints = true});
  policy.sinks[0].idle_interval = 1s;
  DeliveryRig rig{policy};
  rig.sinks[0].answer = [](Batch batch) -> WriteResult {
    if (batch.empty()) return Written{};
    return std::unexpected(rejected);
  };
  for (Offset offset = 0; offset < 50; ++offset) {
    rig.feed_range(offset, offset + 1);
    rig.run_for(100ms);
  }
  CHECK(rig.lettered.size() > 45);
  CHECK(rig.committable() > 35);
}

TEST_CASE("a backlog of only rejected records does not hold a sink's stored offset back",
          "[delivery]") {
  DeliveryPolicy policy = one({.batch_records = 4, .has_checkpoints = true});
  policy.sinks[0].idle_interval = 1s;
  DeliveryRig rig{policy};
  int offset_writes = 0;
  Offset furthest_behind = 0;
  rig.sinks[0].answer = [&](Batch batch) -> WriteResult {
    rig.now += 50ms;
    const Offset behind = std::ssize(rig.lettered) - rig.committable();
    REQUIRE(behind >= 0);
    furthest_behind = std::max(furthest_behind, behind);
    if (!batch.empty()) return std::unexpected(rejected);
    ++offset_writes;
    return Written{};
  };
  rig.feed_range(0, 400);
  rig.run_for(2min);
  CHECK(rig.committable() == 400);
  CHECK(furthest_behind <= 20);
  // The 100 batches take 35 seconds, and the offset is stored at most once in each.
  CHECK(offset_writes < 40);
}

TEST_CASE("a reload does not repeat a write that a failed job has found stored", "[delivery]") {
  const DeliveryPolicy policy = one({.batch_records = 4, .has_checkpoints = true});
  DeliveryRig rig{policy};
  rig.feed_range(0, 2);
  rig.run_for(1s);
  rig.feed_range(2, 6);
  auto job = rig.take();
  REQUIRE(offsets_of(job->batch()) == List{2, 3, 4, 5});
  job->checkpoint_write().updates.front().stored.next = 6;
  rig.settle(std::move(job), std::unexpected(no_connection));

  const Assignment after = rig.delivery.carry_over(Epoch(0), policy).value();
  CHECK(after.start == 2);
  CHECK(after.history.covers(0, 5, ""));
  CHECK_FALSE(after.history.covers(0, 6, ""));
  // Without this, the next claim would move the stored offset back to the start.
  CHECK(after.history.sinks[0].fence_in_doubt == 1);
}

TEST_CASE("a batch whose answer is lost goes once more as it was, before it is halved",
          "[delivery]") {
  DeliveryRig rig{one({.batch_records = 4})};
  Failure lost = transient;
  lost.is_in_doubt = true;
  rig.feed_range(0, 4);
  for (int i = 0; i < 2; ++i) rig.settle(rig.take(), std::unexpected(lost));
  rig.run_for(1s);
  CHECK(rig.sinks[0].tries == Tries{{0, 1, 2, 3}, {0, 1, 2, 3}, {0, 1}, {2, 3}});
}

TEST_CASE("with no other traffic, the stop at the end of an outage names the record",
          "[delivery]") {
  DeliveryRig rig{one({.batch_records = 4})};
  rig.sinks[0].answer = failing_on({42}, unavailable);
  rig.feed_range(40, 44);
  rig.run_for(11min);
  CHECK(rig.lettered.empty());
  CHECK_CONTAINS(rig.halt_reason(), "It never took record t-0-42");
  CHECK(rig.committable() == 42);
}

TEST_CASE("Retry-After quiets the sink, even if another write succeeds meanwhile", "[delivery]") {
  DeliveryRig rig{one({.order = Order::none, .concurrency = 2})};
  rig.feed_range(0, 3);
  auto first = rig.take();
  auto second = rig.take();
  rig.settle(std::move(first), std::unexpected(Failure{.type = "http_429", .wait = 7s}));
  rig.settle(std::move(second));
  rig.run_for(6900ms);
  CHECK(rig.sinks[0].tries.size() == 2);
  rig.run_for(200ms);
  CHECK(rig.committable() == 3);
}

TEST_CASE("a dead letter counts only once it is durable, and its topic's outage ends in a stop",
          "[delivery]") {
  DeliveryRig rig{one({})};
  rig.letters_are_down = true;
  const bool fails_in_sink = GENERATE(false, true);
  rig.sinks[0].answer = failing_on({1}, rejected);
  rig.feed({{0}, {.offset = 1, .is_rejected = !fails_in_sink}, {2}});
  rig.run_for(9min);
  CHECK(rig.committable() == 1);
  SECTION("it comes back") {
    rig.letters_are_down = false;
    rig.run_for(40s);
    CHECK(rig.committable() == 3);
  }
  SECTION("it does not") {
    rig.run_for(2min);
    CHECK_CONTAINS(rig.halt_reason(), "the dead-letter topic has been unavailable for 10m");
    CHECK(rig.delivery.drained(Epoch{0}));
    CHECK(rig.committable() == 1);
  }
}

TEST_CASE("stop_after dead letters in a row stop the pipeline, and a success starts the count anew",
          "[delivery]") {
  DeliveryPolicy policy = one({.batch_records = 4});
  policy.stop_after = 3;
  DeliveryRig rig{policy};
  const bool fails_in_sink = GENERATE(false, true);
  const List bad{0, 1, 3, 4, 6, 7, 8, 9, 10};
  rig.sinks[0].answer = failing_on(bad, rejected);
  for (Offset first = 0; first < 12; first += 4) {
    std::vector<Shaped> records;
    for (Offset offset = first; offset < first + 4; ++offset) {
      records.push_back(
          {.offset = offset, .is_rejected = !fails_in_sink && std::ranges::count(bad, offset) > 0});
    }
    rig.feed(records);
  }
  rig.run_for(1s);
  CHECK_CONTAINS(rig.halt_reason(), "3 records in a row failed");
  CHECK(rig.lettered == List{0, 1, 3, 4, 6, 7, 8});
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK(rig.committable() == 9);
}

TEST_CASE("items that a sink names as refused cost one more write, and count in their order",
          "[delivery]") {
  DeliveryPolicy policy = one({.batch_records = 8});
  policy.stop_after = 3;
  DeliveryRig rig{policy};
  const auto [bad, halts] =
      GENERATE(table<List, bool>({{{0, 1, 3, 4, 7}, false}, {{2, 3, 4, 6, 7}, true}}));
  rig.sinks[0].answer = [&list = bad](Batch batch) -> WriteResult {
    Failure failure = rejected;
    for (const Item* item : batch) {
      if (std::ranges::count(list, item->message->offset) > 0) failure.refused.push_back({item});
    }
    if (failure.refused.empty()) return Written{};
    return std::unexpected(failure);
  };
  rig.feed_range(0, 8);
  rig.run_for(1s);
  CHECK(rig.lettered == bad);
  CHECK(rig.sinks[0].tries.size() == 2);
  CHECK(rig.sinks[0].accepted.size() == 3);
  CHECK(rig.committable() == 8);
  CHECK(rig.halt_reason().contains("3 records in a row failed") == halts);
}

TEST_CASE("a sink that refuses every item, and names only some, still stops the pipeline",
          "[delivery]") {
  DeliveryPolicy policy = one({.batch_records = 8});
  policy.stop_after = 20;
  DeliveryRig rig{policy};
  const bool names_a_lone_item = GENERATE(false, true);
  rig.sinks[0].answer = [&](Batch batch) -> WriteResult {
    Failure failure = rejected;
    if (batch.size() > 1 || names_a_lone_item) failure.refused.push_back({batch[batch.size() / 2]});
    return std::unexpected(failure);
  };
  rig.feed_range(0, 24);
  rig.run_for(1s);
  CHECK(rig.halt_reason().contains("24 records in a row failed"));
}

TEST_CASE("a sink that names one refused item at a time does not get the batch again for each",
          "[delivery]") {
  DeliveryRig rig{one({.batch_records = 512})};
  size_t sent = 0;
  rig.sinks[0].answer = [&](Batch batch) -> WriteResult {
    sent += batch.size();
    Failure failure = rejected;
    failure.refused.push_back({batch.front()});
    return std::unexpected(failure);
  };
  rig.feed_range(0, 512);
  rig.run_for(1s);
  CHECK(rig.lettered.size() == 512);
  CHECK(sent < size_t{512} * 20);
}

TEST_CASE("a halt waits until a slow sink has come near the records that cause it", "[delivery]") {
  DeliveryPolicy policy = two();
  policy.stop_after = 3;
  DeliveryRig rig{policy};
  std::vector<Shaped> records;
  records.reserve(1003);
  for (Offset offset = 0; offset < 1003; ++offset)
    records.push_back({.offset = offset, .sinks = {0, 1}, .is_rejected = offset >= 1000});
  rig.feed(records);
  const auto step = [&] {
    auto slow = rig.take(0);
    while (auto job = rig.take(1)) rig.settle(std::move(job), Written{}, 1);
    rig.now += 100ms;
    if (slow) rig.settle(std::move(slow));
  };
  while (rig.halt_reason().empty()) step();
  // It can finish 50 records in the 5 s allowed.
  CHECK(rig.committable() >= 950);
}

TEST_CASE("without dead letters, the first failed record stops the pipeline just before it",
          "[delivery]") {
  DeliveryPolicy policy = one({.batch_records = 4});
  policy.dead_letters_enabled = false;
  DeliveryRig rig{policy};
  rig.sinks[0].answer = failing_on({2}, rejected);
  rig.feed({{0}, {1}, {.offset = 2, .is_rejected = GENERATE(false, true)}, {3}});
  rig.run_for(1s);
  CHECK_CONTAINS(rig.halt_reason(), "record t-0-2");
  CHECK(rig.sinks[0].accepted == List{0, 1});
  CHECK(rig.lettered.empty());
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK(rig.committable() == 2);
}

TEST_CASE("a fatal failure is never tried again", "[delivery]") {
  DeliveryRig rig{one({})};
  rig.sinks[0].answer = always({Verdict::fatal, "file_error", "cannot sync"});
  rig.feed_range(0, 2);
  rig.run_for(1min);
  CHECK(rig.sinks[0].tries.size() == 1);
  CHECK_CONTAINS(rig.halt_reason(), "cannot sync");
  CHECK(rig.committable() == 0);
}

TEST_CASE("a drain finishes up to the highest offset that any sink has started, and no more",
          "[delivery]") {
  DeliveryRig rig{two(3)};
  rig.feed_range(0, 20);
  rig.settle(rig.take(1), Written{}, 1);
  rig.settle(rig.take(0));
  rig.settle(rig.take(0));
  auto in_flight = rig.take(0);
  const Offset cut = offsets_of(in_flight->batch()).back();
  rig.delivery.drain(Epoch{0}, GENERATE(Leaving::stop, Leaving::revoke));
  rig.run_for(1s);
  CHECK_FALSE(rig.delivery.drained(Epoch{0}));
  rig.settle(std::move(in_flight));
  rig.run_for(1s);
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK(rig.sinks[0].accepted == rig.sinks[1].accepted);
  CHECK(rig.sinks[1].accepted.back() == cut);
  CHECK(rig.committable() == cut + 1);
}

TEST_CASE("what waits behind a stuck record does not fill a sink that has slowed since",
          "[delivery]") {
  DeliveryRig rig{one({.concurrency = 2, .retry = {.backoff = 1h, .max_backoff = 1h}})};
  rig.feed_range(0, 1, 1);
  rig.settle(rig.take());
  rig.feed_range(0, 1000, 0);
  rig.settle(rig.take(), std::unexpected(transient));
  for (Offset offset = 1; offset < 20; ++offset) {
    rig.feed_range(offset, offset + 1, 1);
    rig.delivery.tick(rig.now);
    auto job = rig.take();
    REQUIRE(job);
    rig.now += 5s;
    rig.settle(std::move(job));
  }
  CHECK(rig.committable(0) == 0);
  CHECK(rig.committable(1) == 20);
}

TEST_CASE("no sink or key runs further ahead than the slowest can finish in time", "[delivery]") {
  const bool is_by_key = GENERATE(false, true);
  DeliveryRig rig{is_by_key ? one({.order = Order::key, .concurrency = 64}) : two()};
  std::vector<Shaped> records;
  records.reserve(10'000);
  for (Offset offset = 0; offset < 10'000; ++offset) {
    records.push_back({offset, offset % 2 == 0 ? 0 : static_cast<uint64_t>(offset),
                       is_by_key ? std::vector{0U} : std::vector{0U, 1U}});
  }
  rig.feed(records);
  // The slow sink, or the hot key, takes 100 ms a record: 50 in the 5 s allowed.
  const auto step = [&] {
    std::vector<std::unique_ptr<Job>> jobs;
    while (auto job = jobs.size() < 64 ? rig.take(0) : nullptr) jobs.push_back(std::move(job));
    while (auto job = is_by_key ? nullptr : rig.take(1)) rig.settle(std::move(job), Written{}, 1);
    rig.now += 100ms;
    for (auto& job : jobs) rig.settle(std::move(job));
  };
  for (int i = 0; i < 200; ++i) step();
  CHECK(rig.committable() >= 200);
  rig.delivery.drain(Epoch{0}, Leaving::stop);
  const TimePoint stopped = rig.now;
  while (!rig.delivery.drained(Epoch{0})) step();
  CHECK(rig.now - stopped > 1s);
  CHECK(rig.now - stopped <= 5s);
}

TEST_CASE("the time that refusals take counts toward a sink's pace", "[delivery]") {
  DeliveryRig rig{two()};
  rig.feed_range(0, 10'000);
  const auto step = [&] {
    auto job = rig.take(0);
    while (auto other = rig.take(1)) rig.settle(std::move(other), Written{}, 1);
    REQUIRE(job);
    const bool is_bad = offsets_of(job->batch()).front() % 2 == 0;
    rig.now += is_bad ? 200ms : 1ms;
    rig.settle(std::move(job), is_bad ? WriteResult{std::unexpected(rejected)} : Written{});
  };
  for (int i = 0; i < 200; ++i) step();
  // At 100 ms a record, 50 fit in the 5 s allowed.
  CHECK(rig.sinks[1].accepted.size() <= 250);
}

TEST_CASE("a revoke does not wait for a sink that is down, and a stop only to save a repeat",
          "[delivery]") {
  DeliveryRig rig{two()};
  rig.sinks[1].answer = always(no_connection);
  rig.feed({{.offset = 0, .sinks = {0, 1}}}, 0);
  rig.feed({{.offset = 0, .sinks = {1}}}, 1);
  rig.run_for(1s);
  for (const Epoch epoch : {Epoch{0}, Epoch{1}}) rig.delivery.drain(epoch, Leaving::stop);
  CHECK_FALSE(rig.delivery.drained(Epoch{0}));
  CHECK(rig.delivery.drained(Epoch{1}));
  rig.delivery.drain(Epoch{0}, Leaving::revoke);
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK(rig.delivery.will_repeat(Epoch{0}));
  CHECK(rig.committable() == 0);
}

TEST_CASE("a stop waits for writes in flight, even if another has just found the sink down",
          "[delivery]") {
  DeliveryRig rig{one({.concurrency = 2})};
  rig.feed_range(0, 1, 0);
  rig.feed_range(0, 1, 1);
  auto healthy = rig.take();
  rig.settle(rig.take(), std::unexpected(unavailable));
  rig.delivery.drain(Epoch{0}, Leaving::stop);
  CHECK_FALSE(rig.delivery.drained(Epoch{0}));
  rig.settle(std::move(healthy));
  CHECK(rig.delivery.drained(Epoch{0}));
  CHECK_FALSE(rig.delivery.will_repeat(Epoch{0}));
  CHECK(rig.committable() == 1);
}

TEST_CASE("a stalled partition is paused, and leaves the others room", "[delivery]") {
  const BackPressure pressure{64 * MiB};
  CHECK(pressure.room(24 * MiB, 0) == 0);
  CHECK_FALSE(pressure.should_pause(32 * MiB, false, 12));
  CHECK(pressure.should_pause(32 * MiB, true, 12));
  CHECK(pressure.room(32 * MiB, 32 * MiB) == 12 * MiB);
  CHECK(pressure.room(64 * MiB, 64 * MiB) == 0);
  CHECK(pressure.should_resume(100 * KiB, 12));
}

TEST_CASE("a rate limit spaces the writes of all lanes", "[delivery]") {
  const SinkPolicy sink =
      Offline{"sinks: {a: {type: http, url: 'http://a/', order: none, rate_limit: 600/m}}"}
          .plan()
          .delivery.sinks.front();
  DeliveryRig rig{{.sinks = {sink}}};
  rig.feed_range(0, 100);
  rig.run_for(1950ms);
  CHECK(rig.sinks[0].tries.size() == 20);
}

}  // namespace penstock
