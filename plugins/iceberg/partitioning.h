#pragma once

#include <span>

#include "base/result.h"
#include "iceberg/transforms.h"
#include "parquet/column_buffer.h"

namespace penstock::iceberg {

// An entry of `partition_by`.
struct PartitionTerm {
  // `region`, `day(placed_at)` or `bucket(16, customer.id)`.
  [[nodiscard]] static Result<PartitionTerm> parse(std::string_view text);

  Transform transform;
  std::string column;
};

// The fields of a new table's spec. Requires the ids in `schema`.
[[nodiscard]] Result<Json> write_spec(std::span<const PartitionTerm> terms, const Column& schema);

// A single value or a null for each field of a spec.
using PartitionValues = std::vector<std::optional<std::string>>;

// A table's partition spec, bound to the leaves of its schema.
class PartitionSpec {
 public:
  struct Field {
    int32_t id = 0;
    std::string name;
    Transform transform;
    Column type;
    // Past the last leaf if its column is dropped.
    size_t leaf = 0;
  };

  // The error follows the table's name.
  [[nodiscard]] static Result<PartitionSpec> read(const Json& fields,
                                                  std::span<const parquet::Leaf> leaves);

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

  // Appends a packed row's values, as bytes that are equal for the rows of one partition.
  [[nodiscard]] RecordResult<> append_key(std::string_view row,
                                          std::span<const parquet::Leaf> leaves,
                                          std::string& key) const;
  // From what that has appended.
  [[nodiscard]] PartitionValues values_of(std::string_view key) const;

 private:
  std::vector<Field> fields_;
};

}  // namespace penstock::iceberg
