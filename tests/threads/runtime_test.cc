// The runtime's own threads on a fake source, so that ThreadSanitizer can watch them.

#include "runtime/runtime.h"

#include <future>
#include <set>

#include "support/offline.h"
#include "support/test.h"

namespace penstock {
namespace {

constexpr int partition_count = 4;

// What the fakes share with the test.
struct World {
  template <class Use>
  auto locked(const Use& use) {
    const std::scoped_lock lock{mutex};
    return use();
  }
  Offset committed() {
    return locked([this] {
      Offset sum = 0;
      for (const auto& [partition, offset] : commits) sum += offset;
      return sum;
    });
  }

  std::mutex mutex;
  Offset end = 0;
  Offsets commits;
  // Sink, partition and offset.
  std::multiset<std::tuple<uint32_t, int, Offset>> written;
  // The offsets of partition 0, as they have reached the second sink.
  std::vector<Offset> sequence;
  std::vector<Source::Event> upsets;
  int busy_partitions = partition_count;
  std::atomic<int> assignments = 0;
  std::atomic<size_t> letters = 0;
  std::atomic<bool> is_hung = false;
  std::atomic<bool> coordinator_is_dead = false;
  std::atomic<int> stuck_partition = -1;
  std::atomic<int> pauses = 0;
};

std::vector<Partition> all_partitions() {
  std::vector<Partition> partitions(partition_count);
  for (int number = 0; number < partition_count; ++number) partitions[number] = {"t", number};
  return partitions;
}

// Gives all partitions back as soon as they are released.
class FakeSource final : public Source {
 public:
  explicit FakeSource(World& world) : world_(world) {}

  void join(std::function<void()> wake) override {
    wake_ = std::move(wake);
    release();
  }
  std::vector<Event> poll() override {
    if (events_.empty()) world_.locked([this] { events_.swap(world_.upsets); });
    return std::exchange(events_, {});
  }
  void seek(const Partition& partition, Offset offset) override { positions_[partition] = offset; }
  Membership membership() override { return nullptr; }

  Chunks read(size_t bytes) override {
    Chunks chunks;
    if (!events_.empty()) return chunks;
    for (auto& [partition, position] : positions_) {
      if (bytes == 0 || position == world_.end || paused_.contains(partition) ||
          partition.number >= world_.busy_partitions)
        continue;
      auto chunk = std::make_shared<Chunk>(partition, position);
      for (const Offset last = std::min(position + 50, world_.end); position < last; ++position) {
        const std::string value = position % 100 == 99
                                      ? "bad"
                                      : fmt::format(R"({{"n":{},"pad":"{:500}"}})", position, "");
        chunk->append({.offset = position, .key = std::to_string(position % 7), .value = value});
      }
      chunks.push_back(std::move(chunk));
    }
    return chunks;
  }
  void set_paused(const Partition& partition, bool paused) override {
    paused_.erase(partition);
    if (paused && paused_.insert(partition).second) ++world_.pauses;
  }
  bool commit(const Offsets& offsets) override {
    if (world_.coordinator_is_dead) return true;
    world_.locked([&] {
      for (const auto& [partition, offset] : offsets) world_.commits[partition] = offset;
    });
    events_.emplace_back(Committed{});
    wake_();
    return true;
  }
  void release() override {
    paused_.clear();
    for (const Partition& partition : all_partitions())
      positions_[partition] = world_.locked([&] { return world_.commits[partition]; });
    events_.emplace_back(Assigned{positions_});
    ++world_.assignments;
    wake_();
  }
  void leave(Deadline /*deadline*/) override {}
  Result<Offsets> log_ends() override { return fail("not needed"); }
  Result<Offsets> group_commits(const std::vector<Partition>& /*partitions*/,
                                Deadline /*deadline*/) override {
    return fail("not needed");
  }
  [[nodiscard]] uint64_t resets() const override { return 0; }

