// Each file in configs/sinks and configs/plugin, run as it is.

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "support/database.h"
#include "support/live.h"
#include "support/plugin.h"
#include "support/receiver.h"
#include "support/test.h"

namespace penstock {
namespace {

const std::string placed =
    R"({"order_id":"o-1","revision":1,"status":"placed","country":"DE","total_cents":500})";
const std::string paid =
    R"({"order_id":"o-1","revision":2,"status":"paid","country":"DE","total_cents":500})";
const std::string other =
    R"({"order_id":"o-2","revision":1,"status":"paid","country":"DE","total_cents":70})";

struct Example {
  Example() {
    database(read_file(source_file("configs/sinks/tables.sql"), MiB).value());
    constexpr int64_t march_first = 1'709'294'400'000;
    for (const auto& value : {paid, placed, other, paid})
      records.push_back({.value = value, .key = value.substr(13, 3), .timestamp = march_first});
    broker::produce(live.topic, records);
  }

  void run(const std::string& name, std::map<std::string, std::string> environment = {}) const {
    environment.insert({{"BROKERS", live.brokers},
                        {"TOPIC", live.topic},
                        {"GROUP", live.group},
                        {"DATABASE_URL", database.url()}});
    Program program{
        {PENSTOCK_PROGRAM, "run", source_file("configs/" + name + ".yaml"), "--until-end"},
        environment};
    REQUIRE(program.wait() == 0);
  }

  Live live{1, {{"retention.ms", "-1"}}};
  Database database;
  std::vector<TestRecord> records;
};

}  // namespace

TEST_CASE_METHOD(Example, "example: rows exactly once", "[examples]") {
  run("sinks/postgres-exactly-once");
  broker::commit(live.group, live.topic, 0);
  run("sinks/postgres-exactly-once");
  CHECK(database("SELECT count(*), sum(total_cents), max(received_at)::date FROM order_events") ==
        Lines{"4|1570|2024-03-01"});
}

TEST_CASE_METHOD(Example, "example: a running total", "[examples]") {
  run("sinks/postgres-running-total");
  CHECK(database("SELECT * FROM revenue") == Lines{"DE|570"});
}

TEST_CASE_METHOD(Example, "example: a mirror", "[examples]") {
  broker::produce(live.topic, {records[1], {.value = std::nullopt, .key = "o-2"}});
  run("sinks/postgres-mirror");
  CHECK(database("SELECT * FROM current_orders") == Lines{"o-1|2|paid"});
}

TEST_CASE_METHOD(Example, "example: a table for each status", "[examples]") {
  run("sinks/postgres-table-per-status");
  CHECK(database("SELECT * FROM orders_placed") == Lines{"o-1|1|placed|DE|500"});
  CHECK(database.count("orders_paid") == 3);
}

TEST_CASE_METHOD(Example, "example: an archive", "[examples]") {
  run("sinks/file-archive", {{"ARCHIVE", live.scratch.path("archive")}});
  const std::string file =
      "archive/day=2024-03-01/" + live.topic + "-0-00000000000000000000.jsonl.zst";
  REQUIRE(live.scratch.files("archive") == Lines{file});
  CHECK(lines_of(output_of({"zstd", "-dc", live.scratch.path(file)})) ==
        Lines{paid, placed, other, paid});
}

TEST_CASE_METHOD(Example, "example: CSV", "[examples]") {
  run("sinks/file-csv", {{"SHEET", live.scratch.path("orders.csv")}});
  CHECK(live.scratch.lines("orders.csv") == Lines{"order,status,cents", "o-1,paid,500",
                                                  "o-1,placed,500", "o-2,paid,70", "o-1,paid,500"});
}

TEST_CASE_METHOD(Example, "example: a webhook", "[examples]") {
  const Receiver receiver{[](const auto&) { return Receiver::Response{409}; }};
  run("sinks/http-webhook", {{"BILLING_URL", receiver.url()}, {"SIGNING_SECRET", "shared-secret"}});
  const auto requests = receiver.requests();
  REQUIRE(requests.size() == 3);
  CHECK(requests[1].method == "PUT");
  CHECK(requests[1].target.ends_with("/orders/o-2"));
  CHECK(requests[1].headers.at("x-signature").starts_with("sha256="));
  CHECK(live.letters().empty());
}

TEST_CASE_METHOD(Example, "example: a bulk API", "[examples]") {
  const Receiver receiver{[](const Receiver::Request& request) -> Receiver::Response {
    if (request.target.ends_with("/token"))
      return {.body = R"({"access_token":"t-1","expires_in":600})"};
    if (request.headers.at("authorization") != "Bearer t-1") return {401};
    Lines results;
    for (size_t at = request.body.find("o-"); at != std::string::npos;
         at = request.body.find("o-", at + 1))
      results.emplace_back(request.body[at + 2] == '1' ? R"({"code":201})"
                                                       : R"({"code":422,"error":"too small"})");
    return {.body = R"({"results":[)" + join(results, ",") + "]}"};
  }};
  run("sinks/http-bulk", {{"API_URL", receiver.url()}, {"CLIENT_SECRET", "client-secret"}});
  const auto letters = live.letters();
  REQUIRE(letters.size() == 1);
  CHECK(letters[0].value == other);
  CHECK_CONTAINS(letters[0].header("dlq.error.message"), "too small");
}

TEST_CASE_METHOD(Example, "example: a relay", "[examples]") {
  const Live target;
  run("sinks/kafka-relay", {{"PAID_TOPIC", target.topic}});
  const auto relayed = broker::consume(target.topic);
  REQUIRE(relayed.size() == 3);
  CHECK(relayed[1].key == "o-2");
  CHECK(relayed[1].value == other);
}

TEST_CASE_METHOD(Example, "example: a plugin", "[examples]") {
  build_plugin(live.scratch, "journal", journal_source());
  run("plugin/journal",
      {{"PLUGIN", live.scratch.path("journal.so")}, {"JOURNAL", live.scratch.path("journal.txt")}});
  const Lines lines = live.scratch.lines("journal.txt");
  REQUIRE(lines.size() == 4);
  CHECK(lines[2] == live.topic + "-0-2 " + other);
}

}  // namespace penstock
