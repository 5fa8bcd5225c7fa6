#include "base/text.h"
#include "support/database.h"
#include "support/live.h"
#include "support/table.h"
#include "support/test.h"

namespace penstock {
namespace {

std::string in_any_mode() {
  return "table: t, mode: "s + GENERATE("insert", "upsert", "insert_ignore");
}

}  // namespace

TEST_CASE("values reach their columns with no casts configured", "[postgres]") {
  Table table{R"(CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS varchar(3);
                 CREATE TABLE t (id bigint PRIMARY KEY, wei numeric, n int, u uuid, m mood, ip inet, yes bool, c code, raw bytea,
                                 doc jsonb, text_doc jsonb, exact json, s text, span interval, bits char(2)))",
              in_any_mode()};
  CHECK(
      table.write(
          {R"({"id":9007199254740993,"wei":123456789012345678901234,"n":1E3,"u":"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11","m":"ok",)"
           R"("ip":"10.0.0.1","yes":true,"c":"abc","raw":"a\u0000","doc":{"a":[1]},"text_doc":"{\"a\"","exact":[1.10],)"
           R"("s":"\\N\t\r\n'); DROP TABLE t; -- é","span":"PT90M","bits":"ab"})"}) == Lines{});
  CHECK(table.sql("TABLE t") ==
        Lines{"9007199254740993|123456789012345678901234|1000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|"
              "ok|10.0.0.1|t|abc|\\x6100|"
              "{\"a\": [1]}|\"{\\\"a\\\"\"|[1.10]|\\N\t\r\n'); DROP TABLE t; -- é|01:30:00|ab"});
  for (const char* bad :
       {R"({"id":1,"c":"abcd"})", R"({"id":1,"bits":"abc"})", R"({"id":1,"n":1.5})",
        R"({"id":1,"m":"no"})", R"({"id":1,"s":"\ud800"})"}) {
    CHECK_CONTAINS(table.write({bad}).at(0), "postgres_22");
  }
  CHECK_CONTAINS(table.write({R"({"other":1})"}).at(0), "no_columns: ");
  CHECK(table.sql.count("t") == 1);
}

TEST_CASE("a value that Postgres calls a syntax error is rejected too", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, path jsonpath)", in_any_mode()};
  CHECK_CONTAINS(table.write({R"({"id":1,"path":"$.a..["})", R"({"id":2,"path":"$.a"})"}).at(0),
                 "postgres_42601");
  CHECK(table.sql.count("t") == 1);
}

TEST_CASE("a NUL is never cut off, and its neighbours are stored", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, s text, j jsonb)", in_any_mode()};
  CHECK(table
            .write({R"({"id":1,"s":"b\u0000c"})", R"({"id":2,"s":"d\\u0000e"})",
                    R"({"id":3,"j":{"k":"b\u0000c"}})", R"({"id":4,"j":["d\\u0000e"]})"})
            .size() == 2);
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{R"(2|d\u0000e|NULL)", R"(4|NULL|["d\\u0000e"])"});
}

TEST_CASE("arrays keep every element", "[postgres]") {
  Table table{
      "CREATE TABLE t (id int PRIMARY KEY, texts text[], ids bigint[], docs jsonb[], times "
      "timestamptz[])",
      in_any_mode()};
  CHECK(
      table.write(
          {R"({"id":1,"texts":["a,b","q\"r\\","","NULL",null],"ids":[],"docs":[[1],"s"],"times":[1700000000123]})"}) ==
      Lines{});
  CHECK(table.sql("SELECT to_json(texts), ids, to_json(docs), times[1] FROM t") ==
        Lines{R"(["a,b","q\"r\\","","NULL",null]|{}|[[1],"s"]|2023-11-14 22:13:20.123+00)"});
  CHECK_CONTAINS(table.write({R"({"id":2,"ids":{}})"}).at(0), "column ids: it takes an array");
}

TEST_CASE("a time is the same instant however it is spelled, on a server that is not in UTC",
          "[postgres]") {
  Table table{"CREATE TABLE t (id serial PRIMARY KEY, at timestamptz, naive timestamp)",
              in_any_mode()};
  for (const char* time :
       {R"("2023-11-15T00:13:20.123+02:00")", "1700000000123", R"("2023-11-14 22:13:20.123")",
        R"("Nov 14 2023 22:13:20.123")", R"("14 Nov 2023 22:13:20.123 GMT")"}) {
    CHECK(table.write({fmt::format(R"({{"at":{0},"naive":{0}}})", time)}) == Lines{});
  }
  CHECK_CONTAINS(table.write({R"({"at":1700000000123000})"}).at(0),
                 "column at: 1700000000123000 looks like microseconds, but a number here is "
                 "milliseconds; divide");
  CHECK_CONTAINS(table.write({R"({"at":1700000000})"}).at(0),
                 "looks like seconds, but a number here is milliseconds; multiply it by 1000");
  CHECK_CONTAINS(table.write({R"({"at":"01/02/2024"})"}).at(0),
                 "which is the day and which the month");
  CHECK_CONTAINS(table.write({R"({"at":"today"})"}).at(0), "is not a time");
  for (const char* unclear :
       {"1 2 2024", "010224", "2024-01-02 10:00:00 GMT+2", "2024-01-02 10:00:00 IST"}) {
    CHECK_CONTAINS(table.write({fmt::format(R"({{"at":"{}"}})", unclear)}).at(0),
                   "postgres_22007: column at: ");
  }
  CHECK(table.sql("SELECT at, naive FROM t") ==
        Lines(5, "2023-11-14 22:13:20.123+00|2023-11-14 22:13:20.123"));
}

