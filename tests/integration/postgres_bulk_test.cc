// Large batches take quicker ways than small ones, and must come to the same.

#include <fmt/format.h>
#include <libpq-fe.h>

#include <future>
#include <random>

#include <set>
#include "base/handle.h"
#include "support/table.h"
#include "support/test.h"

namespace penstock {
namespace {

Table::Values with_ids(int count, const std::function<std::string(int)>& field) {
  Table::Values values;
  values.reserve(count);
  for (int id = 0; id < count; ++id)
    values.push_back(fmt::format(R"({{"id":{},"v":{}}})", id, field(id)));
  return values;
}

TEST_CASE("a value is stored the same in a large batch as alone", "[postgres]") {
  const std::map<std::string, Lines> spellings{
      {"int2", {"32767", "-32768", "32768", "1.0", R"(" 7")", R"("")"}},
      {"int8", {"-9223372036854775808", "9223372036854775808", "-0"}},
      {"bool", {"true", "false", R"("yes")", R"("truer")"}},
      {"float8", {"0.1", "-0.0", "1e308", "1e400", "1e-400", "5e-324", R"("NaN")"}},
      {"numeric",
       {"0", "-0.00", "10000", "12345.678900", "-0.00001", "1E3", R"("007.")", R"("-")",
        "123456789012345678901234567890.5"}},
      {"numeric(4,1)", {"1.25", "999.95"}},
      {"varchar(3)", {R"("äö\\")", R"("")", R"("abcd")", R"("a\t\n")", "null"}},
      {"char(3)", {R"("a")"}},
      {"jsonb", {R"({"a":[1.10,null]})", R"("s")", R"("\u0000")"}},
      {"json", {R"({"b":1,"a":2})"}},
      {"uuid",
       {R"("E3E70682-c209-4cac-629f-6fbed82c07cd")", R"("e3e70682c2094cac629f6fbed82c07cd")",
        R"("g3e70682-c209-4cac-629f-6fbed82c07cd")"}},
      {"timestamptz",
       {R"("2026-03-15T18:42:42.042Z")", R"("1500-01-01 00:00:00-09:30")",
        R"("2026-03-15T18:42:42.0000019Z")", R"("2016-12-31T23:59:60Z")",
        R"("0000-01-01T00:00:00Z")", R"("2026-03-15T18:42:42+23:00")", R"("2026-02-30T00:00:00Z")",
        R"("2026-03-15T18:42:42,5Z")", "1700000000123", R"("Z")"}},
      {"timestamp(0)", {R"("2026-03-15T18:42:42.6+02:00")"}}};
  // One uses COPY, and the other arrays.
  const std::string mode = GENERATE("insert", "insert_ignore");
  for (const auto& [type, values] : spellings) {
    Table table{fmt::format("CREATE TABLE t (id int, v {})", type), "table: t, mode: " + mode};
    for (const std::string& value : values) {
      INFO(type << ": " << value);
      const auto outcome = [&](int count) {
        table.sql("TRUNCATE t");
        const Lines rejections =
            table.write(with_ids(count, [&](int id) { return id == 0 ? value : "null"; }));
        return rejections.empty() ? table.sql("SELECT v::text FROM t WHERE id = 0").at(0)
                                  : rejections[0].substr(0, 14);
      };
      CHECK(outcome(300) == outcome(1));
    }
  }
}

TEST_CASE("one write leaves out the rows that a table refuses, wherever they stand", "[postgres]") {
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  std::set<int> stored;
  std::vector<size_t> bad;
  const auto values = with_ids(1000, [&](int id) {
    const int value = id == 0 || id == 999 ? -1 : static_cast<int>(random() % 5000) - 100;
    if (value < 0 || !stored.insert(value).second) bad.push_back(id);
    return std::to_string(value);
  });
  Table table{"CREATE TABLE t (id int, v int UNIQUE CHECK (v >= 0))"};
  const auto written = table.try_write(values, 10min);
  REQUIRE(written);
  std::vector<size_t> named;
  for (const Failure& failure : written->failed) named.push_back(failure.item.value());
  CHECK(named == bad);
  CHECK(table.sql.count("t") == std::ssize(stored));
}

TEST_CASE("one write names each row that is refused for its own values, as it would alone",
          "[postgres]") {
  const std::string schema =
      "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN even AS int CHECK (VALUE % 2 = 0);"
      "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL CHECK (n >= 0), s varchar(3), m mood, "
      "e even, d date, at timestamptz DEFAULT now())";
  const Lines faults{
      R"("n":-1)",           R"("n":null)",        R"("n":"x")",     R"("n":3000000000)",
      R"("n":1,"s":"long")", R"("n":1,"m":"sad")", R"("n":1,"e":3)", R"("n":1,"d":"2026-02-30")"};
  Table::Values values;
  for (size_t id = 0; id < 400; ++id) {
    const std::string good = R"("n":1,"s":"abc","m":"ok","e":2,"d":"2026-02-28")";
    values.push_back(
        fmt::format(R"({{"id":{},{}}})", id, id % 7 == 0 ? faults[id / 7 % faults.size()] : good));
  }
  const std::string keys = GENERATE("table: t, mode: upsert", "table: t, mode: insert_ignore");
  Table table{schema, keys};
  // A message can quote the row, with its time.
  const auto start_of = [](const std::string& rejection) {
    return rejection.substr(0, rejection.find("Failing row"));
  };
  Lines alone;
  std::ranges::transform(table.write(values, 1), std::back_inserter(alone), start_of);
  REQUIRE(alone.size() == 58);
  // The second write searches before it tries.
  for (int round = 0; round < 2; ++round) {
    table.sql("TRUNCATE t");
    auto written = table.try_write(values, 10min);
    REQUIRE(written);
    std::ranges::sort(written->failed, {}, &Failure::item);
    Lines together;
    for (const Failure& each : written->failed) {
      CHECK(each.item == 7 * together.size());
      together.push_back(start_of(each.type + ": " + each.message));
    }
    CHECK(together == alone);
    CHECK(table.sql.count("t") == 400 - 58);
  }
}

TEST_CASE("a row that an earlier one completes is not refused, however their key is spelled",
          "[postgres]") {
  const auto [type, first, second] = GENERATE(table<std::string, std::string, std::string>({
      {"int", "700", "700"},
      {"int", R"("0700")", "700"},
      {"float8", "700", "700.0"},
      {"numeric(5,0)", "700.2", "700"},
      {"text COLLATE any_case", R"("Bob")", R"("bob")"},
  }));
  Table table{fmt::format("CREATE COLLATION any_case (provider = icu, deterministic = false, "
                          "locale = 'und-u-ks-level2'); CREATE TABLE t (id {} PRIMARY KEY, v int, "
                          "w int, CHECK (v < 2 OR w IS NOT NULL))",
                          type),
              "table: t, mode: upsert"};
  INFO(type << ": " << first);
  Table::Values values = with_ids(100, [](int id) { return id == 9 ? "2" : "1"; });
  values.push_back(fmt::format(R"({{"id":{},"w":1}})", first));
  values.push_back(fmt::format(R"({{"id":{},"v":2}})", second));
  CHECK(table.write(values).size() == 1);
  CHECK(table.sql.count("t WHERE v = 2 AND w = 1") == 1);
}

TEST_CASE("a lock that holds up the search for refused rows is reported as a lock", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, v int CHECK (v > 0))", "table: t, mode: upsert"};
  const auto values = with_ids(100, [](int id) { return id % 10 == 0 ? "0" : "1"; });
  REQUIRE(table.write(values).size() == 10);
  const Handle<PGconn, PQfinish> holder{PQconnectdb(table.sql.url().c_str())};
  const Handle<PGresult, PQclear> held{PQexec(holder.get(), "BEGIN; LOCK t IN SHARE MODE")};
  REQUIRE(PQresultStatus(held.get()) == PGRES_COMMAND_OK);
  const auto written = table.try_write(values, 6s);
  REQUIRE(!written);
  CHECK(written.error().type == "postgres_55P03");
}

TEST_CASE("a check that the search for refused rows cannot ask is left to halving", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, v int, CHECK (t::text <> '(7,1)'), "s +
                  GENERATE("CHECK (t IS NOT NULL AND v > 0))", "CHECK (100 / (id - 9) < 999))"),
              "table: t, mode: upsert"};
  const Lines rejections = table.write(with_ids(100, [](int id) { return id == 9 ? "0" : "1"; }));
  CHECK(rejections.size() == 2);
  CHECK(table.sql.count("t WHERE id NOT IN (7, 9)") == 98);
}

