#pragma once

#include "support/database.h"
#include "support/offline.h"

namespace penstock {

// The Postgres sink's writer on a real table, without Kafka.
struct Table {
  using Values = std::vector<std::string>;

  explicit Table(const std::string& schema, const std::string& keys = "table: t");

  WriteResult try_write(const Values& values, Duration timeout = std::chrono::seconds{20});
  // Halves a rejected batch as the runtime does. Returns the rejections.
  Values write(const Values& values, size_t batch_size = 1000);
  Values write_records(std::span<const TestRecord> records, size_t batch_size = 1000);

  Database sql;
  Offline pipeline;
  std::unique_ptr<Writer> writer = pipeline.writer();
};

}  // namespace penstock