TEST_CASE("a name matches exactly, else in lower case, and may be a keyword", "[postgres]") {
  const std::string schema = unique_name();
  Table table{
      fmt::format(
          R"(CREATE SCHEMA {0}; CREATE TABLE {0}."order" ("userId" int PRIMARY KEY, "offset" int, "desc" text, total int, a int))",
          schema),
      fmt::format("table: {}.Order, mode: {}, columns: {{offset: offset, '*': value}}", schema,
                  GENERATE("insert", "upsert"))};
  CHECK(table.write({R"({"userId":1,"offset":0,"desc":"d","Total":2,"a":3,"A":4})"}) == Lines{});
  CHECK(table.sql("TABLE " + schema + R"(."order")") == Lines{"1|40|d|2|3"});
}

TEST_CASE("an always-identity key is kept, and a generated column left out", "[postgres]") {
  Table table{
      "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int, twice int GENERATED "
      "ALWAYS AS (n * 2) STORED)",
      "table: t, mode: upsert"};
  CHECK(table.write({R"({"id":70,"n":1,"twice":0})", R"({"id":70,"n":2,"twice":0})"}) == Lines{});
  CHECK(table.sql("TABLE t") == Lines{"70|2|4"});
}

TEST_CASE("absent means the default and null means NULL, however the records are batched",
          "[postgres]") {
  Table table{"CREATE TABLE t (id serial PRIMARY KEY, n int, state text DEFAULT 'new')",
              in_any_mode()};
  CHECK(table.write({R"({"n":1})", R"({"n":2,"state":null})", R"({"state":"old"})"},
                    GENERATE(1, 2, 3)) == Lines{});
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|1|new", "2|2|NULL", "3|NULL|old"});
}

TEST_CASE("in an upsert the later values win, and an absent field keeps the stored one",
          "[postgres]") {
  Table table{
      fmt::format("CREATE TABLE t (id {} PRIMARY KEY, a text NOT NULL, b int CHECK (b > 0))",
                  GENERATE("int", "numeric")),
      "table: t, mode: upsert"};
  const Lines rejections =
      table.write({R"({"id":1,"a":"first","b":1})", R"({"id":2,"a":"first","b":1})",
                   R"({"id":1,"b":-1})", R"({"id":1,"b":3})", R"({"id":"2","a":"second"})",
                   R"({"id":"02","b":4})", R"({"id":2,"b":5})", R"({"id":2})", R"({"id":3,"b":1})"},
                  GENERATE(1, 4, 9));
  REQUIRE(rejections.size() == 2);
  CHECK_CONTAINS(rejections[0], "postgres_23514");
  CHECK_CONTAINS(rejections[1], "postgres_23502");
  CHECK(table.sql("SELECT id::int, a, b FROM t ORDER BY id") == Lines{"1|first|3", "2|second|5"});
}

TEST_CASE("a partial upsert is checked together with the stored values", "[postgres]") {
  Table table{
      "CREATE TABLE t (id int PRIMARY KEY, status text, tracking text, CHECK (status <> 'shipped' "
      "OR tracking IS NOT NULL))",
      "table: t, mode: upsert"};
  CHECK(table.write({R"({"id":1,"status":"packed","tracking":"T1"})",
                     R"({"id":1,"status":"shipped"})", R"({"id":2,"status":"new"})"}) == Lines{});
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|shipped|T1", "2|new|NULL"});
}

TEST_CASE("repeated keys cost an upsert no failed write", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, n int)", "table: t, mode: upsert"};
  CHECK(table.try_write(
      {R"({"id":1,"n":1})", R"({"id":2,"n":2})", R"({"id":1,"n":3})", R"({"id":"2","n":4})"}));
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|3", "2|4"});
}

