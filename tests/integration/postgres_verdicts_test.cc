// The state of a server is not a record's fault.

#include <libpq-fe.h>

#include <algorithm>

#include "base/handle.h"
#include "support/table.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string every_way() {
  return GENERATE("table: t", "table: t, mode: upsert", "table: t, mode: insert_ignore",
                  "sql: 'INSERT INTO t (id) VALUES ($1)', args: [value.id]");
}

Lines with_ids(int count) {
  Lines values;
  for (int id = 1; id <= count; ++id) values.push_back(fmt::format(R"({{"id":{}}})", id));
  return values;
}

// What becomes of a record that meets the failure again and again.
std::string fate(const WriteResult& result) {
  if (result) return result->failed.empty() ? "written" : "dead letter";
  if (result.error().blameless) return "waits";
  if (result.error().verdict == Verdict::rejected) return "dead letter";
  return result.error().verdict == Verdict::transient ? "has attempts" : "waits unless others work";
}

const std::string raising = R"(
CREATE TABLE t (code text);
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE USING ERRCODE = NEW.code; END';
CREATE TRIGGER fail BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail())";

}  // namespace

TEST_CASE("of all the server's error codes, only those that a record can cause cost one",
          "[postgres]") {
  Table table{raising};
  const Lines codes = table.sql(R"(
      SELECT DISTINCT found[1] FROM pg_config, regexp_matches(
        pg_read_file(setting || '/errcodes.txt'), '^(\w{5}) +E ', 'gn') AS found
      WHERE name = 'SHAREDIR')");
  REQUIRE(codes.size() > 200);
  // The first beginning that matches counts. A code that is not here must wait.
  const std::vector<std::pair<std::string, Lines>> fates{
      {"waits", {"2200H"}},
      {"dead letter", {"09", "20", "21", "22", "23", "27", "40002", "44", "54000", "54001", "P0"}},
      {"has attempts", {"38000", "57014", "XX000"}},
      {"waits unless others work",
       {"0F", "0Z", "24", "2D", "2F", "34", "38", "39", "3B", "42501", "53200", "53400"}}};
  for (const std::string& code : codes) {
    const auto listed = std::ranges::find_if(fates, [&](const auto& each) {
      return std::ranges::any_of(each.second, [&](auto& start) { return code.starts_with(start); });
    });
    const WriteResult result = table.try_write({fmt::format(R"({{"code":"{}"}})", code)});
    CAPTURE(code);
    CHECK(result.error().type == "postgres_" + code);
    CHECK(fate(result) == (listed == fates.end() ? "waits" : listed->first));
  }
  CHECK(fate(table.try_write({R"({"code":"U0001"})"})) == "has attempts");
}

TEST_CASE("a batch that deadlocks or passes a limit of the server may be halved", "[postgres]") {
  Table table{raising};
  const std::string value =
      fmt::format(R"({{"code":"{}"}})", GENERATE("40001", "40P01", "53200", "53400"));
  const Failure failure = table.try_write({value, value}).error();
  CHECK(failure.verdict == Verdict::transient);
  CHECK_FALSE(failure.blameless);
  CHECK_FALSE(failure.item);
}

TEST_CASE("a sequence at its maximum is an outage", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, n serial); SELECT setval('t_n_seq', 2147483647)",
              every_way()};
  const WriteResult result = table.try_write(with_ids(GENERATE(1, 300)));
  REQUIRE(fate(result) == "waits");
  CHECK_CONTAINS(result.error().message, "widen the column and its sequence");
  table.sql("ALTER TABLE t ALTER n TYPE bigint; ALTER SEQUENCE t_n_seq AS bigint");
  CHECK(table.write(with_ids(1)) == Lines{});
}

TEST_CASE("a sequence that has outgrown its column is an outage, and a large value is not",
          "[postgres]") {
  Table table{
      "CREATE SEQUENCE s START 2147483648; "
      "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT nextval('s'))",
      "table: t, mode: "s + GENERATE("insert", "upsert")};
  const WriteResult result = table.try_write(with_ids(1));
  REQUIRE(fate(result) == "waits");
  CHECK_CONTAINS(result.error().message, "the sequence of column n of ");
  const WriteResult large = table.try_write(with_ids(300));
  REQUIRE_FALSE(large);
  CHECK_CONTAINS(table.write({R"({"id":1,"n":2147483648})"}).at(0), "postgres_22003: column n: ");
}

TEST_CASE("a value that is too large for its index is the record's fault", "[postgres]") {
  Table table{"CREATE TABLE t (s text PRIMARY KEY)"};
  const std::string large =
      table.sql("SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n").at(0);
  CHECK_CONTAINS(table.write({fmt::format(R"({{"s":"{}"}})", large)}).at(0), "postgres_54000");
}

TEST_CASE("a lock that outlasts the timeout is an outage, and leaves no session waiting",
          "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY)", every_way()};
  REQUIRE(table.write({R"({"id":0})"}) == Lines{});
  Handle<PGconn, PQfinish> holder{PQconnectdb(table.sql.url().c_str())};
  const std::string lock = GENERATE("BEGIN; LOCK t", "BEGIN; INSERT INTO t VALUES (1)");
  const Handle<PGresult, PQclear> held{PQexec(holder.get(), lock.c_str())};
  REQUIRE(PQresultStatus(held.get()) == PGRES_COMMAND_OK);

  const WriteResult result = table.try_write(with_ids(1), 900ms);
  REQUIRE(fate(result) == "waits");
  CHECK_CONTAINS(result.error().message, "another session holds a lock");
  CHECK(table.sql.count(fmt::format("pg_stat_activity WHERE {} = ANY (pg_blocking_pids(pid))",
                                    PQbackendPID(holder.get()))) == 0);
  holder.reset();
  CHECK(table.write(with_ids(1)) == Lines{});
}

}  // namespace penstock
