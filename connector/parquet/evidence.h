#pragma once

#include <cstdint>

#include "parquet/schema.h"
#include "record/document.h"

namespace penstock::parquet {

// What the scalars of one field have shown: which types hold every one of them unchanged, and how
// many digits a decimal would need. JSON holds them all.
class Evidence {
 public:
  // Requires a scalar that is not null.
  [[nodiscard]] Evidence with(Document& document, NodeId scalar) const;
  // Only JSON is left, as after a list and a number in one field.
  [[nodiscard]] static Evidence of_conflict();

  // The narrowest type that is left, with no name. Requires that a value has been seen.
  [[nodiscard]] Column column() const;

  bool operator==(const Evidence&) const = default;

 private:
  [[nodiscard]] bool allows(Type type) const;
  // Each returns the types beside JSON that hold the value.
  uint32_t add_number(std::string_view number, LogicalType type);
  [[nodiscard]] uint32_t types_of_text(std::string_view text, LogicalType type) const;

  // A bit for each `Type`.
  uint32_t types_ = ~uint32_t{0};
  uint8_t whole_digits_ = 0;
  uint8_t scale_ = 0;
  // Some value had no declared precision, so later ones may have more digits.
  bool lacks_precision_ = false;
};

}  // namespace penstock::parquet