TEST_CASE("insert_ignore keeps the first row, and insert names the line that it refuses",
          "[postgres]") {
  const Lines rows{R"({"id":1,"n":1})", R"({"other":1})", R"({"id":2,"n":2})", R"({"id":1,"n":3})"};
  Table ignoring{"CREATE TABLE t (id int UNIQUE, n int)", "table: t, mode: insert_ignore"};
  CHECK(ignoring.write(rows).size() == 1);
  CHECK(ignoring.sql("TABLE t ORDER BY id") == Lines{"1|1", "2|2"});

  Table strict{"CREATE TABLE t (id int UNIQUE, n int)"};
  const Failure failure = strict.try_write(rows).error();
  CHECK(failure.type == "postgres_23505");
  CHECK(failure.item == 3);
  CHECK(strict.sql.count("t") == 0);
  CHECK_CONTAINS(strict.write({R"({"id":"x"})"}).at(0), "postgres_22P02: column id: ");
}

TEST_CASE("a constraint that fails only at the commit rejects its record", "[postgres]") {
  Table table{
      "CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t DEFERRABLE INITIALLY DEFERRED)",
      in_any_mode()};
  CHECK(table.write({R"({"id":1})", R"({"id":2,"parent":9})", R"({"id":3,"parent":1})"}).size() ==
        1);
  CHECK(table.sql("SELECT id FROM t ORDER BY id") == Lines{"1", "3"});
}

TEST_CASE("a table that does not fit the settings is an outage until it does", "[postgres]") {
  Table table{"SELECT", "table: t, mode: upsert, columns: {id: value.id, total: value.n}"};
  const auto expect_outage = [&](const std::string& message) {
    const Failure failure = table.try_write({R"({"id":1,"n":2})"}).error();
    CHECK(failure.verdict == Verdict::unavailable);
    CHECK_CONTAINS(failure.message, message);
  };
  expect_outage(R"(table t does not exist; create it, or correct "table" at )");
  table.sql("CREATE TABLE t (id int, totl int)");
  expect_outage("has no primary key");
  table.sql("ALTER TABLE t ADD PRIMARY KEY (id)");
  expect_outage(R"(has no column "total")");
  table.sql("ALTER TABLE t RENAME totl TO total");
  CHECK(table.write({R"({"id":1,"n":2})"}) == Lines{});
}

TEST_CASE("a slow write times out, and a closed connection is opened again", "[postgres]") {
  Table table{R"(CREATE TABLE t (id int PRIMARY KEY, pid int DEFAULT pg_backend_pid());
                 CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(NEW.id); RETURN NEW; END';
                 CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION nap())",
              in_any_mode()};
  REQUIRE(table.write({R"({"id":0})"}) == Lines{});
  table.sql("SELECT pg_terminate_backend(pid, 10000) FROM t");
  REQUIRE(table.write({R"({"id":-1})"}) == Lines{});
  CHECK(table.try_write({R"({"id":600})"}, 300ms).error().verdict == Verdict::transient);
  CHECK(table.write({R"({"id":-2})"}) == Lines{});
  CHECK(table.sql.count("t") == 3);
}

TEST_CASE("a wrong Postgres address is an outage that keeps the password to itself", "[postgres]") {
  const Live live;
  live.produce({R"({"id":1})"});
  std::string url = service("POSTGRES");
  replace_all(url, "app@", "nobody:hunter2-secret@");
  const auto program = live.finish(
      "retry: {outage: 300ms}\nlog: {level: debug}\nsinks: {db: {type: postgres, table: t, url: '" +
      url + "'}}");
  CHECK(program->wait() == 1);
  CHECK_CONTAINS(program->log(), R"(role "nobody" does not exist)");
  CHECK_FALSE(program->log().contains("hunter2"));
  CHECK(live.commits() == std::vector<Offset>{0});
  CHECK(live.letters().empty());
}

TEST_CASE("dates, times, domains and partitions take their values, and a misfit names its column",
          "[postgres]") {
  Table table{R"(CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS int CHECK (VALUE >= 0);
      CREATE TABLE t (id int PRIMARY KEY, day date, at time, small smallint, real float8, price cents, moods mood[], u uuid, yes bool, span interval)
      PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10))",
              in_any_mode()};
  CHECK(
      table.write(
          {R"({"id":1,"day":"2024-02-29","at":"23:59:01.5","small":-3,"real":1e-7,"price":5,"moods":["ok"]})"}) ==
      Lines{});
  CHECK(table.sql("SELECT id, day, at, small, real, price, moods FROM low") ==
        Lines{"1|2024-02-29|23:59:01.5|-3|1e-07|5|{ok}"});
  for (const auto& [column, value] : std::map<std::string, std::string>{{"day", R"("2023-02-29")"},
                                                                        {"at", R"("25:00")"},
                                                                        {"small", "70000"},
                                                                        {"real", R"("x")"},
                                                                        {"price", "-1"},
                                                                        {"moods", R"(["no"])"},
                                                                        {"u", "7"},
                                                                        {"yes", "2"},
                                                                        {"span", R"("soon")"}}) {
    CHECK_CONTAINS(table.write({fmt::format(R"({{"id":2,"{}":{}}})", column, value)}).at(0),
                   "column " + column + ": ");
  }
  CHECK_CONTAINS(table.write({R"({"id":10})"}).at(0), "no partition");
}

}  // namespace penstock
