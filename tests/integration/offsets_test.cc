#include "support/live.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("a starting position is committed first, so latest skips nothing across a crash",
          "[offsets]") {
  Live live;
  live.source = "start_from: latest, instance_id: only";
  live.produce(numbers(0, 5));
  const auto crashing = live.start(file_sink);
  REQUIRE(eventually([&] { return live.committed() == 5; }));
  CHECK_CONTAINS(crashing->log(), "starting from latest");
  crashing->signal(SIGKILL);
  crashing->wait();
  live.produce(numbers(5, 8));
  CHECK(live.finish(file_sink)->wait() == 0);
  CHECK(live.output() == numbers(5, 8));
}

TEST_CASE("start_from takes a time, or refuses to guess", "[offsets]") {
  Live live{2};
  const int64_t now = wall_time().time_since_epoch().count();
  broker::produce(
      live.topic,
      {{"0", {}, {}, 0, now - 9000}, {"1", {}, {}, 0, now - 1000}, {"2", {}, {}, 1, now - 9000}});
  live.source = "start_from: error";
  const auto refusing = live.finish(file_sink);
  CHECK(refusing->wait() == 1);
  CHECK_CONTAINS(refusing->log(), "has no commit for " + live.topic + " [0-1]");

  live.source = "start_from: '" + format_time(UnixMillis{Duration{now - 5000}}) + "'";
  const auto program = live.finish(file_sink);
  CHECK(program->wait() == 0);
  CHECK(live.output() == Lines{"1"});
  // A first start is no reset, and must not fire the alert on those.
  CHECK_FALSE(program->log().contains("offset resets"));
}

TEST_CASE("a commit that the log no longer holds is an error, unless out_of_range says otherwise",
          "[offsets]") {
  Live live;
  live.produce(numbers(0, 10));
  const bool is_behind = GENERATE(true, false);
  broker::commit(live.group, live.topic, is_behind ? 2 : 50);
  broker::delete_records(live.topic, 7);
  const auto refusing = live.finish(file_sink);
  CHECK(refusing->wait() == 1);
  CHECK_CONTAINS(refusing->log(),
                 is_behind ? "5 records are gone unread" : "the topic was made anew or cut short");
  CHECK(live.committed() == (is_behind ? 2 : 50));

  const bool is_earliest = GENERATE(true, false);
  live.source = is_earliest ? "out_of_range: earliest" : "out_of_range: latest";
  const auto program = live.finish(file_sink);
  CHECK(program->wait() == 0);
  CHECK(live.output() == (is_earliest ? numbers(7, 10) : Lines{}));
  CHECK_CONTAINS(program->log(), "offset resets 1");
  CHECK(live.committed() == 10);
}

TEST_CASE("aborted transactions and their markers hold no commit back", "[offsets]") {
  const Live live{2};
  broker::produce_in_transaction(live.topic, {{"0", {}, {}, 0}, {"1", {}, {}, 0}}, true);
  broker::produce_in_transaction(live.topic, {{"8", {}, {}, 0}, {"9", {}, {}, 1}}, false);
  const auto program = live.start(file_sink);
  CHECK(eventually([&] { return live.commits() == std::vector<Offset>{5, 2}; }));
  CHECK(program->stop() == 0);
  broker::produce_in_transaction(live.topic, {{"2", {}, {}, 1}}, true);
  CHECK(live.finish(file_sink)->wait() == 0);
  CHECK(live.output() == numbers(0, 3));
}

TEST_CASE("gaps from compaction hold no commit back", "[offsets]") {
  const Live live{
      1, {{"cleanup.policy", "compact"}, {"segment.ms", "100"}, {"max.compaction.lag.ms", "100"}}};
  Offset end = 0;
  REQUIRE(eventually([&] {
    broker::produce(live.topic, {{std::to_string(end), "same"}, {std::to_string(end + 1), "same"}});
    end += 2;
    return std::ssize(broker::consume(live.topic)) < end;
  }));
  CHECK(live.finish(file_sink)->wait() == 0);
  CHECK(std::ssize(live.output()) < end);
  CHECK(live.output().back() == std::to_string(end - 1));
  CHECK(live.committed() == end);
}

TEST_CASE("with --until-end it ends on an empty topic, and at once when there is nothing to do",
          "[offsets]") {
  const Live live{3};
  CHECK(live.finish(file_sink)->wait() == 0);
  CHECK(live.commits() == std::vector<Offset>{0, 0, 0});
  CHECK_CONTAINS(live.finish(file_sink)->log(), "at the end of its topics already");
}

TEST_CASE("new topics and new partitions are picked up, but never the pipeline's own dead letters",
          "[offsets]") {
  Live live{0};
  live.group = live.topic;
  const bool is_pattern = GENERATE(false, true);
  if (is_pattern) live.topics = "^" + live.topic;
  live.properties += ", topic.metadata.refresh.interval.ms: 500";
  const auto impatient = live.finish(file_sink);
  CHECK(impatient->wait() == 1);
  CHECK_CONTAINS(impatient->log(), "no topic \"" + live.topics + "\" exists");

  const auto program = live.start(file_sink);
  REQUIRE(program->logs("waiting: no topic"));
  REQUIRE(eventually([&] { return broker::has_topic(live.group + ".dlq"); }));
  broker::create_topic(live.topic);
  live.produce({"0", "bad"});
  REQUIRE(eventually([&] { return live.committed() == 2; }));
  broker::add_partitions(live.topic, 2);
  live.produce({"1"}, 1);
  REQUIRE(eventually([&] { return live.committed() == 3; }));
  CHECK(program->stop() == 0);
  CHECK(live.output() == numbers(0, 2));
  CHECK(live.letters().size() == 1);
}

}  // namespace penstock