 private:
  World& world_;
  std::function<void()> wake_;
  std::vector<Event> events_;
  Offsets positions_;
  std::set<Partition> paused_;
};

struct FakeWriter final : Writer {
  explicit FakeWriter(World& shared) : world(shared) {}
  WriteResult write(Batch batch, Deadline /*deadline*/) override {
    world.is_hung.wait(true);
    for (const Item* item : batch) {
      if (item->message->partition->number == world.stuck_partition)
        return std::unexpected(Failure{Verdict::transient, "stuck", "stuck"});
    }
    world.locked([&] {
      for (const Item* item : batch) {
        const Message& message = *item->message;
        world.written.emplace(item->sink, message.partition->number, message.offset);
        if (item->sink == 1 && message.partition->number == 0)
          world.sequence.push_back(message.offset);
      }
    });
    return Written{};
  }
  World& world;
};

struct FakeLetters final : DeadLetterWriter {
  explicit FakeLetters(World& shared) : world(shared) {}
  std::vector<SinkResult<>> write(std::span<const DeadLetter* const> letters,
                                  Deadline /*deadline*/) override {
    world.letters += letters.size();
    return std::vector<SinkResult<>>(letters.size());
  }
  World& world;
};

struct FakeSink : DirectSink {
  explicit FakeSink(World& its_world) : world(its_world) {}
  [[nodiscard]] std::vector<Slot> slots() const override { return {}; }
  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& /*findings*/,
               Deadline /*deadline*/) const override {}
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& /*context*/) const override {
    return std::make_unique<FakeWriter>(world);
  }

  World& world;
};

struct Running {
  explicit Running(Offset end, const std::string& shutdown = "25s", const std::string& steps = "")
      : pipeline{script_pipeline(
            "value.m = value.n + 1",
            steps + "workers: 3\nlimits: {memory: 4MiB, shutdown: " + shutdown + R"(}
retry: {attempts: 9, backoff: 1m, max_backoff: 1m}
source: {brokers: b, topics: t, group: g, commit_interval: 5ms}
sinks:
  a: {type: http, url: 'http://unused', order: key, concurrency: 8, format: ndjson, batch: {records: 20}}
  b: {type: stdout, batch: {records: 100}})")} {
    pipeline.plan().log.configure(LogLevel::error, LogFormat::text);
    world.end = end;
    for (SinkPlan& sink : pipeline.plan().sinks) sink.sink = std::make_shared<FakeSink>(world);
    for (ServicePlan& service : pipeline.plan().services)
      service.make_caller = [] {
        return [](const CallRequest&, Deadline) { return CallResponse{"1"}; };
      };
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    world.is_hung = false;
    world.is_hung.notify_all();
    if (runtime) runtime->request_stop();
  }

  [[nodiscard]] std::shared_ptr<const Plan> plan() {
    return std::make_shared<Plan>(pipeline.plan());
  }

  void start() {
    runtime = std::make_unique<Runtime>(plan(), std::make_unique<FakeSource>(world),
                                        std::make_unique<FakeLetters>(world), RunOptions{});
    outcome = std::async(std::launch::async, [this] { return runtime->run(); });
  }
  Lines stop() {
    runtime->request_stop();
    return outcome.get().failures;
  }
  bool take_away(bool lost) {
    const int before = world.assignments;
    world.locked([&] { world.upsets.emplace_back(Source::Revoked{all_partitions(), lost}); });
    return eventually([&] { return world.assignments > before; });
  }

  World world;
  Offline pipeline;
  std::unique_ptr<Runtime> runtime;
  std::future<Outcome> outcome;
};

}  // namespace

