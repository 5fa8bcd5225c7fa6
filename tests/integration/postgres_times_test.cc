// A column without a zone gets a time in UTC, however its zone is spelled.

#include "support/table.h"
#include "support/test.h"

namespace penstock {
namespace {

const std::string columns =
    "CREATE DOMAIN moment AS timestamp(0); "
    "CREATE TABLE t (id int PRIMARY KEY, at timestamp, own moment DEFAULT now(), many timestamp[], "
    "zoned timestamptz, day date, clock time, clocks time[])";

std::string every_way_with_times() {
  return GENERATE(
      "table: t", "table: t, mode: upsert", "table: t, mode: insert_ignore",
      "sql: 'INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8)', args: [value.id, value.at, "
      "value.own, value.many, value.zoned, value.day, value.clock, value.clocks]");
}

}  // namespace

TEST_CASE("every spelling of a zone gives the timestamp that RFC 3339 gives", "[postgres]") {
  const Lines spellings{"2026-07-01T12:00:00+02:00",
                        "Wed, 01 Jul 2026 12:00:00 +0200",
                        "2026-07-01 12:00:00 Europe/Berlin",
                        "2026-07-01T12:00:00+02:00:00",
                        "2026-07-01 12:00:00+2",
                        " 2026-07-01T12:00:00+02:00 ",
                        "20260701T120000+0200",
                        "Wed Jul 01 12:00:00 +0200 2026",
                        "Wed Jul 01 12:00:00 CEST 2026",
                        "July 1, 2026 6:00 AM America/New_York",
                        "2026/07/01 15:45 +05:45",
                        "1 Jul 2026 10:00 GMT",
                        "1 Jul 2026 10:00"};
  Table table{columns, every_way_with_times()};
  // So many rows go by binary COPY where their columns allow it.
  const bool is_large = GENERATE(false, true);
  const size_t count = is_large ? 260 : spellings.size();
  Lines values;
  for (size_t id = 0; id < count; ++id) {
    const std::string& time = spellings[id % spellings.size()];
    values.push_back(
        is_large
            ? fmt::format(R"({{"id":{},"at":"{}"}})", id, time)
            : fmt::format(R"({{"id":{0},"at":"{1}","own":"{1}","many":[["{1}"]],"zoned":"{1}",)"
                          R"("day":"{1}"}})",
                          id, time));
  }
  CHECK(table.write(values) == Lines{});
  CHECK(table.sql("SELECT at, count(*) FROM t GROUP BY at") ==
        Lines{fmt::format("2026-07-01 10:00:00|{}", count)});
  if (is_large) return;
  CHECK(table.sql("SELECT DISTINCT own, many[1][1], zoned, day FROM t") ==
        Lines{"2026-07-01 10:00:00|2026-07-01 10:00:00|2026-07-01 10:00:00+00|2026-07-01"});
}

TEST_CASE("times of day and array literals are moved to UTC too", "[postgres]") {
  Table table{columns, every_way_with_times()};
  const Lines rejections = table.write(
      {(R"({"id":1,"clock":"12:00:00+02:00","clocks":["01:30+02","24:00","1:00 PM"],)"
        R"("many":"{\"2026-07-01 12:00+02\",infinity}"})"),
       R"({"id":2,"clock":"2026-07-01 12:00:00 Europe/Berlin","clocks":"{09:00}","at":"infinity"})",
       R"({"id":3,"at":"2026-07-01 12:00:00 Europe/Berlinn"})", R"({"id":4,"clocks":"{12:00+02}"})",
       R"({"id":5,"at":"Wed Jul 01 12:00:00 IST 2026"})", R"({"id":6,"clock":"12:00 GMT+2"})"});
  CHECK(rejections.size() == 4);
  CHECK(table.sql("SELECT clock, clocks, many, at FROM t ORDER BY id") ==
        Lines{R"(10:00:00|{23:30:00,24:00:00,13:00:00}|{"2026-07-01 10:00:00",infinity}|NULL)",
              "10:00:00|{09:00:00}|NULL|infinity"});
}

TEST_CASE("a timestamp key finds its row in any spelling", "[postgres]") {
  Table table{"CREATE TABLE t (at timestamp PRIMARY KEY, n int)",
              "table: t, mode: upsert, tombstones: delete"};
  const std::vector<TestRecord> records{{R"({"at":"2026-07-01T10:00:00Z","n":1})"},
                                        {R"({"at":"2026-07-02T10:00:00Z","n":2})"},
                                        {R"({"at":"2026-07-01 12:00:00 Europe/Berlin","n":3})"},
                                        {.key = "Thu, 02 Jul 2026 12:00:00 +0200"}};
  CHECK(table.write_records(records) == Lines{});
  CHECK(table.sql("TABLE t") == Lines{"2026-07-01 10:00:00|3"});
  CHECK_CONTAINS(table.write({R"({"at":"2026-07-01 12:00:00 Europe/Berlinn"})"}).at(0),
                 "column at: ");
}

}  // namespace penstock
