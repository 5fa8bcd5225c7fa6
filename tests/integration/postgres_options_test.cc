#include "base/text.h"
#include "support/owner.h"
#include "support/program.h"
#include "support/table.h"
#include "support/test.h"

namespace penstock {
namespace {

TestRecord tombstone(const std::string& key) { return {.key = key}; }

}  // namespace

TEST_CASE("writes and deletes keep their order at every batch size", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, v text)",
              "table: t, tombstones: delete, mode: "s + GENERATE("upsert", "insert")};
  const std::vector<TestRecord> records{{R"({"id":1,"v":"a"})"},
                                        tombstone("1"),
                                        {R"({"id":1,"v":"b"})"},
                                        {R"({"id":2,"v":"c"})"},
                                        tombstone("2")};
  CHECK(table.write_records(records, GENERATE(1, 2, 3, 4, 5)) == Lines{});
  CHECK(table.sql("TABLE t") == Lines{"1|b"});
}

TEST_CASE("a tombstone's key gives each column of a key by name", "[postgres]") {
  Table table{
      "CREATE TABLE t (a int, b text, UNIQUE (a, b)); INSERT INTO t VALUES (1, 'x'), (1, 'y')",
      "table: t, mode: upsert, key: [a, b], tombstones: delete"};
  const Lines rejections =
      table.write_records(std::vector{tombstone(R"({"a":1})"), tombstone(R"({"b":"x","a":1})")});
  CHECK_CONTAINS(join(rejections, "|"),
                 "missing_key: the tombstone's key has nothing for column b");
  CHECK(table.sql("TABLE t") == Lines{"1|y"});
}

TEST_CASE("a tombstone that is written is a row without a value", "[postgres]") {
  const std::string keys = GENERATE(
      "table: t, mode: upsert, columns: {id: key, body: value or json.null, gone: value == nil}",
      "sql: 'INSERT INTO t VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET body = $2, "
      "gone = $3', "
      "args: [key, value, value == nil]");
  Table table{"CREATE TABLE t (id int PRIMARY KEY, body jsonb, gone bool)",
              keys + ", tombstones: write"};
  const std::vector<TestRecord> records{
      {"[1]", "1"}, tombstone("1"), tombstone("2"), {"[2]", "2"}, tombstone("3")};
  CHECK(table.write_records(records, GENERATE(1, 5)) == Lines{});
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|NULL|t", "2|[2]|f", "3|NULL|t"});
}

TEST_CASE("a written tombstone has no fields to go by name", "[postgres]") {
  const std::string schema = "CREATE TABLE t (id int, n int)";
  const std::vector<TestRecord> records{{R"({"n":1})", "1"}, tombstone("2")};
  Table keyed{schema, "table: t, tombstones: write, columns: {id: key, '*': value}"};
  CHECK(keyed.write_records(records) == Lines{});
  CHECK(keyed.sql("TABLE t ORDER BY id") == Lines{"1|1", "2|NULL"});
  Table bare{schema, "table: t, tombstones: write"};
  CHECK_CONTAINS(bare.write_records(records).at(0), "no_columns: ");
}

TEST_CASE("parts that commit together may wait for each other's deferred constraints",
          "[postgres]") {
  const Database sql;
  sql("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t DEFERRABLE INITIALLY DEFERRED)");
  Offline pipeline{
      splits_arrays +
      fmt::format("sinks: {{db: {{type: postgres, url: '{}', table: t, delivery: exactly_once}}}}",
                  sql.url())};
  Owner owner{pipeline.checkpoint_writer()};
  CHECK(owner.write(batch_of(*pipeline.process(
      {{R"([{"id":2,"parent":1},{"id":1}])"}, {R"([{"id":4,"parent":3},{"id":3}])"}}))));
  const auto across = owner.write(
      batch_of(*pipeline.process({{R"([{"id":6,"parent":5}])"}, {R"([{"id":5}])"}}, 42)));
  REQUIRE_FALSE(across);
  CHECK(across.error().item == 0);
  CHECK(sql.count("t") == 4);
}

TEST_CASE("an upsert never replaces a row with a higher version", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, v int, s text)",
              "table: t, mode: upsert, version: v"};
  const Lines rejections = table.write(
      {R"({"id":1,"v":2,"s":"new"})", R"({"id":1,"v":1,"s":"old"})", R"({"id":2,"v":1,"s":"a"})",
       R"({"id":2,"v":1,"s":"b"})", R"({"id":2,"s":"none"})", R"({"id":1,"v":0})"},
      GENERATE(1, 6));
  CHECK(rejections.size() == 1);
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|2|new", "2|1|b"});
}

