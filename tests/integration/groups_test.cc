#include <deque>

#include "base/machine.h"
#include "kafka/library.h"
#include "support/live.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string to(const Receiver& receiver, const std::string& more = "") {
  return fmt::format(
      "sinks:\n  out: {{type: file, path: out.jsonl}}\n  api: {{type: http, url: '{}', order: key, "
      "concurrency: 4}}\n{}",
      receiver.url(), more);
}

}  // namespace

TEST_CASE("members join and leave under load, and nothing is repeated", "[groups]") {
  Live live{6};
  // With two, the group changes from one to the other as it runs.
  const auto [first, then] = GENERATE(table<std::string, std::string>(
      {{"assignor: cooperative-sticky", ""},
       {"assignor: range", ""},
       {"assignor: roundrobin", ""},
       {"protocol: consumer", ""},
       {"protocol: consumer, assignor: uniform", "protocol: consumer, assignor: range"},
       {"assignor: range", "protocol: consumer"},
       {"protocol: consumer", "assignor: range"}}));
  INFO(first << " then " << then);
  const auto use = [&, classic = live.properties](const std::string& keys) {
    live.source = keys;
    live.properties = keys.contains("consumer") ? "" : classic;
  };
  Receiver receiver;
  if ((first + then).contains("consumer") && !kafka::library_is_at_least(2, 12)) {
    use("protocol: consumer");
    CHECK(live.finish(to(receiver))->wait() == 2);
    return;
  }
  int produced = 0;
  const auto produce = [&] {
    live.produce(numbers(produced, produced + 3000));
    produced += 3000;
  };
  std::deque<std::unique_ptr<Program>> members;
  for (int round = 0; round < 4; ++round) {
    use(round < 2 || then.empty() ? first : then);
    members.push_back(live.start(to(receiver)));
    REQUIRE(eventually([&] {
      if (produced - static_cast<int>(receiver.arrived()) < 3000) produce();
      return members.back()->log().contains("assigned");
    }));
    if (members.size() < 3) continue;
    // The last KIP-848 member's leaving makes the group classic. The broker then takes the
    // partitions from every member that has not finished the previous rebalance.
    if (round == 3 && then == "assignor: range")
      REQUIRE(eventually([&] { return broker::is_stable(live.group); }));
    REQUIRE(members.front()->stop() == 0);
    CHECK_FALSE(members.front()->log().contains("lost"));
    CHECK_FALSE(members.front()->log().contains("a commit failed"));
    members.pop_front();
  }
  REQUIRE(eventually([&] { return live.committed() == produced; }));
  for (const auto& member : members) CHECK(member->stop() == 0);
  CHECK((sorted(live.output()) == numbers(0, produced)));
  CHECK((sorted(receiver.accepted()) == numbers(0, produced)));
}

TEST_CASE("a cooperative member sends no commit while it rejoins", "[groups]") {
  const Live live{2};
  const auto member = live.start(file_sink);
  REQUIRE(member->logs("assigned"));
  const auto frozen = live.start(file_sink);
  REQUIRE(frozen->logs("assigned"));
  REQUIRE(eventually([&] { return broker::is_stable(live.group); }));

  // The rebalance lasts until the frozen member's session ends, and records come all the while.
  frozen->signal(SIGSTOP);
  const auto newcomer = live.start(file_sink);
  int produced = 0;
  REQUIRE(eventually([&] {
    for (const int partition : {0, 1}) live.produce({std::to_string(produced++)}, partition);
    return newcomer->log().contains("assigned");
  }));
  REQUIRE(eventually([&] { return live.committed() == produced; }));
  CHECK_FALSE(member->log().contains("a commit met a rebalance"));
  CHECK((sorted(live.output()) == numbers(0, produced)));
}

TEST_CASE("a member whose assignor differs from its group's exits and says so", "[groups]") {
  Live live;
  const auto first = live.start(file_sink);
  REQUIRE(first->logs("assigned"));
  live.source = "assignor: range";
  const auto odd = live.start(file_sink);
  CHECK(odd->wait() == 1);
  CHECK_CONTAINS(odd->log(), "use another assignor");
}

TEST_CASE("a KIP-848 member says that it waits for a cooperative group, and then takes over",
          "[groups]") {
  Live live{2};
  const auto first = live.start(file_sink);
  REQUIRE(first->logs("assigned"));
  const auto second = live.start(file_sink);
  REQUIRE(second->logs("assigned"));
  live.source = "protocol: consumer";
  live.properties = "";
  const auto modern = live.start(file_sink);
  if (!kafka::library_is_at_least(2, 12)) {
    CHECK(modern->wait() == 2);
    return;
  }
  REQUIRE(modern->logs("has not let this member in"));
  live.produce(numbers(0, 100));
  REQUIRE(first->stop() == 0);
  REQUIRE(second->stop() == 0);
  live.produce(numbers(100, 200));
  REQUIRE(eventually([&] { return live.committed() == 200; }));
  CHECK((sorted(live.output()) == numbers(0, 200)));
}

TEST_CASE("a member without a partition waits, and its --until-end follows the group", "[groups]") {
  const Live live;
  Receiver receiver;
  receiver.hold(true);
  const auto first = live.start(to(receiver));
  REQUIRE(first->logs("assigned"));
  const auto spare = live.start(to(receiver));
  REQUIRE(spare->logs("no partition for this member"));
  CHECK_CONTAINS(
      broker::tool("consumer.group.ConsumerGroupCommand", {"--describe", "--group", live.group}),
      "orders-" + host_name());
  live.produce({"1"});
  REQUIRE(eventually([&] { return receiver.arrived() == 1; }));
  const auto watcher = live.start(to(receiver), {"--until-end"});
  REQUIRE(watcher->logs("no partition for this member"));
  receiver.hold(false);
  CHECK(watcher->wait() == 0);
  CHECK(live.committed() == 1);
}

