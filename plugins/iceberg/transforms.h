#pragma once

#include <optional>

#include "iceberg/single_values.h"

namespace penstock::iceberg {

// How a partition value follows from a column's.
struct Transform {
  enum class Kind : uint8_t { identity, bucket, truncate, year, month, day, hour, always_null };

  // As a partition spec spells it, such as `day` or `bucket[16]`. Empty for one that is unknown.
  [[nodiscard]] static std::optional<Transform> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  // Empty if it cannot be applied to that type.
  [[nodiscard]] std::optional<Column> result_type(const Column& source) const;
  // From one single value to another. Requires a type that it can be applied to.
  [[nodiscard]] std::optional<std::string> apply(const Column& source,
                                                 std::string_view value) const;

  Kind kind = Kind::identity;
  // The number of buckets, or the width.
  int32_t argument = 0;
};

}  // namespace penstock::iceberg