TEST_CASE("records choose their tables, which are created and widened", "[postgres]") {
  Table table{"SELECT",
              "table: 'e_{{ value.kind }}', create: true, unknown_fields: add_columns, mode: "
              "upsert, key: id"};
  CHECK(table.write({R"({"kind":"a","id":1,"price":20,"at":"2024-01-01T00:00:00Z"})",
                     R"({"kind":"b; DROP--","id":1})",
                     R"({"kind":"a","id":2,"price":19.90,"tags":["x"],"later":null})"},
                    GENERATE(1, 3)) == Lines{});
  CHECK(table.sql("TABLE e_a ORDER BY id") ==
        Lines{"a|1|20|2024-01-01 00:00:00+00|NULL", R"(a|2|19.90|NULL|["x"])"});
  CHECK(table.sql.count(R"("e_b; DROP--")") == 1);
  CHECK_CONTAINS(table.pipeline(R"({"kind":"other.t"})"), "invalid_table");
}

TEST_CASE("a record that names an index or a type for its table is set aside", "[postgres]") {
  Table table{"CREATE TYPE e_mood AS ENUM ('ok')",
              "table: 'e_{{ value.kind }}', create: true, mode: upsert, key: id"};
  const Lines rejections =
      table.write({R"({"kind":"a","id":1})", R"({"kind":"a_pkey","id":2})",
                   R"({"kind":"mood","id":3})", R"({"kind":"a","id":4,"penstock_row":1})"},
                  GENERATE(1, 4));
  REQUIRE(rejections.size() == 2);
  for (const std::string& rejection : rejections) CHECK_CONTAINS(rejection, "invalid_table");
  CHECK(table.sql("TABLE e_a ORDER BY id") == Lines{"a|1", "a|4"});
}

TEST_CASE("a statement's arguments take arrays and domains as columns do", "[postgres]") {
  Table table{
      "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN moment AS timestamptz; CREATE TABLE t (moods "
      "mood[], hosts inet[], at moment)",
      "sql: 'INSERT INTO t VALUES ($1, $2, $3)', args: [value.moods, value.hosts, value.at]"};
  CHECK(table.write({R"({"moods":["ok"],"hosts":["10.0.0.1"],"at":1700000000000})"}) == Lines{});
  CHECK(table.sql("TABLE t") == Lines{"{ok}|{10.0.0.1}|2023-11-14 22:13:20+00"});
}

TEST_CASE("a field without a column is counted, or rejected", "[postgres]") {
  Table ignoring{"CREATE TABLE t (id int)"};
  CHECK(ignoring.try_write({R"({"id":1,"x":1,"y":2})"}).value().ignored_fields == 2);
  Table rejecting{"CREATE TABLE t (id int)", "table: t, unknown_fields: reject"};
  CHECK_CONTAINS(rejecting.write({R"({"id":1,"x":1})", R"({"id":2})"}).at(0),
                 R"(has no column for the field "x")");
  CHECK(rejecting.sql("TABLE t") == Lines{"2"});
}

TEST_CASE("a column that is added, retyped or dropped is picked up at once", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, a int)",
              "table: t, mode: "s + GENERATE("insert", "upsert")};
  CHECK(table.write({R"({"id":1,"a":1,"b":1})"}) == Lines{});
  table.sql("ALTER TABLE t ADD b int");
  CHECK(table.write({R"({"id":2,"a":2,"b":2})"}) == Lines{});
  table.sql("ALTER TABLE t DROP a, ALTER b TYPE text");
  CHECK(table.write({R"({"id":3,"a":3,"b":"c"})"}) == Lines{});
  CHECK(table.sql("TABLE t ORDER BY id") == Lines{"1|NULL", "2|2", "3|c"});
}