TEST_CASE("rebalances under load lose nothing and repeat nothing", "[runtime]") {
  const std::string look_up =
      "  - http: {url: 'http://unused/{{ value.n % 300 }}', into: value.a, concurrency: 4, cache: "
      "{entries: 250}}\n";
  Running running{10'000, "25s", GENERATE(false, true) ? look_up : ""};
  World& world = running.world;
  running.start();
  for (Offset mark = 2000; mark < 40'000; mark += 2000) {
    REQUIRE(eventually([&] { return world.committed() >= mark; }));
    REQUIRE(running.take_away(false));
  }
  REQUIRE(eventually([&] { return world.committed() == 40'000; }));
  CHECK(running.stop().empty());
  CHECK(world.written.size() == 2UL * 39'600);
  CHECK(std::ranges::adjacent_find(world.written) == world.written.end());
  CHECK(world.letters == 400);
}

TEST_CASE("reloads under load, among rebalances, lose nothing and repeat nothing", "[runtime]") {
  Running running{10'000};
  World& world = running.world;
  running.start();
  uint64_t reloads = 0;
  for (Offset mark = 3000; mark < 20'000; mark += 3000) {
    REQUIRE(eventually([&] { return world.committed() >= mark; }));
    running.runtime->request_reload(running.plan(), std::make_unique<FakeLetters>(world));
    if (++reloads % 2 == 0) REQUIRE(running.take_away(false));
    REQUIRE(eventually([&] { return running.runtime->status().totals.reloads == reloads; }));
  }
  REQUIRE(eventually([&] { return world.committed() == 40'000; }));
  CHECK(running.stop().empty());
  CHECK(world.written.size() == 2UL * 39'600);
  CHECK(std::ranges::adjacent_find(world.written) == world.written.end());
  CHECK(world.letters == 400);
}

TEST_CASE("workers share one busy partition and keep its order, through reloads and rebalances",
          "[runtime]") {
  // Some chunks take much longer than those after them.
  Running running{20'000, "25s",
                  "  - script: 'return function(r) for _ = 1, r.offset % 350 == 0 and 3e5 or 0 do "
                  "end end'\n"};
  World& world = running.world;
  world.busy_partitions = 1;
  running.start();
  for (uint64_t reloads = 1; reloads <= 3; ++reloads) {
    REQUIRE(eventually([&] { return std::cmp_greater(world.committed(), reloads * 4000); }));
    running.runtime->request_reload(running.plan(), std::make_unique<FakeLetters>(world));
    REQUIRE(running.take_away(false));
    REQUIRE(eventually([&] { return running.runtime->status().totals.reloads == reloads; }));
  }
  REQUIRE(eventually([&] { return world.committed() == 20'000; }));
  CHECK(running.stop().empty());
  CHECK(world.sequence.size() == 19'800);
  CHECK(std::ranges::adjacent_find(world.sequence, std::greater_equal{}) == world.sequence.end());
  CHECK(world.letters == 200);
}

TEST_CASE("lost partitions are dropped without a commit, and without waiting for the sinks",
          "[runtime]") {
  Running running{50};
  World& world = running.world;
  running.pipeline.plan().commit_interval = 1h;
  running.start();
  REQUIRE(eventually([&] { return world.locked([&] { return world.written.size() == 400; }); }));
  world.is_hung = true;
  REQUIRE(running.take_away(true));
  REQUIRE(running.take_away(true));
  CHECK(world.committed() == 0);
}

TEST_CASE("limits.shutdown holds with a hung sink or a dead coordinator", "[runtime]") {
  Running running{1'000'000'000, "1s"};
  World& world = running.world;
  running.start();
  REQUIRE(eventually([&] { return world.committed() > 1000; }));
  const bool is_sink = GENERATE(true, false);
  (is_sink ? world.is_hung : world.coordinator_is_dead) = true;
  const auto written = [&] { return world.locked([&] { return world.written.size(); }); };
  const size_t before = written();
  REQUIRE(eventually([&] { return is_sink ? world.pauses > 0 : written() > before + 2000; }));
  CHECK_CONTAINS(running.stop().at(0), is_sink ? "a sink did not finish within limits.shutdown"
                                               : "the last commit did not get through");
}

TEST_CASE("a stuck partition is paused, and the others keep flowing", "[runtime]") {
  Running running{20'000, "1s"};
  World& world = running.world;
  running.pipeline.plan().delivery.sinks[0].order = Order::partition;
  world.stuck_partition = 0;
  running.start();
  REQUIRE(eventually([&] { return world.committed() == 60'000; }));
  CHECK(world.pauses > 0);
  CHECK(world.locked([&] { return world.commits.at({"t", 0}); }) == 0);
}

}  // namespace penstock