TEST_CASE("an upsert that has seen only new keys still replaces a row that exists", "[postgres]") {
  Table table{"CREATE TABLE t (id int PRIMARY KEY, v int, kept text DEFAULT 'new')",
              "table: t, mode: upsert"};
  table.sql("INSERT INTO t VALUES (300, -1, 'old'), (2300, -1, 'old')");
  CHECK(table.write(with_ids(3000, [](int id) { return std::to_string(id); }), 250).empty());
  CHECK(table.sql("SELECT count(*), sum(v - id), count(*) FILTER (WHERE kept = 'old') FROM t") ==
        Lines{"3000|0|2"});
}

TEST_CASE("rows share a statement for as long as the table cannot tell", "[postgres]") {
  // `cmin` numbers the statements of a transaction.
  Table table{
      R"(CREATE TABLE known (v int PRIMARY KEY); INSERT INTO known VALUES (7);
                 CREATE TABLE t (id int PRIMARY KEY, v int REFERENCES known CHECK (v > 0), code int UNIQUE,
                                 at timestamptz DEFAULT now());
                 CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE);
                 CREATE FUNCTION same() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                 CREATE TRIGGER unused BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION same())",
      "table: t, columns: {id: value.id, v: value.v, code: value.id, at: timestamp}, mode: "s +
          GENERATE("insert", "upsert", "insert_ignore")};
  const auto count_statements = [&] {
    table.sql("TRUNCATE t CASCADE");
    CHECK(table.write(with_ids(300, [](int) { return "7"; })).empty());
    return table.sql("SELECT count(DISTINCT cmin::text) FROM t").at(0);
  };
  CHECK(count_statements() == "1");
  table.sql("CREATE TRIGGER used BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION same()");
  CHECK(count_statements() == "300");
  table.sql("ALTER TABLE t DISABLE TRIGGER used");
  CHECK(count_statements() == "1");
}

TEST_CASE("a column that is retyped during a write gets no bytes of the old type", "[postgres]") {
  Table table{"CREATE TABLE t (id int, v int8)"};
  REQUIRE(table.write({R"({"id":-1})"}).empty());
  const auto has_lock = [&](const char* state) {
    return table.sql.count("pg_locks WHERE relation = 't'::regclass AND "s + state) > 0;
  };
  auto retyping = std::async(std::launch::async, [&] {
    table.sql(
        "ALTER TABLE t ALTER v TYPE float8; DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks "
        "WHERE "
        "relation = 't'::regclass AND NOT granted) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$");
  });
  REQUIRE(eventually([&] { return has_lock("mode = 'AccessExclusiveLock'"); }));
  CHECK(table.write(with_ids(300, [](int) { return "7"; })).empty());
  retyping.get();
  CHECK(table.sql("SELECT DISTINCT v FROM t WHERE id >= 0") == Lines{"7"});
}

}  // namespace
}  // namespace penstock
