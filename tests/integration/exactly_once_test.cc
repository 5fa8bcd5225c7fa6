#include "base/text.h"
#include "support/database.h"
#include "support/live.h"
#include "support/owner.h"
#include "support/receiver.h"
#include "support/socket_server.h"
#include "support/test.h"

namespace penstock {
namespace {

// A table with no unique key.
struct CheckpointState {
  CheckpointState() { sql("CREATE TABLE t (n int CHECK (n <> 13))"); }

  [[nodiscard]] std::string sink(const std::string& more = "") const {
    return fmt::format(
        "db: {{type: postgres, url: '{}', table: t, columns: {{n: value}}, delivery: exactly_once, "
        "{}}}",
        url, more);
  }
  [[nodiscard]] std::string yaml(const std::string& more = "") const {
    return "sinks: {" + sink(more) + "}\n";
  }
  [[nodiscard]] Lines rows() const { return sql("TABLE t ORDER BY n"); }
  [[nodiscard]] Lines stored() const {
    return sql("SELECT next_offset FROM penstock_offsets ORDER BY partition");
  }

  Database sql;
  std::string url = sql.url();
};

}  // namespace

TEST_CASE("a sink that is ahead of the commit repeats nothing after a crash", "[exactly once]") {
  Live live;
  live.source = "instance_id: a";
  const CheckpointState checkpoint;
  Receiver slow;
  const std::string yaml = fmt::format(
      "sinks: {{{}, api: {{type: http, url: '{}', format: ndjson}}, "
      "files: {{type: file, dir: out, roll: {{age: 50ms}}, delivery: exactly_once}}}}",
      checkpoint.sink(), slow.url());
  live.produce(numbers(20, 50));
  slow.hold(true);
  auto program = live.start(yaml);
  REQUIRE(eventually(
      [&] { return checkpoint.sql.count("t") == 30 && !live.scratch.files("out").empty(); }));
  program.reset();
  CHECK(live.committed() <= 0);

  slow.hold(false);
  live.produce(numbers(50, 60));
  CHECK(live.finish(yaml)->wait() == 0);
  CHECK(checkpoint.rows() == numbers(20, 60));
  std::string filed;
  for (const std::string& file : live.scratch.files("out")) filed += live.scratch.read(file);
  CHECK(lines_of(filed) == numbers(20, 60));
  CHECK(live.committed() == 40);
}

TEST_CASE("stored offsets pass gaps, markers, and dropped, unrouted and dead-lettered records",
          "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  const auto program =
      live.start("transforms: [{filter: value ~= 2}]\n" + checkpoint.yaml("when: value ~= 3"));
  Offset end = 0;
  const auto expect_passed = [&](Offset count) {
    end += count;
    REQUIRE(eventually([&] { return live.committed() == end; }));
    CHECK(checkpoint.stored() == Lines{std::to_string(end)});
  };
  for (const char* value : {"1", "2", "3", "{", "13"}) {
    live.produce({value});
    expect_passed(1);
  }
  broker::produce_in_transaction(live.topic, {{"5"}}, true);
  expect_passed(2);
  broker::produce_in_transaction(live.topic, {{"6"}}, false);
  expect_passed(2);
  CHECK(checkpoint.rows() == Lines{"1", "5"});
  CHECK(live.letters().size() == 2);
}

TEST_CASE("a stored offset waits for a rejected record's dead letter", "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  live.produce({"12", "13", "14"});
  const auto program =
      live.finish("dead_letter: {create: false}\nretry: {outage: 1s}\n" + checkpoint.yaml());
  CHECK(program->wait() == 1);
  CHECK(checkpoint.stored() == Lines{"1"});
  CHECK(live.finish(checkpoint.yaml())->wait() == 0);
  CHECK(checkpoint.rows() == Lines{"12", "14"});
  CHECK(live.letters().size() == 1);
}

TEST_CASE("the parts of a split record commit together, but for a bad one", "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  live.produce({"[1,2,3,4,5]", "[11,12,13,14,15]"});
  CHECK(live.finish(splits_arrays + checkpoint.yaml("batch: {records: 2}, mode: "s +
                                                    GENERATE("insert", "insert_ignore")))
            ->wait() == 0);
  CHECK(checkpoint.sql("SELECT array_agg(n ORDER BY n) FROM t GROUP BY xmin::text ORDER BY 1") ==
        Lines{"{1,2,3,4,5}", "{11,12,14,15}"});
  CHECK(live.letters().size() == 1);
}

TEST_CASE("a frozen member that wakes cannot write, though the offset is unchanged",
          "[exactly once]") {
  const CheckpointState checkpoint;
  Offline pipeline{checkpoint.yaml()};
  Owner frozen{pipeline.checkpoint_writer()};
  REQUIRE(frozen.write(batch_of(*pipeline.process({{"1"}}))));
  Owner next{pipeline.checkpoint_writer(), 41};
  REQUIRE(next.write({}));
  CHECK(frozen.write(batch_of(*pipeline.process({{"2"}}, 41))).error().verdict == Verdict::stale);
  CHECK(frozen.update.is_fenced);
  CHECK(checkpoint.rows() == Lines{"1"});
  CHECK(checkpoint.sql("SELECT format_version, fence FROM penstock_offsets") == Lines{"1|2"});
}

TEST_CASE("a member that freezes within its transaction does not hold the partition",
          "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  checkpoint.sql(R"(CREATE TABLE naps (seconds int); INSERT INTO naps VALUES (2);
      CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(seconds) FROM naps; RETURN NEW; END';
      CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION nap())");
  live.produce({"1"});
  const auto frozen = live.start(checkpoint.yaml());
  REQUIRE(eventually([&] {
    return checkpoint.sql.count("pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%" +
                                checkpoint.sql.schema() + ".t%'") > 0;
  }));
  frozen->signal(SIGSTOP);
  checkpoint.sql("DELETE FROM naps");
  const auto next = live.start(checkpoint.yaml());
  REQUIRE(eventually([&] { return live.committed() == 1; }));
  frozen->signal(SIGCONT);
  CHECK(next->stop() == 0);
  live.produce({"2"});
  REQUIRE(eventually([&] { return live.committed() == 2; }));
  CHECK(checkpoint.rows() == Lines{"1", "2"});
}

TEST_CASE("a COMMIT whose answer is lost is not written again", "[exactly once]") {
  CheckpointState checkpoint;
  const size_t colon = checkpoint.url.rfind(':') + 1;
  const int port = std::stoi(checkpoint.url.substr(colon));
  std::atomic<bool> is_armed = false;
  const SocketServer proxy{[&](int socket) {
    relay(socket, port, [&](const std::string& request) {
      return request.contains("COMMIT") && is_armed.exchange(false);
    });
  }};
  checkpoint.url.replace(colon, std::to_string(port).size(), std::to_string(proxy.port())) +=
      "&sslmode=disable";
  Offline pipeline{checkpoint.yaml()};
  Owner owner{pipeline.checkpoint_writer()};
  REQUIRE(owner.write({}));

  is_armed = true;
  const auto processed_chunk = pipeline.process({{"1"}, {"2"}, {"3"}});
  const auto items = batch_of(*processed_chunk);
  CHECK_FALSE(owner.write(Batch{items}.first(2)));
  CHECK(checkpoint.rows() == Lines{"1", "2"});
  CHECK(owner.write(items));
  CHECK(checkpoint.rows() == Lines{"1", "2", "3"});
}

TEST_CASE("an owner that is fenced by a late claim claims again, and repeats nothing",
          "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  live.produce(numbers(0, 5));
  const auto program = live.start(checkpoint.yaml());
  REQUIRE(eventually([&] { return live.committed() == 5; }));
  checkpoint.sql("UPDATE penstock_offsets SET fence = fence + 1");
  live.produce(numbers(5, 10));
  REQUIRE(eventually([&] { return live.committed() == 10; }));
  CHECK_CONTAINS(program->log(), "claiming it again");
  CHECK(checkpoint.rows() == numbers(0, 10));
}

TEST_CASE("out_of_range moves a stored offset past records that the log has lost",
          "[exactly once]") {
  Live live;
  const CheckpointState checkpoint;
  live.source = "out_of_range: earliest";
  live.produce(numbers(0, 2));
  REQUIRE(live.finish(checkpoint.yaml())->wait() == 0);
  live.produce(numbers(2, 10));
  broker::delete_records(live.topic, 8);
  CHECK(live.finish(checkpoint.yaml())->wait() == 0);
  CHECK(checkpoint.rows() == Lines{"0", "1", "8", "9"});
}

TEST_CASE("a stored offset below the commit is an error whose remedy works", "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  live.produce(numbers(0, 5));
  REQUIRE(live.finish(checkpoint.yaml())->wait() == 0);
  checkpoint.sql("UPDATE penstock_offsets SET next_offset = 2");
  live.produce({"5"});
  const auto program = live.finish(checkpoint.yaml());
  CHECK(program->wait() == 1);
  const std::string log = program->log();
  CHECK_CONTAINS(log, "up to offset 2, but the group is at 5");
  CHECK(live.committed() == 5);

  const size_t remedy = log.find("DELETE FROM");
  checkpoint.sql(log.substr(remedy, log.find(live.topic + "'", remedy) - remedy) + live.topic +
                 "'");
  CHECK(live.finish(checkpoint.yaml())->wait() == 0);
  CHECK(checkpoint.rows() == numbers(0, 6));
}

TEST_CASE("a stored offset from an earlier topic of the same name is an error", "[exactly once]") {
  const Live live;
  const CheckpointState checkpoint;
  const std::string yaml = GENERATE(true, false)
                               ? checkpoint.yaml()
                               : "sinks: {o: {type: file, dir: out, delivery: exactly_once}}";
  live.produce(numbers(0, 5));
  REQUIRE(live.finish(yaml)->wait() == 0);
  broker::delete_topic(live.topic);
  broker::create_topic(live.topic);
  const int count = GENERATE(2, 10, 4);
  // With 4, a transaction's marker stands where the sink's last record was.
  broker::produce_in_transaction(live.topic, records_of(numbers(100, 100 + count)), true);
  live.produce({"200"});
  const auto program = live.finish(yaml);
  CHECK(program->wait() == 1);
  CHECK_CONTAINS(program->log(), "comes from an earlier topic of that name");
  CHECK(live.committed() <= 0);
}

}  // namespace penstock