TEST_CASE("a statement runs once for each event, until its id is pruned", "[postgres]") {
  Table table{"CREATE TABLE t (cents int CHECK (cents < 100)); INSERT INTO t VALUES (0)",
              "sql: 'UPDATE t SET cents = cents + $1', args: [value.cents], deduplicate: {id: "
              "value.id, keep: 1h}"};
  const Lines events{R"({"id":"a","cents":1})", R"({"id":"a","cents":1})",
                     R"({"id":"big","cents":500})", R"({"cents":7})", R"({"id":2,"cents":10})"};
  for (int replay = 0; replay < 2; ++replay) CHECK(table.write(events).size() == 2);
  CHECK(table.sql("TABLE t") == Lines{"11"});
  CHECK(table.sql("SELECT id, format_version FROM penstock_processed ORDER BY id") ==
        Lines{"2|1", "a|1"});

  table.sql(
      "UPDATE penstock_processed SET processed_at = now() - interval '61 minutes' WHERE id = 'a'");
  table.writer = table.pipeline.writer();
  table.write(events);
  CHECK(table.sql("TABLE t") == Lines{"12"});
}

TEST_CASE("a statement that makes no sense is an outage, not a record's fault", "[postgres]") {
  Table table{"CREATE TABLE t (n int)",
              "args: [value], sql: "s + GENERATE("UPDTE t SET n = $1", "UPDATE t SET m = $1",
                                                 "UPDATE t SET n = $1 + $2::int")};
  const Failure failure = table.try_write({"1"}).error();
  CHECK(failure.blameless);
  CHECK_CONTAINS(failure.message, R"("sql" at )");
}

TEST_CASE("every kind of write works through PgBouncer, with TLS, and with the least rights",
          "[postgres]") {
  const Database sql;
  const std::string way = GENERATE("pooled", "tls", "least rights");
  std::string keys = GENERATE("table: S.t", "table: S.t, mode: upsert, tombstones: delete",
                              "sql: 'INSERT INTO S.t VALUES ($1)', args: [value.id]");
  CAPTURE(way, keys);
  keys += ", delivery: exactly_once, offsets_table: S.o, deduplicate: {id: value.id, table: S.p}";
  replace_all(keys, "S.", sql.schema() + ".");
  const auto deliver = [&](const std::string& url, Offset first) {
    Offline pipeline{fmt::format("sinks: {{db: {{type: postgres, url: '{}', {}}}}}", url, keys)};
    Owner owner{pipeline.checkpoint_writer()};
    for (Offset offset = first; offset < first + 3; ++offset) {
      const auto written = owner.write(
          batch_of(*pipeline.process({{fmt::format(R"({{"id":{}}})", offset)}}, offset)));
      INFO((written ? "" : written.error().message));
      REQUIRE(written);
    }
  };
  sql("CREATE TABLE t (id int PRIMARY KEY)");
  deliver(sql.url(), 40);

  std::string url = way == "pooled" ? service("POSTGRES_POOLED") : service("POSTGRES");
  if (way == "tls")
    url += "?sslmode=verify-full&sslrootcert=" + service("POSTGRES_FOLDER") + "/ca.pem";
  if (way == "least rights") {
    sql(fmt::format(
        "CREATE ROLE {0} LOGIN; GRANT USAGE ON SCHEMA {0} TO {0}; GRANT {1} ON t TO {0};"
        "GRANT SELECT, INSERT, UPDATE ON o TO {0}; GRANT SELECT, INSERT, UPDATE, DELETE ON p TO "
        "{0}",
        sql.schema(), keys.contains("upsert") ? "SELECT, INSERT, UPDATE, DELETE" : "INSERT"));
    replace_all(url, "app@", sql.schema() + "@");
  }
  deliver(url, 43);
  CHECK(sql.count("t") == 6);
}

TEST_CASE("a read-only server, or a certificate of another authority, is an outage", "[postgres]") {
  const Database sql;
  sql("CREATE TABLE t (id int)");
  const auto [more, message] = GENERATE(table<std::string, std::string>(
      {{"%20-cdefault_transaction_read_only%3Don", "read-only transaction"},
       {"&sslmode=verify-full&sslrootcert=" + service("CERTIFICATES") + "/other-ca.pem",
        "certificate verify failed"}}));
  Offline pipeline{"sinks: {db: {type: postgres, table: t, url: '" + sql.url() + more + "'}}"};
  const Failure failure =
      pipeline.writer()
          ->write(batch_of(*pipeline.process({{R"({"id":1})"}})), Clock::now() + 20s)
          .error();
  CHECK(failure.verdict == Verdict::unavailable);
  CHECK(failure.blameless);
  CHECK_CONTAINS(failure.message, message);
}

}  // namespace penstock
