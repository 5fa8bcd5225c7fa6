#pragma once

#include <array>
#include <map>
#include <string>

#include "delivery/policy.h"
#include "delivery/processed_chunk.h"

namespace penstock {

struct Histogram {
  // In seconds.
  static constexpr std::array bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                     0.5,   1.0,    2.5,   5.0,  10.0,  30.0, 60.0};

  void observe(Clock::duration time);

  // Of those up to each bound.
  std::array<uint64_t, bounds.size()> counts{};
  uint64_t count = 0;
  double sum = 0;
};

// Something that is written to or asked: a sink, a service or the dead-letter topic.
struct Destination {
  // Null stands for the dead-letter topic.
  [[nodiscard]] static Destination of(const SinkPolicy* policy);
  std::strong_ordering operator<=>(const Destination&) const = default;

  std::string kind;
  std::string name;
};

struct Traffic {
  Histogram writes;
  uint64_t retries = 0;
  uint64_t outages = 0;
  // How many writes may run at the same time.
  size_t concurrency = 1;
};

// Of a sink that commits to tables.
struct TableTotals {
  uint64_t commits = 0;
  uint64_t conflicts = 0;
  uint64_t data_files = 0;
  std::optional<UnixMillis> last_commit;
  // Kafka's timestamp of the newest record that is committed.
  std::optional<UnixMillis> newest_record;
};

// What dead letters are counted by.
struct Cause {
  std::strong_ordering operator<=>(const Cause&) const = default;

  std::string error_type;
  Stage stage = Stage::decode;
  std::string component;
};

// Since the pipeline started.
struct Totals {
  [[nodiscard]] uint64_t retries() const;
  [[nodiscard]] uint64_t dead_letter_count() const;
  [[nodiscard]] std::map<std::string, uint64_t> dead_letters_by_type() const;

  RecordCounts records;
  // By the sink's name.
  std::map<std::string, uint64_t> delivered;
  std::map<std::string, TableTotals> tables;
  uint64_t ignored_fields = 0;
  std::map<Destination, Traffic> traffic;
  std::map<Cause, uint64_t> dead_letters;
  uint64_t failed_commits = 0;
  uint64_t offset_resets = 0;
  Histogram rebalances;
  uint64_t reloads = 0;
  uint64_t refused_reloads = 0;
};

// `read 1,000, dropped 50, delivered 940 to db, ...`, leaving out what has not happened.
[[nodiscard]] std::string to_string(const Totals& totals);

}  // namespace penstock
