#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "parquet/schema.h"
#include "record/document.h"

namespace penstock::parquet {

enum class UnknownFields : uint8_t { ignore, reject, add_columns };

struct ObservedSchema;

// One sink's schema. Workers pass every row through it, and it widens the columns that are not
// declared until they hold the row. So each row that was admitted fits the current schema and every
// later one. Thread-safe.
class SchemaTracker {
 public:
  // Gets the path of each field that is ignored, once, for up to a hundred fields.
  using OnIgnored = std::function<void(const std::string& path)>;

  SchemaTracker(const std::optional<Column>& declared, UnknownFields unknown_fields,
                OnIgnored on_ignored);

  // A row that is refused changes nothing.
  [[nodiscard]] RecordResult<> admit(Document& document, NodeId row);

  // A structure. The pointer changes only when the schema does.
  [[nodiscard]] std::shared_ptr<const Column> schema() const;

  // The fields that were ignored since the last call.
  [[nodiscard]] uint64_t take_ignored_fields() { return ignored_fields_.exchange(0); }

 private:
  [[nodiscard]] std::shared_ptr<const ObservedSchema> observed() const;
  RecordResult<> widen_for(Document& document, NodeId row);

  const UnknownFields unknown_fields_;
  const OnIgnored on_ignored_;
  std::atomic<uint64_t> ignored_fields_ = 0;
  // Held while a row widens the schema.
  std::mutex widening_;
  // Guards the two pointers.
  mutable std::mutex mutex_;
  std::shared_ptr<const ObservedSchema> observed_;
  std::shared_ptr<const Column> schema_;
};

}  // namespace penstock::parquet
