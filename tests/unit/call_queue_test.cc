#include "delivery/call_queue.h"

#include "support/test.h"

namespace penstock {
namespace {

const auto transient_reply = std::unexpected(Failure{Verdict::transient, "http_500", "HTTP 500"});
const auto unavailable_reply =
    std::unexpected(Failure{Verdict::unavailable, "http_503", "HTTP 503"});

struct CallRig {
  explicit CallRig(CachePolicy cache = {}) : queue(policy, cache, memory, observer, 1) {}

  std::shared_ptr<const Call> ask(const std::string& url) {
    return queue.ask({url}, "record-" + url, [this] { ++wakes; }, now);
  }
  // Moves the clock to the next call, and returns its URL.
  std::string reply(const std::function<SinkResult<CallResponse>(const std::string&)>& to) {
    now = std::max(now, queue.due().value());
    const auto ticket = queue.take(now).value();
    std::string url = ticket->first.url;
    for (const Wake& wake : queue.settle(ticket, to(url), now)) wake();
    return url;
  }
  std::string reply(const SinkResult<CallResponse>& result) {
    return reply([&](const std::string&) { return result; });
  }

  SinkPolicy policy{.name = "s", .concurrency = 2, .retry = {.attempts = 3, .outage = 60s}};
  std::shared_ptr<MemoryAccount> memory = std::make_shared<MemoryAccount>();
  DeliveryObserver observer;
  CallQueue queue;
  TimePoint now = TimePoint{} + 1h;
  int wakes = 0;
};

}  // namespace

TEST_CASE("equal questions in flight share one call, and all who asked are woken", "[calls]") {
  CallRig rig;
  auto first = rig.ask("a");
  const auto ticket = rig.queue.take(rig.now).value();
  CHECK(rig.ask("a") == first);
  CHECK_FALSE(rig.queue.due());
  CHECK(rig.queue.settle(ticket, CallResponse{"1234"}, rig.now).size() == 2);
  CHECK(first->result.value()->body == "1234");
  CHECK(rig.memory->bytes() == 4);
  first.reset();
  CHECK(rig.memory->bytes() == 0);
  CHECK_FALSE(rig.ask("a")->is_done);
}

TEST_CASE("the cache keeps answers for their time, within its bounds, and no failure", "[calls]") {
  CallRig rig{{.ttl = 10s, .entries = 2, .bytes = 1000}};
  const auto is_cached = [&](const std::string& url,
                             const SinkResult<CallResponse>& result = CallResponse{}) {
    const auto call = rig.ask(url);
    const bool was_done = call->is_done;
    if (!was_done) rig.reply(result);
    return was_done;
  };
  CHECK_FALSE((is_cached("a") || is_cached("b")));
  CHECK(is_cached("a"));
  CHECK_FALSE(is_cached("c"));
  CHECK((is_cached("a") && is_cached("c")));
  CHECK_FALSE(is_cached("b"));
  rig.now += 10s;
  CHECK_FALSE(is_cached("b"));
  for (int round = 0; round < 2; ++round) {
    CHECK_FALSE(is_cached("large", CallResponse{std::string(1000, 'x')}));
    CHECK_FALSE(is_cached("bad", std::unexpected(Failure::rejected("http_404", ""))));
  }
}

TEST_CASE("a call that keeps failing while others work uses up its attempts", "[calls]") {
  CallRig rig;
  const auto failure = GENERATE(transient_reply, unavailable_reply);
  const auto bad = rig.ask("bad");
  for (int i = 0; !bad->is_done; ++i) {
    REQUIRE(i < 50);
    for (const auto good = rig.ask(std::to_string(i)); !good->is_done;)
      rig.reply([&](const auto& url) {
        return url == "bad" ? SinkResult<CallResponse>{failure} : CallResponse{};
      });
    rig.now += 1s;
  }
  CHECK(bad->result.error().type == failure.error().type);
  CHECK(bad->attempts == 3);
}

TEST_CASE("when every call fails that is an outage: none fails for good", "[calls]") {
  CallRig rig;
  const auto failure = GENERATE(transient_reply, unavailable_reply);
  std::vector<std::shared_ptr<const Call>> calls;
  calls.reserve(20);
  for (int i = 0; i < 20; ++i) calls.push_back(rig.ask(std::to_string(i)));
  CHECK_FALSE(rig.queue.has_room());
  while (!rig.queue.tick(rig.now)) rig.reply(failure);
  CHECK(rig.wakes == 0);
  CHECK_CONTAINS(rig.queue.tick(rig.now).value(), "has been unavailable for 1m: HTTP 50");
  while (rig.queue.due()) rig.reply(CallResponse{});
  CHECK(std::ranges::all_of(calls, [](const auto& call) { return call->result.has_value(); }));
  CHECK(rig.wakes == 20);
  CHECK_FALSE(rig.queue.tick(rig.now));
}

TEST_CASE("after_outage: dead_letter fails calls only once the outage is overdue", "[calls]") {
  CallRig rig;
  rig.policy.retry.dead_letter_after_outage = true;
  const TimePoint start = rig.now;
  const auto call = rig.ask("a");
  while (!call->is_done) rig.reply(unavailable_reply);
  CHECK(rig.now - start >= 60s);
  CHECK_FALSE(call->result);
  CHECK_FALSE(rig.queue.tick(rig.now));
}

TEST_CASE("a service that may lag is asked again for a while, and is not down", "[calls]") {
  CallRig rig;
  const auto stale = std::unexpected(Failure{Verdict::stale, "unknown_schema"});
  const auto time_to_fail = [&](const std::string& url) {
    const TimePoint start = rig.now;
    const auto call = rig.ask(url);
    while (!call->is_done) rig.reply(stale);
    CHECK(call->result.error().type == "unknown_schema");
    CHECK_FALSE(rig.queue.outage());
    return rig.now - start;
  };
  CHECK(time_to_fail("a") >= CallQueue::longest_lag);
  CHECK(time_to_fail("a") == 0s);
  CHECK(time_to_fail("b") >= CallQueue::longest_lag);
  rig.now += 1min;
  CHECK(time_to_fail("a") >= CallQueue::longest_lag);

  // The time of an outage does not count.
  const auto call = rig.ask("c");
  rig.reply(stale);
  for (const TimePoint end = rig.now + 10s; rig.now < end;) rig.reply(unavailable_reply);
  rig.reply(stale);
  REQUIRE_FALSE(call->is_done);
  rig.reply(CallResponse{});
  CHECK(call->result);
}

TEST_CASE("Retry-After and the rate limit hold calls back", "[calls]") {
  CallRig rig;
  rig.policy.write_interval = 1s;
  const auto calls = std::array{rig.ask("a"), rig.ask("b")};
  rig.reply(CallResponse{});
  CHECK(rig.queue.due() >= rig.now + 990ms);
  rig.reply(std::unexpected(Failure{.wait = 20s}));
  CHECK(rig.queue.due() >= rig.now + 20s);
}

TEST_CASE("a call that no record waits for is not made, and keeps no outage going", "[calls]") {
  CallRig rig;
  std::ignore = rig.ask("revoked");
  auto call = rig.ask("a");
  CHECK(rig.reply(unavailable_reply) == "a");
  call.reset();
  CHECK_FALSE(rig.queue.tick(rig.now));
  CHECK_FALSE(rig.queue.due());
  call = rig.ask("b");
  CHECK_FALSE(rig.queue.tick(rig.now + 1h));
}

}  // namespace penstock
