// `concurrency: auto`, against a model of a service and with a manual clock.

#include <deque>
#include <random>

#include "delivery/call_queue.h"
#include "support/delivery_rig.h"
#include "support/test.h"

namespace penstock {
namespace {

const Failure too_many{.type = "http_429", .blameless = true, .is_overload = true};

// A look-up that always has more to ask.
class LoadedService : private DeliveryObserver {
 public:
  struct Phase {
    // Of what the service could have done.
    double share = 0;
    double refused = 0;
    double mean_limit = 0;
  };

  LoadedService(bool queues, uint64_t seed, size_t fixed = 0)
      : queues_(queues),
        random_(seed),
        policy_{.concurrency = fixed > 0 ? fixed : 256, .has_auto_concurrency = fixed == 0},
        queue_(policy_, {}, std::make_shared<MemoryAccount>(), *this, seed) {}

  Phase run(size_t capacity, Duration length = 30s) {
    capacity_ = capacity;
    double accepted = 0;
    double refused = 0;
    double limits = 0;
    for (const TimePoint end = now_ + length; now_ < end;) {
      start_all();
      const TimePoint next = replies_.empty() ? TimePoint::max() : replies_.begin()->first;
      const auto due = in_flight_ < policy_.concurrency ? queue_.due() : std::nullopt;
      now_ = std::min(next, due.value_or(next));
      if (now_ < next) continue;
      const auto [ticket, is_accepted] = replies_.extract(replies_.begin()).mapped();
      --in_flight_;
      ++(is_accepted ? accepted : refused);
      Failure refusal = too_many;
      refusal.wait = retry_after;
      if (is_accepted) {
        --busy_;
        limits += static_cast<double>(limit_);
        calls_.erase(ticket->first.url);
      }
      std::ignore = queue_.settle(
          ticket, is_accepted ? SinkResult<CallResponse>{} : std::unexpected(refusal), now_);
    }
    return {accepted / (static_cast<double>(capacity) * in_seconds(length) / in_seconds(delay)),
            refused / (accepted + refused), limits / accepted};
  }

  Duration delay = 50ms;
  std::optional<Duration> retry_after;
  int outages = 0;

 private:
  void on_concurrency(const SinkPolicy& /*destination*/, size_t limit) override { limit_ = limit; }
  void on_outage(const SinkPolicy* /*sink*/, const Failure& /*failure*/,
                 Duration /*lasted*/) override {
    ++outages;
  }

  void start_all() {
    while (in_flight_ < policy_.concurrency) {
      const std::string url = std::to_string(asked_);
      if (queue_.has_room()) calls_[url] = queue_.ask({url}, std::to_string(asked_++), [] {}, now_);
      const auto ticket = queue_.take(now_);
      if (!ticket) break;
      ++in_flight_;
      if (queues_ || busy_ + waiting_.size() < capacity_) {
        waiting_.push_back(*ticket);
      } else {
        replies_.emplace(now_ + 1ms, std::pair{*ticket, false});
      }
    }
    for (; !waiting_.empty() && busy_ < capacity_; waiting_.pop_front(), ++busy_) {
      const auto taken = std::chrono::duration_cast<Clock::duration>(
          delay * std::uniform_real_distribution{0.7, 1.3}(random_));
      replies_.emplace(now_ + taken, std::pair{waiting_.front(), true});
    }
  }

  bool queues_;
  std::mt19937_64 random_;
  SinkPolicy policy_;
  size_t limit_ = 0;
  CallQueue queue_;
  TimePoint now_ = TimePoint{} + 1h;
  size_t capacity_ = 0;
  size_t busy_ = 0;
  size_t in_flight_ = 0;
  size_t asked_ = 0;
  std::deque<CallQueue::Ticket> waiting_;
  std::multimap<TimePoint, std::pair<CallQueue::Ticket, bool>> replies_;
  std::map<std::string, std::shared_ptr<const Call>> calls_;
};

}  // namespace

TEST_CASE("an automatic concurrency follows a service's capacity down and up", "[concurrency]") {
  const bool queues = GENERATE(false, true);
  const int seed = GENERATE(1, 2);
  LoadedService service{queues, static_cast<uint64_t>(seed)};
  for (const size_t capacity : {200U, 20U, 200U}) {
    const auto phase = service.run(capacity, 20s);
    CAPTURE(queues, seed, capacity, phase.mean_limit);
    CHECK(phase.share >= 0.9);
    CHECK(phase.refused < 0.02);
    CHECK(phase.mean_limit < 3.0 * static_cast<double>(capacity));
  }
  CHECK(service.outages == 0);
}

TEST_CASE("no fixed concurrency does as well", "[concurrency]") {
  CHECK(LoadedService{false, 1, 20}.run(200, 5s).share < 0.11);
  CHECK(LoadedService{false, 1, 200}.run(20, 5s).refused > 0.5);
}

TEST_CASE("a service that takes very few requests is rarely asked for more", "[concurrency]") {
  const size_t capacity = GENERATE(1U, 2U, 5U);
  const bool queues = GENERATE(false, true);
  const auto phase = LoadedService{queues, 1}.run(capacity, 120s);
  CAPTURE(capacity, queues);
  CHECK(phase.share >= 0.9);
  CHECK(phase.refused < 0.02);
  CHECK(phase.mean_limit < 8.0 * static_cast<double>(capacity));
}

TEST_CASE("a service that becomes slower for all keeps its concurrency", "[concurrency]") {
  LoadedService service{true, 1};
  std::ignore = service.run(100, 5s);
  service.delay = 500ms;
  CHECK(service.run(100, 120s).share >= 0.9);
}

TEST_CASE("the pauses of Retry-After take little of the time", "[concurrency]") {
  LoadedService service{false, 1};
  service.retry_after = 1s;
  CHECK(service.run(20, 120s).share >= 0.9);
}

TEST_CASE("a sink that refuses everything for its load is still an outage", "[concurrency]") {
  DeliveryRig rig{{.sinks = {{.name = "api",
                              .order = Order::none,
                              .concurrency = 256,
                              .has_auto_concurrency = true,
                              .retry = {.outage = 60s}}}}};
  rig.sinks[0].answer = [](Batch) { return std::unexpected(too_many); };
  rig.feed_range(0, 50);
  rig.run_for(70s);
  CHECK_CONTAINS(rig.halt_reason(), "has been unavailable for 1m");
  CHECK(rig.sinks[0].tries.size() < 20);
  CHECK(rig.lettered.empty());
  CHECK(rig.committable() == 0);
}

}  // namespace penstock
