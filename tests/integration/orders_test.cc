// configs/orders.yaml from end to end.

#include "support/orders.h"

#include <iterator>
#include <random>
#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "support/test.h"

namespace penstock {
namespace {

// The LAG column of Kafka's own group tool.
Lines lags_of(const Live& live) {
  Lines lags;
  for (const auto& line : lines_of(broker::tool("consumer.group.ConsumerGroupCommand",
                                                {"--describe", "--group", live.group}))) {
    std::istringstream stream{line};
    const Lines words{std::istream_iterator<std::string>{stream}, {}};
    if (words.size() > 5 && words[1] == live.topic) lags.push_back(words[5]);
  }
  return lags;
}

// A killed member's partitions go to its successor at once only if that has its name.
void make_static(OrdersScenario& orders) {
  std::string yaml = read_file(orders.pipeline, MiB).value();
  replace_all(yaml, "source:\n", "source:\n  instance_id: only\n  commit_interval: 50ms\n");
  replace_all(yaml, "lua: orders.lua", "lua: " + source_file("configs/orders.lua"));
  orders.pipeline = orders.live.scratch.write("orders.yaml", yaml);
}

}  // namespace

TEST_CASE("100,000 orders end in each sink, dropped or dead-lettered, and the lag is 0",
          "[orders][alone]") {
  OrdersScenario orders;
  orders.produce(100'000);
  const auto program = orders.start({"--until-end"});
  REQUIRE(program->wait() == 0);
  const auto audit = orders.audit();
  CHECK(audit.lost == 0);
  CHECK(audit.repeated == 0);
  CHECK(audit.unexpected == 0);
  CHECK_CONTAINS(program->log(),
                 "stopped: read 100,000, dropped 5,000, delivered 94,428 to archive, delivered "
                 "94,142 to reporting");
  CHECK_CONTAINS(program->log(), "dead-lettered 1,000");
  CHECK(lags_of(orders.live) == Lines(6, "0"));
}

TEST_CASE("stops at random moments lose no order, and clean ones repeat none", "[orders][alone]") {
  const int signal = GENERATE(SIGKILL, SIGTERM);
  OrdersScenario orders;
  if (signal == SIGKILL) make_static(orders);
  orders.produce(100'000);
  std::mt19937 random{7};
  for (int round = 0; round < 10; ++round) {
    const size_t moment = orders.receiver.arrived() + 1 + random() % 200;
    const auto program = orders.start();
    REQUIRE(eventually([&] {
      return orders.receiver.arrived() >= moment || orders.live.committed() == orders.produced;
    }));
    program->signal(signal);
    REQUIRE(program->wait() == (signal == SIGTERM ? 0 : 128 + SIGKILL));
    // Or the stop has interrupted nothing.
    if (round == 0) REQUIRE(orders.live.committed() < orders.produced);
    if (orders.live.committed() > orders.produced - 30'000) orders.produce(30'000);
  }
  REQUIRE(orders.start({"--until-end"})->wait() == 0);
  const auto audit = orders.audit();
  CHECK(audit.lost == 0);
  CHECK(audit.unexpected == 0);
  if (signal == SIGTERM) CHECK(audit.repeated == 0);
}

TEST_CASE(
    "while Postgres is down nothing is dead-lettered or committed for it, and then it catches up",
    "[orders][alone]") {
  OrdersScenario orders;
  orders.produce(2001);
  const auto program = orders.start();
  REQUIRE(eventually([&] { return orders.live.committed() == 2001; }));
  const auto commits = orders.live.commits();
  {
    Database::change_server("crash");
    const std::shared_ptr<void> restart{nullptr, [](void*) { Database::change_server("start"); }};
    orders.produce(5000);
    REQUIRE(program->logs(R"(sink "reporting" is unavailable)"));
    REQUIRE(eventually([&] {
      return std::ranges::count_if(lines_of(program->log()), [](const auto& line) {
               return line.contains("still unavailable");
             }) >= 4;
    }));
    const auto records = broker::consume(orders.live.topic);
    const auto now = orders.live.commits();
    for (const TestRecord& record : records) {
      if (record.offset >= commits[record.partition] && record.offset < now[record.partition]) {
        const bool is_for_postgres =
            Offline{"transforms: [lua: " + source_file("configs/orders.lua") + "]"}(*record.value)
                .starts_with('{');
        CHECK_FALSE(is_for_postgres);
      }
    }
    for (const TestRecord& letter : orders.live.letters()) {
      CHECK((letter.header("dlq.component") != "reporting" ||
             std::stol(letter.header("dlq.offset")) <
                 commits[std::stoi(letter.header("dlq.partition"))]));
    }
  }
  REQUIRE(eventually([&] { return orders.live.committed() == 7001; }));
  CHECK(program->stop() == 0);
  CHECK_CONTAINS(program->log(), R"(sink "reporting" is back)");
  CHECK_FALSE(program->log().contains("revoked"));
  const auto audit = orders.audit();
  CHECK(audit.lost + audit.repeated + audit.unexpected == 0);
}

TEST_CASE("the smallest pipeline puts a topic into a table", "[orders]") {
  const Live live{2};
  const Database database;
  database(read_file(source_file("configs/orders.sql"), MiB).value());
  live.produce({R"({"order_id":"o-1","status":"placed","extra":1})",
                R"({"order_id":"o-1","status":"paid"})"},
               1);
  Program program{{PENSTOCK_PROGRAM, "run", source_file("configs/smallest.yaml"), "--until-end"},
                  {{"BROKERS", live.brokers},
                   {"TOPIC", live.topic},
                   {"GROUP", live.group},
                   {"DATABASE_URL", database.url()}}};
  CHECK(program.wait() == 0);
  CHECK(database("SELECT order_id, status FROM orders") == Lines{"o-1|paid"});
  CHECK_CONTAINS(program.log(), R"(field "extra" is left out)");
}

}  // namespace penstock