TEST_CASE("a static member restarts with no rebalance, and its double is fenced", "[groups]") {
  Live live{2};
  live.properties = "session.timeout.ms: 120000, heartbeat.interval.ms: 200";
  live.source = "assignor: range, instance_id: a";
  const auto staying = live.start(file_sink);
  REQUIRE(staying->logs("assigned"));
  live.source = "assignor: range, instance_id: b";
  auto restarting = live.start(file_sink);
  REQUIRE(restarting->logs("assigned"));
  const size_t rebalances = count_in(staying->log(), "revoked");
  REQUIRE(restarting->stop() == 0);
  restarting = live.start(file_sink);
  REQUIRE(restarting->logs("assigned"));

  const auto twin = live.start(file_sink);
  CHECK(restarting->wait() == 1);
  CHECK_CONTAINS(restarting->log(), "another one has the same source.instance_id");
  live.produce(numbers(0, 50));
  REQUIRE(eventually([&] { return live.committed() == 50; }));
  CHECK(count_in(staying->log(), "revoked") == rebalances);
}

TEST_CASE("a frozen member loses its partitions, and commits nothing for them when it wakes",
          "[groups]") {
  Live live;
  live.properties = "session.timeout.ms: 3000, heartbeat.interval.ms: 200";
  Receiver slow;
  const Receiver quick;
  slow.hold(true);
  live.produce(numbers(0, 2));
  // No shared file: the member could be frozen with its lock, and the heir would wait for that.
  const auto only_to = [](const Receiver& receiver) {
    return fmt::format("sinks: {{api: {{type: http, url: '{}'}}}}", receiver.url());
  };
  const auto frozen = live.start(only_to(slow));
  REQUIRE(eventually([&] { return slow.arrived() > 0; }));
  frozen->signal(SIGSTOP);
  slow.hold(false);
  const auto heir = live.start(only_to(quick));
  live.produce(numbers(2, 9));
  REQUIRE(eventually([&] { return live.committed() == 9; }));
  frozen->signal(SIGCONT);
  REQUIRE(frozen->logs("lost " + live.topic));
  CHECK(frozen->stop() == 0);
  CHECK(live.committed() == 9);
  CHECK(sorted(quick.accepted()) == numbers(0, 9));
}

TEST_CASE(
    "an outage longer than max.poll.interval.ms keeps the member in its group, and a revoke does "
    "not wait for it",
    "[groups]") {
  Live live{2};
  live.properties =
      "session.timeout.ms: 3000, heartbeat.interval.ms: 200, max.poll.interval.ms: 3000";
  const Receiver down{[](const Receiver::Request&) { return Receiver::Response{503}; }};
  const Receiver up;
  live.produce(numbers(0, 50));
  const auto stuck =
      live.start(to(down, "limits: {shutdown: 1h}\nretry: {backoff: 1s, max_backoff: 1s}"));
  REQUIRE(eventually([&] { return count_in(stuck->log(), "still unavailable") >= 5; }));
  CHECK(count_in(stuck->log(), "assigned") == 1);
  const auto healthy = live.start(to(up));
  CHECK(eventually([&] { return !up.accepted().empty(); }));
  CHECK_FALSE(stuck->log().contains("lost " + live.topic));
}

TEST_CASE(
    "past limits.shutdown a stop commits what is finished and exits 1, and a second signal at once",
    "[groups]") {
  const Live live;
  Receiver receiver;
  const bool signals_twice = GENERATE(false, true);
  const auto program =
      live.start(to(receiver, signals_twice ? "limits: {shutdown: 1h}" : "limits: {shutdown: 2s}"));
  live.produce(numbers(0, 3));
  REQUIRE(eventually([&] { return receiver.accepted().size() == 3 && live.output().size() == 3; }));
  receiver.hold(true);
  live.produce({"3"});
  REQUIRE(eventually([&] { return receiver.arrived() == 4; }));
  program->signal(SIGINT);
  REQUIRE(program->logs("SIGINT: finishing"));
  if (signals_twice) program->signal(SIGTERM);
  CHECK(program->wait(20s) == 1);
  CHECK_CONTAINS(program->log(), signals_twice
                                     ? "a second signal"
                                     : "a sink did not finish within limits.shutdown (2s)");
  if (!signals_twice) CHECK(live.committed() == 3);
}

TEST_CASE("partitions that are paused and resumed lose and repeat nothing", "[groups]") {
  const Live live{4};
  Receiver receiver;
  Lines values;
  for (const std::string& number : numbers(0, 20'000))
    values.push_back(fmt::format(R"("{:>1000}")", number));
  live.produce(values);
  receiver.hold(true);
  const auto program =
      live.start(fmt::format("limits: {{memory: 1MiB}}\nlog: {{level: debug}}\nsinks: {{api: "
                             "{{type: http, url: '{}', format: ndjson}}}}",
                             receiver.url()),
                 {"--until-end"});
  REQUIRE(program->logs("paused"));
  receiver.hold(false);
  CHECK(program->wait() == 0);
  CHECK((sorted(receiver.accepted()) == sorted(values)));
}

}  // namespace penstock
